// The Cholesky factor L of a symmetric positive definite matrix A = LLᵀ.
//
// Only the lower triangle is kept, as bands of rows that each end at the diagonal: 4n² bytes. A is
// written straight into them and factorised in place, one square tile a task, from the left:
//
//     L(I, J) = (A(I, J) - Σ_{K < J} L(I, K) L(J, K)ᵀ) L(J, J)⁻ᵀ.
//
// Tasks are taken column by column, and each waits only for the tile that it is about to read. So
// threads run ahead into the next column while a diagonal tile is being finished.
//
// A row of L depends on the rows of A above it alone. A longer factor shares a shorter one's bands.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "runtime/progress.hpp"
#include "runtime/thread_pool.hpp"

namespace gramian {

class Band;

// Writes the given rows of a band, in all its columns. Its row 0 is row `first` of some matrix.
using BandSource = std::function<void(Band& band, Range rows, Index first)>;

class NotPositiveDefinite : public std::invalid_argument {
 public:
  explicit NotPositiveDefinite(Index row)
      : std::invalid_argument("The matrix is not positive definite."), row_(row) {}

  // The first whose pivot is not positive.
  Index row() const { return row_; }

 private:
  Index row_;
};

class Cholesky {
 public:
  Cholesky() = default;

  // `leading` is the factor of a leading square of A, which may be empty. Throws
  // NotPositiveDefinite.
  Cholesky(Index size, const BandSource& source, const Cholesky& leading, ThreadPool& pool,
           Progress& progress);

  Index size() const { return size_; }
  Index bands() const { return std::ssize(bands_); }
  const Band& band(Index number) const { return *bands_[number]; }

  // The rows of that band, and the columns of that tile.
  Range range(Index number) const;

  std::vector<double> diagonal() const;

  // Writes L in full, by rows.
  void copy_to(std::span<double> out, ThreadPool& pool) const;

 private:
  Index size_ = 0;
  std::vector<std::shared_ptr<const Band>> bands_;
};

}  // namespace gramian
