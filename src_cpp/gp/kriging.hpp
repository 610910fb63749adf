// The best linear prediction of each target from its own neighbours.
//
// With C the neighbours' covariance and k their covariance with the target, the weights are C⁻¹k,
// and they leave the variance k(x, x) + noise - kᵀC⁻¹k. C's diagonal is raised by its own rounding
// error, so that close points without noise don't make it singular.
#pragma once

#include <span>

#include "gp/neighbourhoods.hpp"

namespace gramian {

struct KrigingResults {
  std::span<double> weights;    // by target and neighbour
  std::span<double> variances;  // by target; rounding may leave one below 0
  std::span<double> solutions;  // C⁻¹v, by target, column v of the values, and neighbour
};

// `values` has a row for each point, and may have no columns. Throws NotPositiveDefinite.
void krige(const Neighbourhoods& all, Table values, const KrigingResults& out, ThreadPool& pool);

}  // namespace gramian
