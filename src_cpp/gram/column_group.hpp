// The columns that one task works on: some packed blocks, and the boxes that let it skip tiles.
#pragma once

#include <memory>
#include <vector>

#include "gram/expansion.hpp"
#include "gram/gram.hpp"

namespace gramian {

// How many of `columns` columns to give each task.
Index group_width(const Gram& gram, Index columns);

template <class T>
class ColumnGroup {
 public:
  ColumnGroup() = default;
  // With a null sketch nothing is skipped.
  ColumnGroup(const Gram& gram, Indices columns, const Sketch* sketch = nullptr);

  Index blocks() const { return std::ssize(blocks_); }
  const Block<T>& block(Index number) const { return *blocks_[number]; }

  // As Block::fill.
  void fill(Indices rows, std::span<T* const> out, Index first, ThreadPool& pool) const;

  // Adds the function's values to `sums`, each to within `tolerance`. Returns the entries computed.
  Index accumulate(const Expansion<T>& function, double tolerance, std::span<double> sums,
                   ThreadPool& pool) const;

  // The entries of these rows that would be computed if those up to `negligible` were skipped.
  Index entries_in_reach(Indices rows, double negligible) const;

  // For each block, the places in `rows` of those within this squared distance of its box.
  std::vector<std::vector<Index>> places_in_reach(Indices rows, float reach) const;

 private:
  void keep_in_reach(const Expansion<T>& function, Range part, const Sketch::Box& box, float reach,
                     Expansion<T>& kept) const;

  Index rows_at_once_ = 0;
  std::vector<std::unique_ptr<Block<T>>> blocks_;
  const Sketch* sketch_ = nullptr;
  Sketch::Box group_box_;
  std::vector<Sketch::Box> block_boxes_;
};

}  // namespace gramian
