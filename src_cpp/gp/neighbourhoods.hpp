// Targets that are each conditioned on a few noisy points, a batch of targets at a time.
//
// A target's block lists its neighbours and then itself, and has the covariance C = K + noise =
// LLᵀ. The last row of L gives the weights of the neighbours, and its last pivot the variance that
// they leave. Places with no neighbour are filled by independent dummies, which get the weight 0.
#pragma once

#include <span>
#include <vector>

#include "kernels/batch_kernel.hpp"
#include "runtime/table.hpp"

namespace gramian {

struct Neighbourhoods {
  const KernelFormula* formula;
  Table points;
  std::span<const double> noise;  // of each point
  Table targets;
  std::span<const double> target_noise;
  Indices neighbours;  // `count` rows of `points` for each target, or -1
  Index count;

  // In multiply-adds, for all the targets.
  double operations() const;
};

class NeighbourhoodBatch {
 public:
  // `inflation` is a share by which the neighbours' variances are raised, against rounding.
  NeighbourhoodBatch(const Neighbourhoods& all, double inflation);

  // Of a block. The neighbours and the target take its last places.
  Index size() const { return size_; }
  Index first_neighbour() const { return size_ - 1 - all_.count; }
  BatchKernel& kernel() { return kernel_; }
  const BatchCholesky& factor() const { return factor_; }

  // Takes up to kBatchSize targets. Spare lanes repeat the last of them.
  void factorise(Range targets, ThreadPool& pool);

  // Throws NotPositiveDefinite, naming the target, unless these places' pivots exceed this share of
  // their variances, and std::range_error if those overflow.
  void require_pivots(Range places, double share) const;

  // Writes the neighbours' weights to all places but the last.
  void write_weights(Batch* out) const;

  // Writes a vector for each column of the points' `values`. It ends in the target's own value, or
  // in 0 if `target_values` has no rows.
  void gather(Table values, Table target_values, Batch* out) const;

  // Sets a vector to 0 at the dummies.
  void clear_dummies(Batch* vector) const;

 private:
  Index target(Index lane) const { return std::min(targets_.begin + lane, targets_.end - 1); }
  Index member(Index place, Index lane) const;
  void gather_points();
  void isolate_dummies();

  const Neighbourhoods& all_;
  double inflation_;
  Index size_;
  BatchKernel kernel_;
  BatchCholesky factor_;
  Buffer<Batch> variances_;
  Range targets_;
  std::vector<std::pair<Index, Index>> dummies_;  // place and lane
};

}  // namespace gramian
