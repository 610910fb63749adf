// The Cholesky factors of several small matrices at once, one in each SIMD lane.
//
// Every entry is a packet, so the arithmetic is the scalar algorithm's, with no shuffle and no
// remainder. Rows are taken four at a time against two columns, which keeps eight sums in flight.
#pragma once

#include <span>

#include "linalg/simd.hpp"
#include "runtime/buffer.hpp"
#include "runtime/thread_pool.hpp"

namespace gramian {

// One number for each matrix of a batch.
using Batch = Packet<double>;
inline constexpr Index kBatchSize = kLanes<double>;

inline std::span<double> lanes_of(Batch* values, Index count = 1) {
  return {reinterpret_cast<double*>(values), static_cast<std::size_t>(count * kBatchSize)};
}

// A lower triangle is kept row by row. This is where a row starts, and the size of so many rows.
constexpr Index triangle(Index row) { return row * (row + 1) / 2; }

class BatchCholesky {
 public:
  static constexpr Index kRows = 4;

  // `size` must be a multiple of kRows.
  explicit BatchCholesky(Index size);

  // Of the lower triangle of A, and after `factorise`, of L without its diagonal.
  Batch* row(Index i) { return entries_.data() + triangle(i); }
  const Batch* row(Index i) const { return entries_.data() + triangle(i); }

  // A lane with a pivot that is not positive is meaningless from that row on.
  void factorise(ThreadPool& pool);
  Batch pivot(Index i) const { return row(i)[i]; }             // L(i, i)²
  Batch reciprocal(Index i) const { return reciprocals_[i]; }  // 1 / L(i, i)

  // Replaces consecutive vectors x by L⁻¹x. Their count must be a multiple of kRows.
  void solve_lower(Batch* vectors, Index count) const;

  // Replaces x by L⁻ᵀx, for the leading square of L of this size.
  void solve_upper(Batch* vector, Index size) const;

 private:
  void substitute(Batch* const* rows, Index end) const;
  void factorise_corner(Batch* const* rows, Index top);

  Index size_;
  Buffer<Batch> entries_;
  Buffer<Batch> reciprocals_;
};

}  // namespace gramian
