// Jobs on a square of a symmetric Gram matrix, which compute each pair of entries once.
#pragma once

#include <span>

#include "gram/expansion.hpp"
#include "gram/gram.hpp"

namespace gramian {

// out[r][c] = K(points[r], points[c]), in rows with room for whole panels. Entries that the spatial
// index, unless it is null, shows to be at most `negligible` may be 0, most of all in a spatial
// order.
template <class T>
void fill_square(const Gram& gram, Indices points, const SpatialIndex* spatial_index,
                 double negligible, std::span<T* const> out, ThreadPool& pool);

// The function's values at its own rows.
std::vector<double> own_values(const Gram& gram, const Expansion<double>& function,
                               ThreadPool& pool);

}  // namespace gramian
