// The columns that one task works on, as packed blocks.
#pragma once

#include <memory>
#include <vector>

#include "gram/expansion.hpp"
#include "gram/gram.hpp"
#include "spatial/cutoff.hpp"

namespace gramian {

// How many of `columns` columns to give each task.
Index group_width(const Gram& gram, Index columns);

template <class T>
class ColumnGroup {
 public:
  ColumnGroup() = default;
  ColumnGroup(const Gram& gram, Indices columns);

  Index blocks() const { return std::ssize(blocks_); }
  const Block<T>& block(Index number) const { return *blocks_[number]; }

  // As Block::fill.
  void fill(Indices rows, std::span<T* const> out, Index first, ThreadPool& pool) const;

  // Adds the function's values to `sums`, and returns the number of entries computed.
  Index accumulate(const Expansion<T>& function, std::span<double> sums, ThreadPool& pool) const;

  // The same, from these rows and panels alone. The blocks must be single panels.
  Index accumulate(const Expansion<T>& function, std::span<const NearRow> near,
                   std::span<double> sums, ThreadPool& pool) const;

 private:
  Index rows_at_once_ = 0;
  std::vector<std::unique_ptr<Block<T>>> blocks_;
};

}  // namespace gramian
