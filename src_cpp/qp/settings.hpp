#pragma once

#include <chrono>
#include <limits>
#include <optional>

#include "cache/savings.hpp"

namespace gramian {

struct Settings {
  using Deadline =
      std::chrono::time_point<std::chrono::steady_clock, std::chrono::duration<double>>;

  double tol = 1e-3;

  // With neither limit, a solve gives up when its gap has long stopped falling.
  std::optional<Index> max_updates;
  std::optional<Deadline> deadline;

  // The multiply-adds after which a solve, such as a trial (see smo/route.hpp), counts as stalled,
  // unless it is far along.
  double max_work = std::numeric_limits<double>::infinity();

  // These change the time that a solve takes, but not what it certifies.
  Savings savings;
  Switch pivoting = Switch::kAuto;
  bool shrinking = true;
  bool float32_descent = true;
  bool full_certificate = false;
  Switch newton = Switch::kAuto;
  Switch coordinate_descent = Switch::kAuto;
};

}  // namespace gramian
