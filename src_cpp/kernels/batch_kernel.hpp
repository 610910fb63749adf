// The Gram matrices K of a batch of small sets of points, and products with their derivatives.
#pragma once

#include <vector>

#include "kernels/formula.hpp"
#include "linalg/batch_cholesky.hpp"

namespace gramian {

class BatchKernel {
 public:
  // For sets of `size` points. The formula must outlive it.
  BatchKernel(const KernelFormula& formula, Index size);

  // One column of the points, for the caller to fill.
  Batch* column(Index number) { return points_.data() + number * size_; }

  // Writes the lower triangle of K.
  void evaluate(Batch* out);

  // After `evaluate`: adds (∂K/∂θ_s) u to the vector at out + s·size, for every slot s.
  void add_derivatives(const Batch* u, Batch* out);

 private:
  struct FactorState {
    Buffer<Batch> features;  // scaled, one after another
    Buffer<Batch> metrics;
    Buffer<Batch> values;
  };

  void evaluate_factor(const KernelFactor& factor, FactorState& state);
  void add_term(const KernelTerm& term, Index omitted_factor, Batch* out) const;
  void add_factor_derivatives(Index number, const Batch* u, Batch* out);

  const KernelFormula& formula_;
  Index size_;
  Index entries_;
  Buffer<Batch> points_;
  std::vector<FactorState> factors_;
  Buffer<Batch> multiplier_;
  Buffer<Batch> slopes_;
};

}  // namespace gramian
