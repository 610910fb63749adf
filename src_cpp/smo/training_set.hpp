// What all solves on one Gram matrix share.
#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "cache/savings.hpp"
#include "gram/gram.hpp"

namespace gramian {

struct TrainingSet {
  // The matrix must be square and symmetric. Throws std::range_error if its diagonal overflows.
  TrainingSet(const Gram& matrix, Switch skipping, ThreadPool& pool);

  // The greatest distance in feature space from the first of these points to another.
  double spread(Indices points, ThreadPool& pool) const;

  // A bound on this point's entries, if the kernel is positive definite, and otherwise their scale.
  double largest_entry(Index point) const {
    return std::sqrt(std::abs(diagonal[point])) * std::sqrt(largest_diagonal);
  }

  const Gram& gram;
  std::vector<double> diagonal;
  double largest_diagonal = 0;   // in size
  std::vector<Index> originals;  // of which each point is a copy, if only itself
  std::vector<Index> ranks;      // the originals' order: spatial, where that is known
  std::unique_ptr<const SpatialIndex> spatial_index;  // null unless tiles are likely to be skipped
};

}  // namespace gramian
