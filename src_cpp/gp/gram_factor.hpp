// Where the Gram engine meets the Cholesky factor.
#pragma once

#include <span>

#include "gram/gram.hpp"
#include "linalg/cholesky.hpp"

namespace gramian {

// Row i of the source is column i of the Gram matrix, plus diagonal[i] in its entry i unless
// `diagonal` is empty. It throws std::range_error on overflow. The arguments must outlive it.
BandSource columns_as_bands(const Gram& gram, std::span<const double> diagonal, ThreadPool& pool);

// The inverse of the matrix that was factorised.
GramPtr inverse_gram(const Cholesky& factor, ThreadPool& pool);

}  // namespace gramian
