// A function Σ_q weights[q] K(q, ·) on some points, with its values at those same points.
//
// A solve that starts near that function needs kernel rows only for the weights that differ, in the
// descent and in the certificate alike. Each value comes with a bound on its error, of the kind
// that certificate.hpp describes, so the certificate is as sound as one that starts from nothing.
#pragma once

#include <vector>

#include "gram/evaluate.hpp"
#include "smo/training_set.hpp"

namespace gramian {

struct KnownSums {
  // The function 0. The points must be originals, in the set's order.
  static KnownSums zero_on(std::vector<Index> points);

  // The places of some of the points, given in the same order, in which a point may repeat.
  std::vector<Index> places_of(Indices some_points) const;

  // The same function at these points alone, if all its weight is on them, and otherwise 0.
  KnownSums restricted_to(Indices some_points) const;

  // The function with these weights, less this one.
  Expansion<double> change_to(std::span<const double> new_weights) const;

  // Takes on those of these weights that differ from its own by rounding alone.
  void round_to(std::span<const double> new_weights, const TrainingSet& set);

  // Adds a function's values at these places, with entries of type T, and widens the errors.
  template <class T>
  Traffic add(const Expansion<double>& function, Indices places, const TrainingSet& set,
              Skipping skipping, ThreadPool& pool);

  // Recomputes in float64 the values that came from float32.
  Traffic make_exact(const TrainingSet& set, Skipping skipping, ThreadPool& pool);

  // One of each per point.
  std::vector<Index> points;  // rows of the Gram matrix
  std::vector<double> weights;
  std::vector<double> values;
  std::vector<double> errors;  // from float32 entries, so 0 for a value that is called exact

  double rounding = 0;  // the further error of every value, from float64 and its skipped tiles
};

}  // namespace gramian
