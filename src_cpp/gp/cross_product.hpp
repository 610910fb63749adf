// The product AᵀB of two Gram matrices with the same rows, which are read once, a few at a time.
#pragma once

#include <span>

#include "gram/gram.hpp"

namespace gramian {

// Writes AᵀB by rows. If `left` and `right` are one object, only a triangle is computed.
void cross_product(const Gram& left, const Gram& right, std::span<double> out, ThreadPool& pool);

}  // namespace gramian
