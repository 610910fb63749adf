// What all solves on one Gram matrix share.
#pragma once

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

  const Gram& gram;
  std::vector<double> diagonal;
  std::vector<Index> originals;  // of which each point is a copy, if only itself
  std::vector<Index> ranks;      // the originals' order: spatial, where that is known
  std::unique_ptr<const SpatialIndex> spatial_index;  // null unless tiles are likely to be skipped
};

}  // namespace gramian
