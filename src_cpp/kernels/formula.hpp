// A composed kernel as a sum of products, with the recipe for its derivatives.
//
//     k(x, y) = Σ_terms amplitude · Π_{its factors} profile(metric(x ∘ scales, y ∘ scales))
//
// Points are rows of a table, of which each factor reads some columns as its features. A slot is
// the position in θ of a free parameter's logarithm.
#pragma once

#include <optional>
#include <vector>

#include "kernels/profile.hpp"
#include "runtime/index.hpp"

namespace gramian {

// How one feature of a distance moves with a parameter: ∂feature/∂θ(slot) = rate · x(column). For a
// length scale, that is minus the feature itself.
struct Tangent {
  Index feature;
  Index column;
  double rate;
  Index slot;
};

struct KernelFactor {
  Profile profile;  // of amplitude 1
  std::vector<Index> columns;
  std::vector<double> scales;  // one for each column
  std::vector<Tangent> tangents;
  std::optional<Index> gamma_slot;
  std::optional<Index> coef0_slot;
  std::optional<Index> alpha_slot;
};

struct KernelTerm {
  double amplitude;
  std::vector<Index> factors;  // all different
  std::vector<Index> slots;    // of the constants whose product is in the amplitude
};

struct KernelFormula {
  std::vector<KernelFactor> factors;
  std::vector<KernelTerm> terms;
  Index columns = 0;  // of the table
  Index slots = 0;
};

}  // namespace gramian
