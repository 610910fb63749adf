#include "gram/column_group.hpp"

#include <array>

namespace gramian {

Index group_width(const Gram& gram, Index columns) {
  constexpr Index kEnoughTasks = 32;
  return round_up(std::clamp<Index>(columns / kEnoughTasks, 1, 1024), gram.costs().block_width);
}

template <class T>
ColumnGroup<T>::ColumnGroup(const Gram& gram, Indices columns, const Sketch* sketch)
    // Rows enough to repay a block's set-up, yet few enough to stay in cache and to heed Ctrl-C.
    : rows_at_once_(round_up(
          static_cast<Index>(std::clamp(2e5 / gram.costs().per_entry, 1.0, 720.0)), kRowChunk)),
      sketch_(sketch) {
  const Range all{0, std::ssize(columns)};
  for (Index left = 0; left < all.end; left += gram.costs().block_width) {
    const Indices block = slice(columns, all.piece(left, gram.costs().block_width));
    blocks_.push_back(gram.pack<T>(block));
    if (sketch_ != nullptr) {
      block_boxes_.push_back(sketch_->box_around(block));
    }
  }
  if (sketch_ != nullptr) {
    group_box_ = sketch_->box_around(columns);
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
Index ColumnGroup<T>::accumulate(const Expansion<T>& function, double tolerance,
                                 std::span<double> sums, ThreadPool& pool) const {
  Expansion<T> near_group;
  Expansion<T> near_block;
  float reach = 0;
  if (sketch_ != nullptr) {
    reach = sketch_->squared_reach(tolerance / function.total_weight());
    keep_in_reach(function, {0, function.size()}, group_box_, reach, near_group);
  }
  const Expansion<T>& terms = sketch_ != nullptr ? near_group : function;
  Index entries = 0;
  for (Index top = 0; top < terms.size(); top += rows_at_once_) {
    const Range part = Range{0, terms.size()}.piece(top, rows_at_once_);
    Indices rows = slice(terms.rows, part);
    std::span<const T> weights = slice(terms.weights, part);
    Index left = 0;
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      if (sketch_ != nullptr) {
        keep_in_reach(terms, part, block_boxes_[b], reach, near_block);
        rows = near_block.rows;
        weights = near_block.weights;
      }
      const Index width = blocks_[b]->width();
      if (!rows.empty()) {
        pool.checkpoint();
        blocks_[b]->accumulate(rows, weights, sums.subspan(left, width));
      }
      entries += std::ssize(rows) * width;
      left += width;
    }
  }
  return entries;
}

template <class T>
Index ColumnGroup<T>::entries_in_reach(Indices rows, double negligible) const {
  const float reach = sketch_->squared_reach(negligible);
  Index entries = 0;
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    entries += blocks_[b]->width() * sketch_->count_within(rows, block_boxes_[b], reach);
  }
  return entries;
}

template <class T>
std::vector<std::vector<Index>> ColumnGroup<T>::places_in_reach(Indices rows, float reach) const {
  std::vector<float> distances(rows.size());
  sketch_->squared_distances(rows, group_box_, distances);
  std::vector<Index> places;
  std::vector<Index> near;
  for (Index place = 0; place < std::ssize(rows); ++place) {
    if (distances[place] <= reach) {
      places.push_back(place);
      near.push_back(rows[place]);
    }
  }
  std::vector<std::vector<Index>> result(blocks_.size());
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    sketch_->squared_distances(near, block_boxes_[b], distances);
    for (std::size_t i = 0; i < near.size(); ++i) {
      if (distances[i] <= reach) {
        result[b].push_back(places[i]);
      }
    }
  }
  return result;
}

template <class T>
void ColumnGroup<T>::keep_in_reach(const Expansion<T>& function, Range part, const Sketch::Box& box,
                                   float reach, Expansion<T>& kept) const {
  kept.rows.resize(part.size());
  kept.weights.resize(part.size());
  Index count = 0;
  std::array<float, 256> distances;
  for (Index top = part.begin; top < part.end; top += std::ssize(distances)) {
    const Range batch = part.piece(top, std::ssize(distances));
    sketch_->squared_distances(slice(function.rows, batch), box, distances);
    for (Index r = batch.begin; r < batch.end; ++r) {  // without a branch to mispredict
      kept.rows[count] = function.rows[r];
      kept.weights[count] = function.weights[r];
      count += distances[r - top] <= reach ? 1 : 0;
    }
  }
  kept.rows.resize(count);
  kept.weights.resize(count);
}

template class ColumnGroup<float>;
template class ColumnGroup<double>;

}  // namespace gramian
