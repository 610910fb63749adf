// The derivatives of F = Σ_ij W_ij k(x_i, y_j) for one kernel, contracted tile by tile, so that no
// derivative of the Gram matrix is ever stored.
//
// With k = profile(s), each comes from the slopes W_ij · profile'(s_ij). A likelihood's gradient
// has W = ½(ααᵀ - C⁻¹), and reaches length scales and periods through the derivative by the points.
// A prediction's gradient is that derivative itself.
#pragma once

#include <vector>

#include "gram/kernel_gram.hpp"

namespace gramian {

struct Derivatives {
  double total = 0;  // F
  double by_gamma = 0;
  double by_coef0 = 0;
  double by_alpha = 0;  // at fixed length scales

  std::vector<double> by_columns;  // ∂F/∂y_jk at j·dimension + k
};

// The x are the kernel's own points. `weights` must have their number of rows, and a column for
// each of `others`, which must have their dimension.
Derivatives differentiate(const KernelGram& kernel, const Points& others, const Gram& weights,
                          ThreadPool& pool);

}  // namespace gramian
