#include "cache/resident_columns.hpp"

#include <bit>

#include "cache/round_plan.hpp"
#include "linalg/simd.hpp"
#include "runtime/tuning.hpp"

namespace gramian {

template <class T>
ResidentColumns<T>::ResidentColumns(const Gram& gram, std::vector<Index> columns, Skipping skipping,
                                    Savings savings, ThreadPool& pool)
    : gram_(gram), columns_(std::move(columns)), skipping_(skipping), pool_(pool) {
  if (gram.primal()) {
    share_computed_ = tuning::kPrimalShare;
    return;
  }
  pack();
  if (skipping_.spatial_index != nullptr) {
    measure_skipping();
    if (savings.skipping == Switch::kAuto && share_computed_ > tuning::kMaxShareComputedToSkip) {
      skipping_ = {};
      share_computed_ = 1;
      boxes_.clear();
    }
  }
  if (skipping_.spatial_index != nullptr && savings.cache != Switch::kOff &&
      share_computed_ < tuning::kMaxShareForPanels) {
    if (savings.cache == Switch::kOn || gram.costs().per_entry + tuning::kFindingCost >=
                                            tuning::kPanelCacheCostPerLane * kLanes<float>) {
      panel_cache_.emplace(std::ssize(columns_), savings.cache_bytes);
    }
  } else if (savings.cache == Switch::kOn ||
             (savings.cache == Switch::kAuto && cost_per_entry() >= tuning::kMinCostToCache)) {
    cache_.emplace(std::ssize(columns_), savings.cache_bytes);
  }
}

template <class T>
Traffic ResidentColumns<T>::add_values(const Expansion<T>& recurring, const Expansion<T>& passing,
                                       std::span<double> sums) {
  if (gram_.primal()) {
    const Expansion<T> all = recurring.plus(passing);
    const Index entries = gramian::add_values(gram_, all, columns_, {}, sums, pool_);
    require_finite(sums);
    return {.computed = entries};
  }
  if (panel_cache_ && recurring.total_weight() + passing.total_weight() <= tuning::kTypicalWeight) {
    return add_through_panels(*panel_cache_, recurring, passing, sums);
  }
  const RoundPlan<T> plan = plan_round(recurring, passing, cache_ ? &*cache_ : nullptr);
  const std::optional<Cutoff> cutoff = skipping_.cutoff_of(plan.direct, pool_);
  const Index count = std::ssize(columns_);
  const Index rows = recurring.size() + passing.size();
  std::atomic<Index> direct_entries = 0;
  const double operations = gram_.operations(static_cast<double>(rows * count));
  pool_.for_each_piece(count, group_width_, operations, [&](Range piece) {
    const Index g = piece.begin / group_width_;
    const ColumnGroup<T>& group = groups_[g];
    direct_entries +=
        cutoff ? group.accumulate(plan.direct, boxes_[g].near(*cutoff), slice(sums, piece), pool_)
               : group.accumulate(plan.direct, slice(sums, piece), pool_);
    group.fill(plan.rows_to_store, plan.stores, piece.begin, pool_);
    add_weighted_rows<T>(plan.cached, plan.cached_weights, piece.begin, slice(sums, piece));
    require_finite(slice(sums, piece));
  });
  return {.computed = direct_entries + std::ssize(plan.stores) * count,
          .skipped = plan.direct.size() * count - direct_entries,
          .cached = (std::ssize(plan.cached) - std::ssize(plan.stores)) * count};
}

template <class T>
Traffic ResidentColumns<T>::add_through_panels(PanelCache<T>& cache, const Expansion<T>& recurring,
                                               const Expansion<T>& passing,
                                               std::span<double> sums) {
  const Index groups = std::ssize(groups_);
  const Expansion<T> absent = cache.read(recurring, passing, groups);
  const Cutoff cutoff(*skipping_.spatial_index, absent.rows, skipping_.negligible(), pool_);
  std::vector<std::vector<NearRow>> near(groups);
  pool_.for_each(groups, 400 * static_cast<double>(absent.size() * groups),
                 [&](Index g) { near[g] = boxes_[g].near(cutoff); });
  cache.admit(absent, near);

  const Index entries = (recurring.size() + passing.size()) * std::ssize(columns_);
  std::atomic<Index> direct_entries = 0;
  const double operations = gram_.operations(share_computed_ * static_cast<double>(entries));
  pool_.for_each_piece(std::ssize(columns_), group_width_, operations, [&](Range piece) {
    const Index g = piece.begin / group_width_;
    direct_entries += groups_[g].accumulate(absent, near[g], slice(sums, piece), pool_);
    cache.add_values(g, groups_[g], slice(sums, piece), pool_);
    require_finite(slice(sums, piece));
  });
  const Index computed = direct_entries + cache.entries_stored();
  return {.computed = computed,
          .skipped = std::max<Index>(entries - computed - cache.entries_read(), 0),
          .cached = cache.entries_read()};
}

template <class T>
void ResidentColumns<T>::narrow(Indices positions) {
  columns_ = gather(columns_, positions);
  if (!gram_.primal()) {
    pack();
  }
  if (cache_) {
    cache_->narrow(positions, columns_, pool_);
  }
  if (panel_cache_) {
    panel_cache_->clear();
  }
}

template <class T>
void ResidentColumns<T>::pack() {
  const Index count = std::ssize(columns_);
  group_width_ = group_width(gram_, count);
  groups_.clear();
  groups_.resize(ceil_div(count, group_width_));
  boxes_.resize(skipping_.spatial_index != nullptr ? groups_.size() : 0);
  const double operations = gram_.operations(static_cast<double>(count * kPanel));
  pool_.for_each_piece(count, group_width_, operations, [&](Range piece) {
    groups_[piece.begin / group_width_] = {gram_, slice(columns_, piece)};
    if (skipping_.spatial_index != nullptr) {
      boxes_[piece.begin / group_width_] = {*skipping_.spatial_index, slice(columns_, piece)};
    }
  });
}

template <class T>
void ResidentColumns<T>::measure_skipping() {
  const std::vector<Index> rows = evenly_spaced(columns_, 16);
  const Cutoff cutoff(*skipping_.spatial_index, rows, skipping_.negligible(), pool_);
  Index panels = 0;
  for (const PanelBoxes& boxes : boxes_) {
    for (const NearRow& row : boxes.near(cutoff)) {
      panels += std::popcount(row.panels);
    }
  }
  share_computed_ = static_cast<double>(panels) /
                    static_cast<double>(std::ssize(rows) * ceil_div(std::ssize(columns_), kPanel));
}

template class ResidentColumns<float>;
template class ResidentColumns<double>;

}  // namespace gramian
