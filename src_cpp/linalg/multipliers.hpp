// A block M of a factor, negated and copied by rows, which then acts on one strip after another.
// Each row x of a strip is treated alone, so its result doesn't depend on its neighbours.
#pragma once

#include "linalg/band.hpp"

namespace gramian {

class Multipliers {
 public:
  Multipliers();

  // M is the band's block in these columns, at most kBand of them, or its transpose.
  void take(const Band& band, Range columns);
  void take_transposed(const Band& band, Range columns);

  // The same as `take`, for the rows of one strip.
  void take_strip(const Band& band, Index s, Range columns);

  // out(j) -= Σ_k M(j, k) x(k), for j in `rows` and k in `depth`. `x` and `out` point at column 0.
  // Meanwhile, it fetches `next_x`, the next call's `x`, and `next_block`, a strip of the next M.
  void subtract_product(Range rows, Range depth, const double* x, double* out,
                        const double* next_x = nullptr, const double* next_block = nullptr) const;

  // Solves M y = x in place, where M's leading square of this size is lower or upper triangular.
  void solve_lower(Index size, double* x) const;
  void solve_upper(Index size, double* x) const;

 private:
  // Not a power of two, so that the rows of a register tile fall in different cache sets.
  static constexpr Index kStride = kBand + 8;

  double& negated(Index row, Index column) { return values_[row * kStride + column]; }
  void eliminate(Index j, Range known, double* x) const;

  Buffer<double> values_;
};

}  // namespace gramian
