#include "smo/iterate.hpp"

#include <cmath>
#include <utility>

namespace gramian {

Iterate::Iterate(const TrainingSet& set, std::vector<Variable> start, ThreadPool& pool)
    : variables(std::move(start)), origins(indices_of({0, std::ssize(variables)})) {
  rows.reserve(variables.size());
  for (Variable& variable : variables) {
    if (rows.empty() || rows.back() != variable.point) {
      rows.push_back(variable.point);
    }
    variable.point = points() - 1;
  }
  if (!std::ranges::is_sorted(variables, {}, &Variable::group)) {
    std::stable_partition(origins.begin(), origins.end(),
                          [this](Index i) { return variables[i].group == 0; });
    variables = gather(variables, origins);
  }

  weights.resize(rows.size());
  kernel_sums.resize(rows.size());
  path_lengths.resize(rows.size());
  bounds.resize(rows.size());
  noise_.resize(rows.size());
  pool.scan(points(), [&](Range piece) {
    for (Index p = piece.begin; p < piece.end; ++p) {
      const double cancellation = set.gram.cancellation(rows[p]);
      noise_[p] = cancellation * cancellation * std::abs(set.diagonal[rows[p]]);
      bounds[p] = set.gram.bounds(rows[p]);
    }
  });
  for (const Index row : rows) {
    max_diagonal_ = std::max(max_diagonal_, std::abs(set.diagonal[row]));
  }
  for (Index i = 0; i < std::ssize(variables); ++i) {
    const double value = std::exchange(variables[i].value, 0);
    free_variables_ += variables[i].is_free() ? 1 : 0;
    set_value(i, value);
  }
}

void Iterate::set_value(Index variable, double value) {
  const Index point = variables[variable].point;
  free_variables_ -= variables[variable].is_free() ? 1 : 0;
  const double old_value = std::exchange(variables[variable].value, value);
  free_variables_ += variables[variable].is_free() ? 1 : 0;
  // In this order the sum is exact while the point's other variables are 0.
  const double old_weight = std::exchange(weights[point], (weights[point] - old_value) + value);
  path_lengths[point] += std::abs(value - old_value);
  squared_terms_ += noise_[point] * (weights[point] - old_weight) * (weights[point] + old_weight);
}

void Iterate::snap_to_bounds(double negligible) {
  double largest = 0;
  for (const Variable& variable : variables) {
    largest = std::max(largest, std::abs(variable.value));
  }
  const double tolerance =
      std::min(256 * std::numeric_limits<double>::epsilon() * largest, negligible / max_diagonal_);
  for (Index i = 0; i < std::ssize(variables); ++i) {
    const double above = variables[i].value - variables[i].low;
    const double below = variables[i].high - variables[i].value;
    if (std::min(above, below) <= tolerance) {
      set_value(i, above < below ? variables[i].low : variables[i].high);
    }
  }
}

double Iterate::rounding() const {
  return std::numeric_limits<double>::epsilon() * std::sqrt(max_diagonal_) *
         std::sqrt(std::max(squared_terms_, 0.0));
}

std::vector<double> Iterate::values() const {
  std::vector<double> values(variables.size());
  for (std::size_t i = 0; i < variables.size(); ++i) {
    values[origins[i]] = variables[i].value;
  }
  return values;
}

}  // namespace gramian
