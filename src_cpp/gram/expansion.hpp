// A function Σ_r weights[r] · K(rows[r], ·).
#pragma once

#include <cmath>
#include <vector>

#include "runtime/index.hpp"

namespace gramian {

template <class T>
struct Expansion {
  std::vector<Index> rows;
  std::vector<T> weights;

  Index size() const { return std::ssize(rows); }

  void add(Index row, double weight) {
    if (weight != 0) {
      rows.push_back(row);
      weights.push_back(static_cast<T>(weight));
    }
  }

  Expansion plus(const Expansion& other) const {
    Expansion sum = *this;
    sum.rows.insert(sum.rows.end(), other.rows.begin(), other.rows.end());
    sum.weights.insert(sum.weights.end(), other.weights.begin(), other.weights.end());
    return sum;
  }

  double total_weight() const {
    return std::transform_reduce(weights.begin(), weights.end(), 0.0, std::plus(),
                                 [](double weight) { return std::abs(weight); });
  }
};

}  // namespace gramian
