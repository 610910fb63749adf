// The linear kernel's functions as vectors: Σ_r weights[r] · K(rows[r], y) is w·y, where the normal
// w is amplitude · Σ_r weights[r] · x_r. Its values cost rows + columns points, where the entries
// cost rows × columns.
#pragma once

#include <span>
#include <vector>

#include "gram/expansion.hpp"
#include "points/features.hpp"

namespace gramian {

// The points of a linear kernel's rows and of its columns.
struct PrimalForm {
  const Features<double>* rows;
  const Features<double>* columns;
  double amplitude;
  double cost_per_point;

  Index dimension() const { return rows->dimension(); }

  // Dense rows are summed with compensation, since each class's sum may be far longer than w.
  template <class T>
  std::vector<double> normal(const Expansion<T>& function, ThreadPool& pool) const;

  // sums[c] += w·y, for the point y of column at[c].
  void add_products(std::span<const double> w, Indices at, std::span<double> sums,
                    ThreadPool& pool) const;

  // sums[c] += function(at[c]), in float64.
  template <class T>
  void add_values(const Expansion<T>& function, Indices at, std::span<double> sums,
                  ThreadPool& pool) const {
    add_products(normal(function, pool), at, sums, pool);
  }
};

// Starts to read a point from memory, for a loop whose order the processor can't foresee.
void prefetch_point(const Features<double>& points, Index i);

// The points and the profile of a polynomial kernel, which is a linear one on their monomials.
struct PolynomialForm {
  const Features<double>* points;
  Profile profile;
};

}  // namespace gramian
