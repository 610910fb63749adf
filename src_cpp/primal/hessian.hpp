// The Hessian of a proximal step's primal function (see proximal_step.hpp), by w and the
// multipliers:
//
//     H = diag(1 / amplitude, 0) + Σ_{i free} σ_i z_i z_iᵀ,    z_i = (x_i, -e_{group of i}).
//
// The sum costs d²/2 for each of its terms, in the micro-kernel's tiles, or the square of a sparse
// row's entries. So it is kept from one Newton step to the next, and takes only the changes.
#pragma once

#include <span>
#include <vector>

#include "gram/primal.hpp"
#include "qp/programme.hpp"

namespace gramian {

class Hessian {
 public:
  struct Term {
    Index row;
    int group;
    double sigma;  // negative for a term that is taken out again
  };

  Hessian(const PrimalForm& form, ThreadPool& pool);

  void clear();
  void add(std::span<const Term> terms);

  // H⁻¹b. A group with no term is given this curvature, and the diagonal is raised as far as
  // rounding requires. Empty if H has overflowed.
  std::vector<double> solve(std::span<const double> b, double empty_curvature) const;

 private:
  void add_dense(std::span<const Term> terms, double* sum) const;
  void add_sparse(std::span<const Term> terms, double* sum) const;

  const PrimalForm& form_;
  ThreadPool& pool_;
  Index size_;
  Index stride_;
  std::vector<double> sum_;  // the lower triangle, by rows
  PerGroup<Index> terms_{};
};

}  // namespace gramian
