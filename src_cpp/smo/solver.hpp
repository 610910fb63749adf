// The working-set SMO solver for the programme of programme.hpp.
//
// Copies of a point are merged first, and a large programme starts from a coarse copy's solution.
// Then it alternates two stages. A descent, in float32 where that is safe, closes the gap on a
// shrinking active set. A certificate then finds the true gap in float64, and its corrections are
// the next descent's start, as in iterative refinement. If they stop paying, the descent goes on in
// float64.
//
// The result is feasible whatever the reason for stopping, and has the same bits for any number of
// threads. A solve that stops short returns the point with the least gap that it has certified. An
// indefinite kernel gets a stationary point.
#pragma once

#include <vector>

#include "smo/known_sums.hpp"
#include "smo/monitor.hpp"
#include "smo/pivoting_rounds.hpp"
#include "smo/training_set.hpp"

namespace gramian {

// What is known beforehand about a programme whose points are all among those of `sums`.
struct Seed {
  KnownSums sums;
  std::vector<double> guide;  // Kβ at those points for a solution that will change little, if any
  std::shared_ptr<const Basis> basis;  // if a solve on the same points came to pivoting
};

struct Solution {
  std::vector<double> values;
  Summary summary;
  Counters counters;

  // For the next solve, if this one had a seed.
  KnownSums sums;
  std::shared_ptr<const Basis> basis;
};

// Each variable needs low ≤ high, a finite linear term and start, and a point of the set. Throws
// std::invalid_argument if the programme is infeasible, and std::range_error on overflow.
Solution solve(const TrainingSet& set, Programme programme, const Settings& settings,
               ThreadPool& pool, ProgressReport report = {}, const Seed* seed = nullptr);

}  // namespace gramian
