#pragma once

#include "gram/evaluate.hpp"
#include "runtime/tuning.hpp"
#include "smo/iterate.hpp"
#include "smo/monitor.hpp"
#include "smo/pivoting_rounds.hpp"

namespace gramian {

// What the stages of one solve share.
struct Context {
  const TrainingSet& set;
  const Settings& settings;
  ThreadPool& pool;
  std::optional<double> min_margin;
  Iterate iterate;
  Monitor monitor;
  Counters counters;
  PivotingRounds pivoting{set, settings, std::ssize(iterate.variables),
                          counters.pivoting_rounds > 0, pool};

  // The work of reading so many points from memory, and looking through their variables.
  void record_pass(Index points) {
    const auto count = static_cast<double>(points);
    monitor.record_work(tuning::kStreamingCost * set.gram.operations(count) +
                        tuning::kMoverCost * count);
  }

  // Skipping that costs at most this share of `tol`.
  Skipping skipping(double share) const { return {set.spatial_index.get(), share * settings.tol}; }
};

}  // namespace gramian
