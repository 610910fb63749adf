// The quadratic programme that every support vector machine here reduces to:
//
//     minimise ½ βᵀKβ + pᵀβ    subject to    low ≤ β ≤ high    and    Σ_{i in group g} β_i = s_g,
//
// where K_ij is the Gram matrix's entry for the points of variables i and j.
//
// Optimality. With the gradient G = Kβ + p, moving weight from j to i within a group gains
// G_j - G_i a unit. So β is optimal when, in each group, the gap
//
//     max { G_j : β_j can fall } - min { G_i : β_i can rise }
//
// is not positive. The solver stops when it is at most `tol`, which is libsvm's rule.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "runtime/index.hpp"

namespace gramian {

inline constexpr int kMaxGroups = 2;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T>
using PerGroup = std::array<T, kMaxGroups>;

struct Variable {
  Index point = 0;
  int group = 0;
  double linear = 0;
  double low = 0;
  double high = 0;
  double value = 0;

  bool can_rise() const { return value < high; }
  bool can_fall() const { return value > low; }
  bool is_free() const { return can_rise() && can_fall(); }
};

struct Programme {
  std::vector<Variable> variables;  // their values are a start, which need not be feasible
  PerGroup<double> sums{};

  // For a programme whose feasible set is a cone, so that it may have no minimum: give up when
  // √(βᵀKβ) / -pᵀβ is down to this. In C-SVC that ratio bounds the margin from above.
  std::optional<double> min_margin;
};

// The two ends of a group's gap.
struct Extremes {
  double min_rising = kInfinity;
  double max_falling = -kInfinity;

  double gap() const { return max_falling - min_rising; }

  void include(const Variable& variable, double gradient, double error = 0) {
    if (variable.can_rise()) {
      min_rising = std::min(min_rising, gradient + error);
    }
    if (variable.can_fall()) {
      max_falling = std::max(max_falling, gradient - error);
    }
  }
};

inline double largest_gap(const PerGroup<Extremes>& extremes) {
  return std::max({0.0, extremes[0].gap(), extremes[1].gap()});
}

// Clips the values into their bounds, and then restores each group's sum, by moving free variables
// first and others in order. Throws std::invalid_argument if the bounds don't allow the sum.
void make_feasible(Programme& programme);

}  // namespace gramian
