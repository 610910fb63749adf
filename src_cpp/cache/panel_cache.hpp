// Rows of a narrow kernel's Gram matrix, each kept only in the panels within its cut-off radius.
//
// Such a row is a few percent of the whole, so those of all free variables often fit. Nothing is
// evicted singly: a cache that is full, and has come to miss more often than it hits, starts
// afresh.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "gram/column_group.hpp"

namespace gramian {

template <class T>
class PanelCache {
 public:
  PanelCache(Index columns, Index max_bytes);

  // Forgets every row, as it must when the groups have changed.
  void clear();

  // Starts a round over this many groups. Returns the rows that are absent, the recurring ones
  // first. Those are the candidates.
  Expansion<T> read(const Expansion<T>& recurring, const Expansion<T>& passing, Index groups);

  // Admits all of the candidates, or none. `near` lists the absent rows near each group, and
  // loses those that are admitted.
  void admit(const Expansion<T>& absent, std::vector<std::vector<NearRow>>& near);

  // Adds the round's cached rows, new ones included, to the sums of one group.
  void add_values(Index number, const ColumnGroup<T>& group, std::span<double> sums,
                  ThreadPool& pool) const;

  // Of the round.
  Index entries_stored() const { return stored_ * kPanel; }
  Index entries_read() const { return read_ * kPanel; }

 private:
  // A row's entries in some panels of one group, which lie together in the storage.
  struct Part {
    std::uint32_t group;
    std::uint32_t panels;
    T* values;
  };
  struct Term {
    T* values;
    std::uint32_t panels;
    T weight;
  };
  struct GroupPlan {
    std::vector<Term> terms;
    std::vector<Index> new_rows;  // of the last terms
  };

  void fill_new_rows(const GroupPlan& plan, const ColumnGroup<T>& group, ThreadPool& pool) const;

  Buffer<T> storage_;
  Index filled_ = 0;  // in panels, like the next two
  Index stored_ = 0;
  Index read_ = 0;
  Index hits_ = 0;
  Index candidates_ = 0;
  Index misses_over_hits_ = 0;
  std::vector<Part> parts_;
  std::unordered_map<Index, Range> rows_;  // among the parts
  std::vector<GroupPlan> plans_;
};

}  // namespace gramian
