#include "linalg/batch_cholesky.hpp"

namespace gramian {

BatchCholesky::BatchCholesky(Index size)
    : size_(size), entries_(triangle(size)), reciprocals_(size) {}

void BatchCholesky::factorise(ThreadPool& pool) {
  constexpr Index kQuickRows = 256;
  for (Index top = 0; top < size_; top += kRows) {
    if (top % kQuickRows == 0) {
      pool.checkpoint();
    }
    Batch* const rows[kRows] = {row(top), row(top + 1), row(top + 2), row(top + 3)};
    substitute(rows, top);
    factorise_corner(rows, top);
  }
}

void BatchCholesky::solve_lower(Batch* vectors, Index count) const {
  for (Batch* x = vectors; x != vectors + count * size_; x += kRows * size_) {
    Batch* const rows[kRows] = {x, x + size_, x + 2 * size_, x + 3 * size_};
    substitute(rows, size_);
  }
}

void BatchCholesky::solve_upper(Batch* vector, Index size) const {
  for (Index i = size - 1; i >= 0; --i) {
    const Batch* multipliers = row(i);
    const Batch x = vector[i] = pmul(vector[i], reciprocals_[i]);
    for (Index j = i - 1; j >= 0; --j) {
      vector[j] = pnmadd(multipliers[j], x, vector[j]);
    }
  }
}

// x(j) = (x(j) - Σ_{k < j} L(j, k) x(k)) / L(j, j) for j < end, in each of kRows rows x.
GRAMIAN_HOT_LOOP void BatchCholesky::substitute(Batch* const* rows, Index end) const {
  Batch* const x[kRows] = {rows[0], rows[1], rows[2], rows[3]};
  for (Index j = 0; j < end; j += 2) {
    const Batch* upper = row(j);
    const Batch* lower = row(j + 1);
    Batch sums[kRows][2];  // std::array drops vector attributes
    GRAMIAN_UNROLL
    for (Index r = 0; r < kRows; ++r) {
      sums[r][0] = x[r][j];
      sums[r][1] = x[r][j + 1];
    }
    for (Index k = 0; k < j; ++k) {
      GRAMIAN_UNROLL
      for (Index r = 0; r < kRows; ++r) {
        sums[r][0] = pnmadd(x[r][k], upper[k], sums[r][0]);
        sums[r][1] = pnmadd(x[r][k], lower[k], sums[r][1]);
      }
    }
    GRAMIAN_UNROLL
    for (Index r = 0; r < kRows; ++r) {
      const Batch first = pmul(sums[r][0], reciprocals_[j]);
      x[r][j + 1] = pmul(pnmadd(first, lower[j], sums[r][1]), reciprocals_[j + 1]);
      x[r][j] = first;
    }
  }
}

// Finishes the triangle where the rows from `top` on meet the diagonal.
GRAMIAN_HOT_LOOP void BatchCholesky::factorise_corner(Batch* const* rows, Index top) {
  Batch corner[kRows][kRows];  // as above
  const auto for_each_entry = [](Index first, auto visit) {
    GRAMIAN_UNROLL
    for (Index r = 0; r < kRows; ++r) {
      GRAMIAN_UNROLL
      for (Index c = 0; c < kRows; ++c) {
        if (first <= c && c <= r) {
          visit(r, c);
        }
      }
    }
  };
  for_each_entry(0, [&](Index r, Index c) { corner[r][c] = rows[r][top + c]; });
  for (Index k = 0; k < top; ++k) {
    for_each_entry(
        0, [&](Index r, Index c) { corner[r][c] = pnmadd(rows[r][k], rows[c][k], corner[r][c]); });
  }
  GRAMIAN_UNROLL
  for (Index k = 0; k < kRows; ++k) {
    const Batch reciprocal = reciprocals_[top + k] = pdiv(broadcast(1.0), psqrt(corner[k][k]));
    GRAMIAN_UNROLL
    for (Index r = k + 1; r < kRows; ++r) {
      corner[r][k] = pmul(corner[r][k], reciprocal);
    }
    for_each_entry(k + 1, [&](Index r, Index c) {
      corner[r][c] = pnmadd(corner[r][k], corner[c][k], corner[r][c]);
    });
  }
  for_each_entry(0, [&](Index r, Index c) { rows[r][top + c] = corner[r][c]; });
}

}  // namespace gramian
