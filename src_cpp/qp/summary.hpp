// What a solve reports. The figures come from float64 gradients, whatever the reason for stopping.
#pragma once

#include <cstdint>

#include "cache/savings.hpp"
#include "qp/programme.hpp"

namespace gramian {

enum class Stop : std::uint8_t {
  kConverged,
  kMaxIter,
  kMaxTime,
  kStalled,
  kPrecision,  // float64 can't resolve a gap as small as `tol`
  kUnbounded,  // see Programme::min_margin
};

struct Summary {
  Stop stop = Stop::kConverged;
  Index updates = 0;
  double gap = 0;
  double gap_error = 0;  // how far rounding and skipped tiles may have put `gap` from the true one
  double objective = 0;
  double squared_norm = 0;  // βᵀKβ

  // The gradient on a group's free variables. With none, the midpoint of the values that it could
  // take, or their one finite end.
  PerGroup<double> multipliers{};
};

// How the work was done.
struct Counters {
  Traffic traffic;
  Index rounds = 0;
  Index float32_rounds = 0;
  Index pivoting_rounds = 0;
  Index momentum_steps = 0;
  Index shrinks = 0;
  Index certificates = 0;
  Index certified_points = 0;
  Index newton_steps = 0;
  Index sweeps = 0;  // of coordinate descent

  Counters& operator+=(const Counters& other) {
    traffic += other.traffic;
    rounds += other.rounds;
    float32_rounds += other.float32_rounds;
    pivoting_rounds += other.pivoting_rounds;
    momentum_steps += other.momentum_steps;
    shrinks += other.shrinks;
    certificates += other.certificates;
    certified_points += other.certified_points;
    newton_steps += other.newton_steps;
    sweeps += other.sweeps;
    return *this;
  }
};

}  // namespace gramian
