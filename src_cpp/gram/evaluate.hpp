// Whole jobs on a Gram matrix, threaded, which pack each group of columns once and then drop it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "gram/expansion.hpp"
#include "gram/gram.hpp"
#include "runtime/tuning.hpp"
#include "spatial/cutoff.hpp"

namespace gramian {

// Leaves out tiles that together change no sum by more than `tolerance`.
struct Skipping {
  const SpatialIndex* spatial_index = nullptr;
  double tolerance = 0;

  // What is left out of entries whose weights are not yet known, but are taken to be typical.
  double negligible() const { return tolerance / tuning::kTypicalWeight; }

  // Nothing without a spatial index.
  template <class T>
  std::optional<Cutoff> cutoff_of(const Expansion<T>& function, ThreadPool& pool) const {
    if (spatial_index == nullptr) {
      return std::nullopt;
    }
    return Cutoff(*spatial_index, function.rows, tolerance / function.total_weight(), pool);
  }
};

// Takes some rows, and their entries in all of the columns.
using TileUser = std::function<void(Range rows, std::span<double* const> tile)>;

// Passes tiles that cover these rows and columns to `use`, in order, on the calling thread.
void for_each_tile(const Gram& gram, Range rows, Range columns, ThreadPool& pool,
                   const TileUser& use);

// sums[c] += function(columns[c]). Returns the number of entries computed.
template <class T>
Index add_values(const Gram& gram, const Expansion<T>& function, Indices columns, Skipping skipping,
                 std::span<double> sums, ThreadPool& pool);

// The whole matrix, by rows.
void fill_matrix(const Gram& gram, std::span<double> out, ThreadPool& pool);

// Of a square matrix.
std::vector<double> diagonal_of(const Gram& gram, ThreadPool& pool);

// out[j·m + f] = Σ_i weights[f·rows + i] · K(i, j), for each of m functions f.
void combine_rows(const Gram& gram, std::span<const double> weights, Index m, std::span<double> out,
                  ThreadPool& pool);

}  // namespace gramian
