// Solves and products with a Cholesky factor, and the inverse that follows from them.
//
// Right-hand sides are the rows of bands, so that each is a lane of the micro-kernel, and one task
// takes a band through the whole factor. Row i of A⁻¹ is the solution for the unit vector e_i. Its
// entries from i on involve only the factor's trailing square, which brings the cost down to 2n³/3.
#pragma once

#include <cstdint>
#include <span>

#include "linalg/cholesky.hpp"

namespace gramian {

enum class FactorAction : std::uint8_t {
  kSolve,          // A⁻¹b
  kSolveLower,     // L⁻¹b
  kMultiplyLower,  // Lb
};

// The `count` vectors b are the rows of `source`, and their results are the rows of `out`.
void apply_factor(const Cholesky& factor, FactorAction action, Index count,
                  const BandSource& source, std::span<double> out, ThreadPool& pool);

std::vector<double> inverse_diagonal(const Cholesky& factor, ThreadPool& pool);

// The upper triangle of A⁻¹, as bands of rows that each start at the diagonal.
class SymmetricInverse {
 public:
  SymmetricInverse(const Cholesky& factor, ThreadPool& pool);

  // out[c] = A⁻¹(row, columns[c])
  void read(Index row, Indices columns, double* out) const;

 private:
  std::vector<std::shared_ptr<const Band>> bands_;
};

}  // namespace gramian
