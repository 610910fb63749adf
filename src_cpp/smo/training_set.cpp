#include "smo/training_set.hpp"

#include <cmath>

#include "gram/evaluate.hpp"
#include "runtime/tuning.hpp"

namespace gramian {

TrainingSet::TrainingSet(const Gram& matrix, Switch skipping, ThreadPool& pool)
    : gram(matrix),
      diagonal(diagonal_of(gram, pool)),
      originals(gram.originals(pool)),
      ranks(indices_of({0, gram.rows()})) {
  for (const double entry : diagonal) {
    largest_diagonal = std::max(largest_diagonal, std::abs(entry));
  }
  if (gram.rows() >= tuning::kMinPointsToOrder || skipping == Switch::kOn) {
    spatial_index = gram.spatial_index(pool);
  }
  if (!spatial_index) {
    return;
  }
  std::vector<Index> distinct = ranks;
  std::erase_if(distinct, [this](Index point) { return originals[point] != point; });
  ranks = spatial_index->ranks(std::move(distinct), pool);
  if (skipping == Switch::kOff ||
      (skipping == Switch::kAuto &&
       spatial_index->share_negligible(tuning::kTypicalNegligible) < tuning::kMinShareNegligible)) {
    spatial_index.reset();
  }
}

double TrainingSet::spread(Indices points, ThreadPool& pool) const {
  std::vector<double> squared = gather(diagonal, points);
  add_values<double>(gram, {{points.front()}, {-2}}, points, {}, squared, pool);
  return std::sqrt(std::max(std::ranges::max(squared) + diagonal[points.front()], 0.0));
}

}  // namespace gramian
