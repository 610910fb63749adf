// Weighted sums of rows that lie anywhere in memory.
#pragma once

#include <span>

#include "runtime/index.hpp"

namespace gramian {

// Columns are handled in panels of this many: a whole number of register tiles on every target.
inline constexpr Index kPanel = 64;

// Sums stay in the rows' own precision for at most this many terms, and then join a float64 total.
inline constexpr Index kRowChunk = 48;

// sums[c] += Σ_r weights[r] · rows[r][first + c], for each c of `sums`.
// The rows must be readable up to the next whole panel.
template <class T>
void add_weighted_rows(std::span<const T* const> rows, std::span<const T> weights, Index first,
                       std::span<double> sums);

}  // namespace gramian
