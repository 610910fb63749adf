// Up to kBand consecutive rows of a float64 matrix, in the order that the micro-kernel reads.
//
// The rows are cut into strips of NR. A strip holds its columns one after another, so that any run
// of its columns is at once an operand of the micro-kernel and a place for its result.
#pragma once

#include "linalg/micro_kernel.hpp"
#include "runtime/buffer.hpp"

namespace gramian {

// A multiple of MR and of every NR, at which a square block fits the level-2 cache.
inline constexpr Index kBand = 192;
inline constexpr Index kStrip = kNR<double>;

class Band {
 public:
  // All zeros. Rows count from 0, and columns keep the numbers that they have in the matrix.
  Band(Index rows, Range columns)
      : rows_(rows),
        columns_(columns),
        values_(Buffer<double>::zeros(round_up(rows, kStrip) * columns.size())) {}

  Index rows() const { return rows_; }
  Range columns() const { return columns_; }
  Range strips() const { return {0, ceil_div(rows_, kStrip)}; }

  static constexpr Index offset(Index row, Index column, Range columns) {
    return (row / kStrip * columns.size() + column - columns.begin) * kStrip + row % kStrip;
  }

  double& at(Index row, Index column) { return values_[offset(row, column, columns_)]; }
  const double& at(Index row, Index column) const { return values_[offset(row, column, columns_)]; }

  // Strip s, from this column on.
  double* strip(Index s, Index column) { return &at(s * kStrip, column); }
  const double* strip(Index s, Index column) const { return &at(s * kStrip, column); }

  // The strip after s, if there is one.
  const double* next_strip(Index s, Index column) const {
    return s + 1 < strips().end ? strip(s + 1, column) : nullptr;
  }

 private:
  Index rows_;
  Range columns_;
  Buffer<double> values_;
};

}  // namespace gramian
