// The feature map of a polynomial kernel, which makes it a linear one.
//
// With z = (√γ x, √c), the kernel (γ x·y + c)^D is (z·z')^D. Its features are the monomials of
// degree D in z, each times the root of its multinomial coefficient.
#pragma once

#include <optional>

#include "gram/primal.hpp"

namespace gramian {

// Nothing if there are more than `limit`, or if a negative γ or c leaves the kernel without a map.
std::optional<Index> count_monomials(const PolynomialForm& form, Index limit);

// Those of the given points, in their order. `count_monomials` must have found a number.
Features<double> monomials_of(const PolynomialForm& form, Indices points, ThreadPool& pool);

}  // namespace gramian
