// The one interface through which solvers and predictors see a kernel: a matrix K(i, j) whose
// entries are computed on demand, a block of columns at a time.
//
// Packing columns is the costly step and rows are free to choose, so a caller packs a block once
// and runs many rows past it. Grams and their blocks are immutable, and safe to share by threads.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

#include "gram/primal.hpp"
#include "linalg/weighted_rows.hpp"
#include "runtime/thread_pool.hpp"
#include "spatial/spatial_index.hpp"

namespace gramian {

// Some columns j_0, j_1, ... of a Gram, packed to give entries of type T. The Gram must outlive it.
template <class T>
class Block {
 public:
  explicit Block(Index width) : width_(width) {}
  virtual ~Block() = default;
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  Index width() const { return width_; }

  // out[r][first + c] = K(rows[r], j_c). It may overwrite what follows, up to a whole panel.
  virtual void fill(Indices rows, std::span<T* const> out, Index first) const = 0;

  // sums[c] += Σ_r weights[r] · K(rows[r], j_c)
  virtual void accumulate(Indices rows, std::span<const T> weights, std::span<double> sums) const;

 private:
  Index width_;
};

// Room for `height` rows of a block, in the form that `fill` takes.
template <class T>
class Tile {
 public:
  Tile(Index height, Index width) : values_(height * stride(width)), rows_(height) {
    for (Index r = 0; r < height; ++r) {
      rows_[r] = values_.data() + r * stride(width);
    }
  }

  std::span<T* const> rows() const { return rows_; }
  T* operator[](Index r) const { return rows_[r]; }

  // An odd number of cache lines, so that a column of the tile is spread over the cache's sets.
  static Index stride(Index width) { return round_up(width, kPanel) + 64 / Index{sizeof(T)}; }

 private:
  Buffer<T> values_;
  std::vector<T*> rows_;
};

// Bounds that hold all down one column. An infinite error means that float32 is not on offer.
struct ColumnBounds {
  double magnitude = std::numeric_limits<double>::infinity();
  double float32_error = std::numeric_limits<double>::infinity();
};

struct Costs {
  double per_entry = 1;        // in multiply-adds
  Index block_width = kPanel;  // the most columns in a block; a multiple of kPanel
  bool calling_thread_only = false;
};

class Gram {
 public:
  Gram(Index rows, Index columns, Costs costs) : rows_(rows), columns_(columns), costs_(costs) {}
  virtual ~Gram() = default;
  Gram(const Gram&) = delete;
  Gram& operator=(const Gram&) = delete;

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  const Costs& costs() const { return costs_; }

  // The size of a job on this many entries, as ThreadPool::for_each takes it.
  double operations(double entries) const {
    return costs_.calling_thread_only ? 0 : entries * costs_.per_entry;
  }

  // Packing in float32 needs finite bounds, and an earlier call of `prepare_float32`.
  template <class T>
  std::unique_ptr<Block<T>> pack(Indices columns) const {
    if constexpr (std::is_same_v<T, float>) {
      return pack_float32(columns);
    } else {
      return pack_float64(columns);
    }
  }

  // K(i, i), where that is known to be the same for every i.
  virtual std::optional<double> constant_diagonal() const { return std::nullopt; }

  // The factor by which cancellation magnifies the rounding of this column's float64 entries.
  virtual double cancellation(Index /*column*/) const { return 1; }

  virtual ColumnBounds bounds(Index /*column*/) const { return {}; }
  virtual void prepare_float32(ThreadPool& /*pool*/) const {}

  // Only the linear kernel has one. It must not outlive the Gram.
  virtual std::optional<PrimalForm> primal() const { return std::nullopt; }

  // The same for the polynomial kernel, of points with themselves.
  virtual std::optional<PolynomialForm> polynomial() const { return std::nullopt; }

  // For a Gram of points with themselves: the first point that each is known to be a copy of.
  virtual std::vector<Index> originals(ThreadPool& /*pool*/) const {
    return indices_of({0, rows_});
  }

  // Where the points lie, for a Gram of points with themselves whose kernel decays with distance.
  virtual std::unique_ptr<SpatialIndex> spatial_index(ThreadPool& /*pool*/) const {
    return nullptr;
  }

 private:
  virtual std::unique_ptr<Block<double>> pack_float64(Indices columns) const = 0;
  virtual std::unique_ptr<Block<float>> pack_float32(Indices columns) const;

  Index rows_;
  Index columns_;
  Costs costs_;
};

using GramPtr = std::shared_ptr<const Gram>;

// Throws std::range_error, naming overflow, unless every value is finite.
void require_finite(std::span<const double> values);

}  // namespace gramian
