// The sums behind Vecchia's (1988) likelihood, its gradient and its Fisher information, in one pass
// over the terms (Guinness 2021).
//
// A term is the density of one target given its neighbours. Let its block have the covariance LLᵀ
// and the values V, whose first columns are a mean's basis. With e the last unit vector, put
//
//     W = L⁻¹V,    z = Wᵀe,    c_s = L⁻¹ (∂C/∂θ_s) L⁻ᵀe,    v_s = Wᵀc_s - ½ (eᵀc_s) z.
//
// Then z is the target's whitened value, and the term adds, times its weight,
//
//     to the log determinant   log L(e, e)²,   whose derivative is eᵀc_s,
//     to the moments           z zᵀ,           whose derivative is -(z v_sᵀ + v_s zᵀ),
//     to the information       c_sᵀc_t - ½ (eᵀc_s)(eᵀc_t).
#pragma once

#include <span>
#include <vector>

#include "gp/neighbourhoods.hpp"

namespace gramian {

struct VecchiaTerms {
  Table values;  // of the points
  Table target_values;
  Index basis_size;
  std::span<const double> weights;
  bool differentiate;
};

// The parameters are the formula's slots and then a variance added to every point, or else none.
// Each sum comes with its derivative by each parameter after it.
struct VecchiaSums {
  Index parameters = 0;
  std::vector<double> log_determinant;
  // Of zzᵀ, only the basis's rows, and then the diagonal as a further row.
  std::vector<double> moments;
  std::vector<double> information;
};

// Throws NotPositiveDefinite if a pivot is lost in rounding.
VecchiaSums vecchia_sums(const Neighbourhoods& all, const VecchiaTerms& terms, ThreadPool& pool);

}  // namespace gramian
