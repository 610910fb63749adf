// Sums of the linear kernel's rows, through the one vector w = Σ_r weights[r] · x_r that they
// share. That costs rows + columns points, where the entries cost rows × columns.
#pragma once

#include <span>

#include "gram/expansion.hpp"
#include "points/features.hpp"

namespace gramian {

// The points of a linear kernel's rows and of its columns.
struct PrimalForm {
  const Features<double>* rows;
  const Features<double>* columns;
  double amplitude;
  double cost_per_point;

  // sums[c] += function(at[c]), in float64.
  template <class T>
  void add_values(const Expansion<T>& function, Indices at, std::span<double> sums,
                  ThreadPool& pool) const;
};

}  // namespace gramian
