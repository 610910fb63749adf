// Up to a panel of dense columns, packed into the strips that the micro-kernel reads.
#pragma once

#include "linalg/micro_kernel.hpp"
#include "runtime/buffer.hpp"

namespace gramian {

template <class T>
class Strips {
 public:
  // column(c) points to the `depth` values of each of `count` columns. Spare lanes repeat the last.
  template <class Column>
  Strips(Index count, Index depth, Column column)
      : strip_width_(count > kNR<T> ? kWidePackets * kLanes<T> : kNR<T>),
        width_(round_up(count, strip_width_)),
        depth_(depth),
        values_(width_ * depth) {
    for (Index left = 0; left < width_; left += kLanes<T>) {
      const T* columns[kLanes<T>];
      for (Index lane = 0; lane < kLanes<T>; ++lane) {
        columns[lane] = column(std::min(left + lane, count - 1));
      }
      const Index within = left % strip_width_;
      interleave(columns, values_.data() + (left - within) * depth + within);
    }
  }

  // With the spare lanes.
  Index width() const { return width_; }

  std::span<T> values() { return {values_.data(), values_.data() + values_.size()}; }

  // As `dense_tiles`, against the strips that start among these columns.
  template <class Step, class Start, class Finish>
  void run(std::span<const T* const> rows, Range columns, Step step, Start start,
           Finish finish) const {
    for (Index left = columns.begin; left < std::min(columns.end, width_); left += strip_width_) {
      const T* strip = values_.data() + left * depth_;
      const auto start_here = [=](Index r, Index c) { return start(r, left + c); };
      const auto finish_here = [=](Index r, Index c, Packet<T> t) { finish(r, left + c, t); };
      if (strip_width_ == kNR<T>) {
        dense_tiles<T>(rows, strip, depth_, step, start_here, finish_here);
      } else {
        dense_tiles<T, kWidePackets>(rows, strip, depth_, step, start_here, finish_here);
      }
    }
  }

 private:
  // out[k · strip_width_ + lane] = columns[lane][k]
  void interleave(const T* const* columns, T* out) const {
    Index k = 0;
    for (; k + kLanes<T> <= depth_; k += kLanes<T>) {
      Eigen::internal::PacketBlock<Packet<T>, kLanes<T>> square;
      GRAMIAN_UNROLL
      for (Index lane = 0; lane < kLanes<T>; ++lane) {
        square.packet[lane] = load(columns[lane] + k);
      }
      Eigen::internal::ptranspose(square);
      GRAMIAN_UNROLL
      for (Index i = 0; i < kLanes<T>; ++i) {
        store(out + (k + i) * strip_width_, square.packet[i]);
      }
    }
    for (; k < depth_; ++k) {
      for (Index lane = 0; lane < kLanes<T>; ++lane) {
        out[k * strip_width_ + lane] = columns[lane][k];
      }
    }
  }

  Index strip_width_;
  Index width_;
  Index depth_;
  Buffer<T> values_;
};

}  // namespace gramian
