// The state of a solve: a feasible β, and the function Kβ at the programme's points.
#pragma once

#include <vector>

#include "gram/expansion.hpp"
#include "qp/programme.hpp"
#include "smo/training_set.hpp"

namespace gramian {

// Points that the descent has stopped updating, with the weights that their Kβ last reflected.
struct StalePoints {
  std::vector<Index> points;
  std::vector<Index> movers;  // the points whose weights could still change
  std::vector<double> weights_then;
  bool started_shrunk = false;  // so that their Kβ is still 0, which says nothing about them
};

class Iterate {
 public:
  // The variables must be in the set's order. It renumbers their points 0, 1, ..., and sorts them
  // by group. Kβ starts at 0, which is stale unless β is 0.
  Iterate(const TrainingSet& set, std::vector<Variable> start, ThreadPool& pool);

  Index points() const { return std::ssize(rows); }
  Index free_variables() const { return free_variables_; }
  double gradient(const Variable& variable) const {
    return kernel_sums[variable.point] + variable.linear;
  }

  void set_value(Index variable, double value);

  // Moves to its bound each variable that only rounding keeps off it, where that changes Kβ
  // by at most `negligible`. It would count as free, and so pin the multiplier to its gradient.
  void snap_to_bounds(double negligible);

  // The function that brings these points' Kβ up to date.
  template <class T>
  Expansion<T> change_since(const StalePoints& stale) const {
    Expansion<T> change;
    for (std::size_t i = 0; i < stale.movers.size(); ++i) {
      change.add(rows[stale.movers[i]], weights[stale.movers[i]] - stale.weights_then[i]);
    }
    return change;
  }

  // The typical error of a float64 gradient, below which no gap can be trusted.
  double rounding() const;

  // In the programme's own order.
  std::vector<double> values() const;

  std::vector<Variable> variables;
  std::vector<Index> origins;  // each variable's place in the programme

  // One of each per point.
  std::vector<Index> rows;           // of the Gram matrix
  std::vector<ColumnBounds> bounds;  // of that matrix's entries
  std::vector<double> weights;       // the sum of the point's variables
  std::vector<double> kernel_sums;   // Σ_q weights[q] K(q, point)
  std::vector<double> path_lengths;  // since the last certificate, momentum steps included

  // A bound on the error of Kβ from tiles skipped since the last certificate.
  double skipped_error = 0;

 private:
  std::vector<double> noise_;  // cancellation² |K(point, point)|
  Index free_variables_ = 0;
  double max_diagonal_ = 0;
  double squared_terms_ = 0;  // Σ weight² noise
};

}  // namespace gramian
