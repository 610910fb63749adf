// The register tiles in which all arithmetic between points is done.
//
// A tile folds `Step` over the features k of some rows x and some packed columns y:
//
//     t(r, c) = start(r, c);    t(r, c) = step(t(r, c), x(r, k), y(k, c), k) for k = 0, 1, ...
//
// and hands the result, still in registers, to `finish(r, c, packet)`. `start` and `finish` work on
// a packet of consecutive columns, of which c is the first. Features are taken in order, so an
// entry's bits don't depend on where in a tile it falls.
//
// Edges: rows come in any number, and nothing is read beyond them. Columns come in whole strips or
// panels, which the packer pads.
#pragma once

#include <cstdint>
#include <span>

#include "linalg/simd.hpp"
#include "linalg/sparse_row.hpp"

namespace gramian {

// MR rows by NR columns: 12 accumulators, which with 3 operands fit the 16 registers of AVX2.
inline constexpr Index kMR = 6;
template <class T>
inline constexpr Index kNR = 2 * kLanes<T>;

// t + x·y
struct MultiplyAdd {
  template <class P>
  P operator()(const P& t, const P& x, const P& y, Index /*k*/) const {
    return pmadd(x, y, t);
  }
};

// t + (w_k (x - y))²
template <class T>
struct AddSquaredDifference {
  const T* weights;

  Packet<T> operator()(const Packet<T>& t, const Packet<T>& x, const Packet<T>& y, Index k) const {
    const Packet<T> difference = pmul(psub(x, y), broadcast(weights[k]));
    return pmadd(difference, difference, t);
  }
};

// t + w_k |x - y|
template <class T>
struct AddAbsoluteDifference {
  const T* weights;

  Packet<T> operator()(const Packet<T>& t, const Packet<T>& x, const Packet<T>& y, Index k) const {
    return pmadd(pabs(psub(x, y)), broadcast(weights[k]), t);
  }
};

// One tile of rows first, ..., first + Rows - 1, against a strip that holds y(k, c) at k·NR + c.
template <Index Rows, class T, class Step, class Start, class Finish>
void dense_tile(const T* const* rows, Index first, const T* strip, Index depth, Step step,
                Start& start, Finish& finish) {
  Packet<T> tile[Rows][2];  // std::array would drop the vector attribute
  GRAMIAN_UNROLL
  for (Index r = 0; r < Rows; ++r) {
    tile[r][0] = start(first + r, 0);
    tile[r][1] = start(first + r, kLanes<T>);
  }
  for (Index k = 0; k < depth; ++k) {
    const Packet<T> left = load(strip + k * kNR<T>);
    const Packet<T> right = load(strip + k * kNR<T> + kLanes<T>);
    GRAMIAN_UNROLL
    for (Index r = 0; r < Rows; ++r) {
      const Packet<T> x = broadcast(rows[first + r][k]);
      tile[r][0] = step(tile[r][0], x, left, k);
      tile[r][1] = step(tile[r][1], x, right, k);
    }
  }
  GRAMIAN_UNROLL
  for (Index r = 0; r < Rows; ++r) {
    finish(first + r, 0, tile[r][0]);
    finish(first + r, kLanes<T>, tile[r][1]);
  }
}

// Any number of dense rows, each of `depth` features, against one strip of NR columns.
template <class T, class Step, class Start, class Finish>
GRAMIAN_HOT_LOOP void dense_tiles(std::span<const T* const> rows, const T* strip, Index depth,
                                  Step step, Start start, Finish finish) {
  const Index count = std::ssize(rows);
  Index r = 0;
  for (; r + kMR <= count; r += kMR) {
    dense_tile<kMR>(rows.data(), r, strip, depth, step, start, finish);
  }
  for (; r + 2 <= count; r += 2) {
    dense_tile<2>(rows.data(), r, strip, depth, step, start, finish);
  }
  if (r < count) {
    dense_tile<1>(rows.data(), r, strip, depth, step, start, finish);
  }
}

// A sparse row has no other rows to share loads with, so its tile is wide instead.
template <class T>
inline constexpr Index kSparseNR = std::min<Index>(8 * kLanes<T>, 64);

// The products of sparse rows with a strip that holds y(k, c) at slots[k]·kSparseNR + c.
template <class T, class Start, class Finish>
GRAMIAN_HOT_LOOP void sparse_tiles(std::span<const SparseRow<T>> rows, const T* strip,
                                   const std::int32_t* slots, Start start, Finish finish) {
  constexpr Index kPackets = kSparseNR<T> / kLanes<T>;
  for (Index r = 0; r < std::ssize(rows); ++r) {
    const SparseRow<T> row = rows[r];
    Packet<T> tile[kPackets];  // as above
    GRAMIAN_UNROLL
    for (Index p = 0; p < kPackets; ++p) {
      tile[p] = start(r, p * kLanes<T>);
    }
    for (Index i = 0; i < row.size; ++i) {
      const Packet<T> x = broadcast(row.values[i]);
      const T* y = strip + slots[row.features[i]] * kSparseNR<T>;
      GRAMIAN_UNROLL
      for (Index p = 0; p < kPackets; ++p) {
        tile[p] = pmadd(x, load(y + p * kLanes<T>), tile[p]);
      }
    }
    GRAMIAN_UNROLL
    for (Index p = 0; p < kPackets; ++p) {
      finish(r, p * kLanes<T>, tile[p]);
    }
  }
}

}  // namespace gramian
