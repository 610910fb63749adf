#pragma once

#include <cstdint>

#include "runtime/index.hpp"

namespace gramian {

// The nonzero features of a point, in increasing order.
template <class T>
struct SparseRow {
  const std::int32_t* features;
  const T* values;
  Index size;
};

}  // namespace gramian
