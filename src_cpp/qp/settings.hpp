#pragma once

#include <chrono>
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

  // These change the time that a solve takes, but not what it certifies.
  Savings savings;
  Switch pivoting = Switch::kAuto;
  bool shrinking = true;
  bool float32_descent = true;
  bool full_certificate = false;
};

}  // namespace gramian
