// Columns that stay packed while a solver evaluates one function after another on them.
//
// There are two ways to save work, and operation counts choose between them. Skipping pays when
// the kernel is narrow. A cache of rows pays when an entry costs more to compute than to read,
// which with skipping includes the cost of finding it. The linear kernel needs neither.
#pragma once

#include <optional>
#include <vector>

#include "cache/panel_cache.hpp"
#include "cache/row_cache.hpp"
#include "cache/savings.hpp"
#include "gram/column_group.hpp"
#include "gram/evaluate.hpp"

namespace gramian {

template <class T>
class ResidentColumns {
 public:
  // The rows to come must be among the columns.
  ResidentColumns(const Gram& gram, std::vector<Index> columns, Skipping skipping, Savings savings,
                  ThreadPool& pool);

  // sums[c] += recurring(columns[c]) + passing(columns[c]). Only recurring rows enter the cache.
  // No row may occur twice. Throws as require_finite does.
  Traffic add_values(const Expansion<T>& recurring, const Expansion<T>& passing,
                     std::span<double> sums);

  // Keeps the columns at these increasing positions.
  void narrow(Indices positions);

  // The most that skipping takes from a sum in one call.
  double skipping_error() const {
    return skipping_.spatial_index != nullptr ? skipping_.tolerance : 0;
  }

  // The multiply-adds that computing an entry takes, on average over those that are skipped too.
  double cost_per_entry() const { return share_computed_ * gram_.costs().per_entry; }

 private:
  Traffic add_through_panels(PanelCache<T>& cache, const Expansion<T>& recurring,
                             const Expansion<T>& passing, std::span<double> sums);
  void pack();
  void measure_skipping();

  const Gram& gram_;
  std::vector<Index> columns_;
  Skipping skipping_;
  ThreadPool& pool_;
  double share_computed_ = 1;
  Index group_width_ = 0;
  std::vector<ColumnGroup<T>> groups_;
  std::vector<PanelBoxes> boxes_;  // of the groups, while skipping
  std::optional<RowCache<T>> cache_;
  std::optional<PanelCache<T>> panel_cache_;
};

}  // namespace gramian
