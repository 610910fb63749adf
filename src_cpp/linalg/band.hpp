// Up to kBand consecutive rows of a float64 matrix, in the order that the micro-kernel reads.
//
// The rows are cut into strips of NR. A strip holds its columns one after another, so that any run
// of its columns is at once an operand of the micro-kernel and a place for its result.
#pragma once

#include <memory>
#include <vector>

#include "linalg/micro_kernel.hpp"
#include "runtime/buffer.hpp"

namespace gramian {

// A multiple of MR and of every NR, at which a square block fits the level-2 cache.
inline constexpr Index kBand = 192;
inline constexpr Index kStrip = kNR<double>;

class Band {
 public:
  // All zeros. Rows count from 0, and columns keep the numbers that they have in the matrix.
  Band(Index rows, Range columns) : Band(rows, columns, allocate(size_of(rows, columns))) {}

  // The same in given memory, which must hold size_of(rows, columns) numbers.
  Band(Index rows, Range columns, std::shared_ptr<double> memory)
      : rows_(rows), columns_(columns), values_(std::move(memory)) {
    std::fill_n(values_.get(), size_of(rows, columns), 0.0);
  }

  Band(Band&&) = default;
  Band& operator=(Band&&) = default;
  Band(const Band&) = delete;
  Band& operator=(const Band&) = delete;
  ~Band() = default;

  static Index size_of(Index rows, Range columns) {
    return round_up(rows, kStrip) * columns.size();
  }

  static std::shared_ptr<double> allocate(Index size) {
    return {static_cast<double*>(AlignedMemory::allocate(size * sizeof(double))), AlignedMemory()};
  }

  Index rows() const { return rows_; }
  Range columns() const { return columns_; }
  Range strips() const { return {0, ceil_div(rows_, kStrip)}; }

  static constexpr Index offset(Index row, Index column, Range columns) {
    return (row / kStrip * columns.size() + column - columns.begin) * kStrip + row % kStrip;
  }

  double& at(Index row, Index column) { return values_.get()[offset(row, column, columns_)]; }
  const double& at(Index row, Index column) const {
    return values_.get()[offset(row, column, columns_)];
  }

  // Strip s, from this column on.
  double* strip(Index s, Index column) { return &at(s * kStrip, column); }
  const double* strip(Index s, Index column) const { return &at(s * kStrip, column); }

  // The same, or null if the band has no such strip or column.
  const double* strip_if_any(Index s, Index column) const {
    return s < strips().end && column < columns_.end ? strip(s, column) : nullptr;
  }

 private:
  Index rows_;
  Range columns_;
  std::shared_ptr<double> values_;
};

// Memory for bands of these sizes in one piece, which is large enough for huge pages.
inline std::vector<std::shared_ptr<double>> allocate_together(Indices sizes) {
  const auto whole = Band::allocate(std::accumulate(sizes.begin(), sizes.end(), Index{0}));
  std::vector<std::shared_ptr<double>> pieces;
  for (double* next = whole.get(); const Index size : sizes) {
    pieces.emplace_back(whole, next);
    next += size;
  }
  return pieces;
}

}  // namespace gramian
