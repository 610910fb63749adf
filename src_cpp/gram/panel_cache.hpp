// Rows of a narrow kernel's Gram matrix, each kept only in the panels of columns that are in reach.
//
// Such a row is a few percent of the whole, so those of all free variables usually fit, and reading
// one saves the search for its panels as well as its entries. Nothing is evicted singly: a cache
// that is full, and has come to miss more often than it hits, starts afresh.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "gram/column_group.hpp"

namespace gramian {

template <class T>
class PanelCache {
 public:
  // The groups' blocks must be single panels. What lies beyond `reach` is left out of a row.
  PanelCache(const std::vector<ColumnGroup<T>>& groups, float reach, Index max_bytes);

  // Forgets every row, as it must when the groups have changed.
  void clear();

  // Plans a round, in which recurring rows may enter. Returns the rows that remain to be computed.
  Expansion<T> plan(const Expansion<T>& recurring, const Expansion<T>& passing, ThreadPool& pool);

  // Carries the plan out on one group's columns.
  void add_values(Index group, std::span<double> sums, ThreadPool& pool) const;

  // Of the planned round.
  Index entries_stored() const { return stored_ * kPanel; }
  Index entries_used() const { return used_in_round_ * kPanel; }

 private:
  // A row's entries in some consecutive panels of one group.
  struct Run {
    std::int32_t group;
    std::int32_t first;
    std::int32_t count;
    T* values;
  };

  struct GroupPlan {
    std::vector<std::pair<Run, T>> reads;       // with their weights; they include the stores
    std::vector<std::pair<Run, Index>> stores;  // with their rows
  };

  void read(const std::vector<Run>& runs, T weight);
  bool admit(const Expansion<T>& function, ThreadPool& pool);
  void fill_new_rows(Index group, ThreadPool& pool) const;

  const std::vector<ColumnGroup<T>>& groups_;
  float reach_;
  Buffer<T> storage_;
  Index filled_ = 0;  // in panels, like the next two
  Index stored_ = 0;
  Index used_in_round_ = 0;
  Index misses_over_hits_ = 0;
  std::unordered_map<Index, std::vector<Run>> rows_;
  std::vector<GroupPlan> plans_;
};

}  // namespace gramian
