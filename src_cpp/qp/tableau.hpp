// A symmetric matrix A that has been swept on some of its places (Goodnight 1979).
//
// With the swept, or basic, places B and the others N, the tableau is
//
//     T(B, B) = -A(B, B)⁻¹,    T(B, N) = A(B, B)⁻¹ A(B, N),    T(N, N) = A(N, N) - A(N, B) T(B, N).
//
// A pivot moves one place into B or out of it, which changes T by a matrix of rank one. Such
// changes are held back, and made many at a time by the micro-kernel. Only the lower triangle is
// kept: 4n² bytes, and n²/2 multiply-adds a pivot.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "linalg/band.hpp"
#include "runtime/thread_pool.hpp"

namespace gramian {

class Tableau {
 public:
  // What a tableau holds when no change is pending, as after `keep_basic`.
  struct Contents {
    std::vector<double> entries;
    std::vector<double> diagonal;
    std::vector<std::uint8_t> is_basic;
  };

  // Empty, with room for so many places.
  Tableau(Index capacity, ThreadPool& pool);

  Contents contents() const;
  void assign(const Contents& contents);  // which must fit

  Index size() const { return std::ssize(diagonal_); }
  bool is_basic(Index place) const { return is_basic_[place] != 0; }
  double diagonal(Index place) const { return diagonal_[place]; }

  // `column` needs room for whole panels, with finite numbers there.
  void read_column(Index place, std::span<double> column) const;

  // Takes that place's column, whose diagonal entry must not be 0.
  void pivot(Index place, std::span<const double> column);

  // Adds places to N. Each column holds A's entries at all places, old and new, with room for whole
  // panels, and is overwritten.
  void append(std::span<double* const> columns);

  // Drops the places of N from `first` on, and returns where each place that remains used to be.
  std::vector<Index> keep_basic(Index first);

  void clear();

 private:
  // Strip s holds kStrip rows, column after column, as far as the diagonal.
  static Index strip_start(Index s) { return kStrip * kStrip * s * (s + 1) / 2; }
  static Index offset(Index i, Index j);
  static Index pending_offset(Index place, Index number);

  template <class Visit>
  void for_each_in_column(Index place, Visit visit) const;
  void apply_pending();
  void add_products(std::span<const double* const> factors, Index depth, Range places,
                    std::span<double* const> sums) const;
  void copy_strip(Index s, Range places, Range columns, double* out) const;

  ThreadPool& pool_;
  Buffer<double> entries_;  // but for the diagonal, and less the pending changes
  std::vector<double> diagonal_;
  std::vector<std::uint8_t> is_basic_;

  // The change that is pending is Σ_k scale_k u_k u_kᵀ. The u_k are in strips too.
  Buffer<double> pending_;
  std::vector<double> scales_;
};

}  // namespace gramian
