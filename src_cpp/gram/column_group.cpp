#include "gram/column_group.hpp"

#include <array>

#include "runtime/tuning.hpp"

namespace gramian {

Index group_width(const Gram& gram, Index columns) {
  constexpr Index kEnoughTasks = 32;
  return round_up(std::clamp<Index>(columns / kEnoughTasks, 1, kPanelsPerGroup * kPanel),
                  gram.costs().block_width);
}

template <class T>
ColumnGroup<T>::ColumnGroup(const Gram& gram, Indices columns)
    : rows_at_once_(
          round_up(static_cast<Index>(std::clamp(tuning::kWorkAtOnce / gram.costs().per_entry, 1.0,
                                                 tuning::kMaxRowsAtOnce)),
                   kRowChunk)) {
  const Range all{0, std::ssize(columns)};
  for (Index left = 0; left < all.end; left += gram.costs().block_width) {
    blocks_.push_back(gram.pack<T>(slice(columns, all.piece(left, gram.costs().block_width))));
  }
}

template <class T>
void ColumnGroup<T>::fill(Indices rows, std::span<T* const> out, Index first,
                          ThreadPool& pool) const {
  const Range all{0, std::ssize(rows)};
  for (Index top = 0; top < all.end; top += rows_at_once_) {
    const Range part = all.piece(top, rows_at_once_);
    Index left = first;
    for (const auto& block : blocks_) {
      pool.checkpoint();
      block->fill(slice(rows, part), slice(out, part), left);
      left += block->width();
    }
  }
}

template <class T>
Index ColumnGroup<T>::accumulate(const Expansion<T>& function, std::span<double> sums,
                                 ThreadPool& pool) const {
  for (Index top = 0; top < function.size(); top += rows_at_once_) {
    const Range part = Range{0, function.size()}.piece(top, rows_at_once_);
    Index left = 0;
    for (const auto& block : blocks_) {
      pool.checkpoint();
      block->accumulate(slice(function.rows, part), slice(function.weights, part),
                        sums.subspan(left, block->width()));
      left += block->width();
    }
  }
  return function.size() * std::ssize(sums);
}

template <class T>
Index ColumnGroup<T>::accumulate(const Expansion<T>& function, std::span<const NearRow> near,
                                 std::span<double> sums, ThreadPool& pool) const {
  // Near rows are scattered, each on pages of its own, and only so many pages stay mapped.
  constexpr Index kHeight = 4 * kRowChunk;
  const Range all{0, std::ssize(near)};
  std::array<Index, kHeight> rows;
  std::array<T, kHeight> weights;
  Index entries = 0;
  for (Index top = 0; top < all.end; top += kHeight) {
    for (unsigned b = 0; b < blocks_.size(); ++b) {
      Index count = 0;
      for (const NearRow& row : slice(near, all.piece(top, kHeight))) {
        rows[count] = function.rows[row.place];
        weights[count] = function.weights[row.place];
        count += (row.panels >> b) & 1U;  // without a branch to mispredict
      }
      if (count > 0) {
        pool.checkpoint();
        blocks_[b]->accumulate(slice(rows, {0, count}), slice(weights, {0, count}),
                               sums.subspan(b * kPanel, blocks_[b]->width()));
        entries += count * blocks_[b]->width();
      }
    }
  }
  return entries;
}

template class ColumnGroup<float>;
template class ColumnGroup<double>;

}  // namespace gramian
