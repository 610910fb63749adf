// What a long computation tells its observer. Any thread may write it.
#pragma once

#include <atomic>
#include <limits>

namespace gramian {

struct Progress {
  std::atomic<double> share_done{0.0};
  std::atomic<double> gap{std::numeric_limits<double>::infinity()};
};

}  // namespace gramian
