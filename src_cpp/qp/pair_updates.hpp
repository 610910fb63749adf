// Pair updates on a working set whose block of the Gram matrix is at hand.
//
// Each update takes the rising variable i with the least gradient, and the falling variable j that
// promises the greatest decrease (G_j - G_i)² / η, with the curvature η = K_ii + K_jj - 2K_ij (Fan,
// Chen and Lin 2005). It moves (G_j - G_i) / η from j to i, or as much as the bounds allow.
//
// The values stay in float64. The gradient is held in T, centred and in units of the starting gap,
// so that it keeps its digits however small that gap is.
#pragma once

#include <span>

#include "qp/programme.hpp"

namespace gramian {

// Improves the variables' values until their gap is at most `target`, and returns the number of
// updates. Each variable's `linear` must be its current gradient. `block` is their square of the
// Gram matrix, in rows with room for whole panels.
template <class T>
Index update_pairs(std::span<Variable> variables, std::span<T* const> block, double target,
                   Index max_updates);

}  // namespace gramian
