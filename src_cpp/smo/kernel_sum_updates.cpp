#include "smo/kernel_sum_updates.hpp"

#include "runtime/tuning.hpp"

namespace gramian {
namespace {

std::vector<Move> merged_by_point(std::vector<Move> moves) {
  if (!std::ranges::is_sorted(moves, {}, &Move::point)) {
    std::ranges::stable_sort(moves, {}, &Move::point);
  }
  std::vector<Move> merged;
  for (const Move& move : moves) {
    if (merged.empty() || merged.back().point != move.point) {
      merged.push_back(move);
    } else {
      merged.back().step += move.step;
      merged.back().will_recur = merged.back().will_recur || move.will_recur;
    }
  }
  return merged;
}

}  // namespace

template <class T>
double KernelSumUpdates<T>::add(const std::vector<Move>& moves) {
  Expansion<T> recurring;
  Expansion<T> passing;
  for (const Move& move : merged_by_point(moves)) {
    (move.will_recur ? recurring : passing).add(context_.iterate.rows[move.point], move.step);
  }
  const Gram& gram = context_.set.gram;
  if (!columns_) {
    columns_.emplace(gram, active_.columns(), context_.skipping(tuning::kDescentSkipping),
                     context_.settings.savings, context_.pool);
  }
  const Traffic traffic = columns_->add_values(recurring, passing, active_.kernel_sums());
  context_.iterate.skipped_error += columns_->skipping_error();
  context_.counters.traffic += traffic;
  return static_cast<double>(traffic.computed) * gram.costs().per_entry +
         static_cast<double>(traffic.cached) * tuning::kCachedEntryCost;
}

template <class T>
double KernelSumUpdates<T>::add(const std::vector<Move>& moves, Indices places,
                                std::span<T* const> block) {
  Expansion<T> steps;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    steps.add(places[i], moves[i].step);
  }
  const Skipping skipping = context_.skipping(tuning::kDescentSkipping);
  const bool has_holes = skipping.spatial_index != nullptr;
  // Half of the block is mirrored, and only a Gram with a float32 form is sure to be symmetric.
  if (!std::is_same_v<T, float> || std::ssize(block) < active_.size() ||
      (has_holes && steps.total_weight() > tuning::kTypicalWeight)) {
    return add(moves);
  }
  const std::vector<T*> rows = gather(block, steps.rows);
  const double work = static_cast<double>(steps.size() * active_.size()) * tuning::kCachedEntryCost;
  std::vector<double> changes(active_.size());
  context_.pool.for_each_piece(active_.size(), 4 * kPanel, work, [&](Range piece) {
    add_weighted_rows<T>(rows, steps.weights, piece.begin, slice(changes, piece));
  });
  active_.add_to_kernel_sums(changes);
  require_finite(active_.kernel_sums());
  context_.iterate.skipped_error += has_holes ? skipping.tolerance : 0;
  return work;
}

template <class T>
void KernelSumUpdates<T>::narrow(Indices positions) {
  if (columns_) {
    columns_->narrow(positions);
  }
}

template <class T>
double KernelSumUpdates<T>::cost_per_entry() const {
  return columns_ ? columns_->cost_per_entry() : context_.set.gram.costs().per_entry;
}

template class KernelSumUpdates<float>;
template class KernelSumUpdates<double>;

}  // namespace gramian
