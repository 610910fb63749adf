// What the panels have in common.
//
// A panel holds up to kPanel columns in the form that suits their layout, and gives the metric
// between them and any rows. Its one operation is
//
//     sweep(rows, metrics, done)
//
// which works in pieces of at most kRowChunk rows, by a whole number of narrow strips of columns.
// It writes a piece to `metrics`, with the piece's first row on top, and calls done(rows, columns)
// with its two ranges. That may overwrite the piece, and must not throw.
#pragma once

#include <array>

#include "linalg/weighted_rows.hpp"

namespace gramian {

// Small enough to stay in the first cache between the steps that work on it.
template <class T>
struct Metrics {
  T* operator[](Index r) { return values.data() + r * kPanel; }

  alignas(64) std::array<T, kRowChunk * kPanel> values;
};

}  // namespace gramian
