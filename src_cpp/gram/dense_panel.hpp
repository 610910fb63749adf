// A panel of dense columns, packed into the micro-kernel's strips.
#pragma once

#include <array>

#include "linalg/micro_kernel.hpp"
#include "linalg/weighted_rows.hpp"
#include "points/features.hpp"

namespace gramian {

template <class T>
class DensePanel {
 public:
  static constexpr Index kTileWidth = kNR<T>;

  DensePanel(const Features<T>& features, Indices columns)
      : width_(round_up(std::ssize(columns), kTileWidth)),
        depth_(features.dimension()),
        strips_(width_ * depth_) {
    const T factor = features.column_factor();
    for (Index left = 0; left < width_; left += kLanes<T>) {
      std::array<const T*, kLanes<T>> points;
      for (Index lane = 0; lane < kLanes<T>; ++lane) {  // spare lanes repeat the last column
        const Index column = columns[std::min(left + lane, std::ssize(columns) - 1)];
        points[lane] = features.dense_row(column);
        offsets_[left + lane] = features.offset(column);
      }
      interleave(points, factor,
                 strips_.data() + left / kTileWidth * kTileWidth * depth_ + left % kTileWidth);
    }
  }

  // Works in pieces of at most kRowChunk rows, and of whole strips. Calls keep(top, r, c, packet)
  // with the metric between rows[top + r] and the columns from c on, where the piece starts at
  // `top`, and then done(rows, columns) with the piece.
  template <class Keep, class Done>
  void sweep(const Features<T>& features, Indices rows, Keep keep, Done done) const {
    const T* weights = features.difference_weights().data();
    switch (features.formula()) {
      case Formula::kSquaredDifferences:
        return sweep_with(AddSquaredDifference<T>{weights}, features, rows, keep, done);
      case Formula::kAbsoluteDifferences:
        return sweep_with(AddAbsoluteDifference<T>{weights}, features, rows, keep, done);
      default:
        return sweep_with(MultiplyAdd(), features, rows, keep, done);
    }
  }

 private:
  // out[k · kTileWidth + lane] = factor · points[lane][k]
  void interleave(const std::array<const T*, kLanes<T>>& points, T factor, T* out) const {
    Index k = 0;
    for (; k + kLanes<T> <= depth_; k += kLanes<T>) {
      Eigen::internal::PacketBlock<Packet<T>, kLanes<T>> square;
      GRAMIAN_UNROLL
      for (Index lane = 0; lane < kLanes<T>; ++lane) {
        square.packet[lane] = pmul(broadcast(factor), load(points[lane] + k));
      }
      Eigen::internal::ptranspose(square);
      GRAMIAN_UNROLL
      for (Index i = 0; i < kLanes<T>; ++i) {
        store(out + (k + i) * kTileWidth, square.packet[i]);
      }
    }
    for (; k < depth_; ++k) {
      for (Index lane = 0; lane < kLanes<T>; ++lane) {
        out[k * kTileWidth + lane] = factor * points[lane][k];
      }
    }
  }

  template <class Step, class Keep, class Done>
  void sweep_with(Step step, const Features<T>& features, Indices rows, Keep keep,
                  Done done) const {
    std::array<const T*, kRowChunk> points;
    std::array<T, kRowChunk> row_offsets;
    for (Index top = 0; top < std::ssize(rows); top += kRowChunk) {
      const Index height = std::min(kRowChunk, std::ssize(rows) - top);
      for (Index r = 0; r < height; ++r) {
        points[r] = features.dense_row(rows[top + r]);
        row_offsets[r] = features.offset(rows[top + r]);
      }
      for (Index left = 0; left < width_; left += kTileWidth) {
        dense_tiles<T>(
            std::span(points).first(height), strips_.data() + left * depth_, depth_, step,
            [row = row_offsets.data(), column = offsets_.data() + left](Index r, Index c) {
              return padd(broadcast(row[r]), load(column + c));
            },
            [=](Index r, Index c, const Packet<T>& metric) { keep(top, r, left + c, metric); });
      }
      done(Range{top, top + height}, Range{0, width_});
    }
  }

  Index width_;
  Index depth_;
  Buffer<T> strips_;
  std::array<T, kPanel> offsets_{};
};

}  // namespace gramian
