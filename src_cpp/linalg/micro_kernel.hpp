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

// With the 32 registers of AVX-512, a tile of twice that width takes a fifth less time.
inline constexpr Index kWidePackets = kLanes<float> == 16 ? 4 : 2;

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

// One tile of rows first, ..., first + Rows - 1, against a strip of so many packets of columns,
// which holds y(k, c) at k·width + c.
template <Index Rows, Index Packets, class T, class Step, class Start, class Finish>
void dense_tile(const T* const* rows, Index first, const T* strip, Index depth, Step step,
                Start& start, Finish& finish) {
  Packet<T> tile[Rows][Packets];  // std::array would drop the vector attribute
  GRAMIAN_UNROLL
  for (Index r = 0; r < Rows; ++r) {
    GRAMIAN_UNROLL
    for (Index p = 0; p < Packets; ++p) {
      tile[r][p] = start(first + r, p * kLanes<T>);
    }
  }
  for (Index k = 0; k < depth; ++k) {
    Packet<T> y[Packets];
    GRAMIAN_UNROLL
    for (Index p = 0; p < Packets; ++p) {
      y[p] = load(strip + (k * Packets + p) * kLanes<T>);
    }
    GRAMIAN_UNROLL
    for (Index r = 0; r < Rows; ++r) {
      const Packet<T> x = broadcast(rows[first + r][k]);
      GRAMIAN_UNROLL
      for (Index p = 0; p < Packets; ++p) {
        tile[r][p] = step(tile[r][p], x, y[p], k);
      }
    }
  }
  GRAMIAN_UNROLL
  for (Index r = 0; r < Rows; ++r) {
    GRAMIAN_UNROLL
    for (Index p = 0; p < Packets; ++p) {
      finish(first + r, p * kLanes<T>, tile[r][p]);
    }
  }
}

// Any number of dense rows, each of `depth` features, against one strip.
template <class T, Index Packets = 2, class Step, class Start, class Finish>
GRAMIAN_HOT_LOOP void dense_tiles(std::span<const T* const> rows, const T* strip, Index depth,
                                  Step step, Start start, Finish finish) {
  const Index count = std::ssize(rows);
  Index r = 0;
  for (; r + kMR <= count; r += kMR) {
    dense_tile<kMR, Packets>(rows.data(), r, strip, depth, step, start, finish);
  }
  for (; r + 2 <= count; r += 2) {
    dense_tile<2, Packets>(rows.data(), r, strip, depth, step, start, finish);
  }
  if (r < count) {
    dense_tile<1, Packets>(rows.data(), r, strip, depth, step, start, finish);
  }
}

// A sparse row has no other rows to share loads with, so its tile is wide instead.
template <class T>
inline constexpr Index kSparseNR = std::min<Index>(8 * kLanes<T>, 64);

// The products of a sparse row with a strip that holds y(k, c) at slot_of(k)·kSparseNR + c. Here
// `start` and `finish` take no row.
template <class T, class Slot, class Start, class Finish>
void sparse_tile(SparseRow<T> row, const T* strip, Slot slot_of, Start start, Finish finish) {
  constexpr Index kPackets = kSparseNR<T> / kLanes<T>;
  Packet<T> tile[kPackets];  // as above
  GRAMIAN_UNROLL
  for (Index p = 0; p < kPackets; ++p) {
    tile[p] = start(p * kLanes<T>);
  }
  for (Index i = 0; i < row.size; ++i) {
    const Packet<T> x = broadcast(row.values[i]);
    const T* y = strip + slot_of(row.features[i]) * kSparseNR<T>;
    GRAMIAN_UNROLL
    for (Index p = 0; p < kPackets; ++p) {
      tile[p] = pmadd(x, load(y + p * kLanes<T>), tile[p]);
    }
  }
  GRAMIAN_UNROLL
  for (Index p = 0; p < kPackets; ++p) {
    finish(p * kLanes<T>, tile[p]);
  }
}

}  // namespace gramian
