// Sums that keep what rounding takes from them, so that long ones may cancel.
#pragma once

#include <vector>

#include "runtime/index.hpp"

namespace gramian {

// sum += term, and what rounding takes from that goes to `lost` (Knuth's two-sum).
inline void add_compensated(double term, double& sum, double& lost) {
  const double before = sum;
  const double after = before + term;
  const double taken = after - before;
  sum = after;
  lost += (before - (after - taken)) + (term - taken);
}

// A sum of vectors, with what rounding has taken from each of its entries.
struct CompensatedSum {
  explicit CompensatedSum(Index dimension) : sum(dimension), lost(dimension) {}

  void add(double weight, const double* x) {
    for (std::size_t k = 0; k < sum.size(); ++k) {
      add_compensated(weight * x[k], sum[k], lost[k]);
    }
  }

  std::vector<double> sum;
  std::vector<double> lost;
};

}  // namespace gramian
