// Points as the micro-kernel reads them: centred, scaled, and stored by rows in one precision.
#pragma once

#include <cstdint>
#include <vector>

#include "linalg/sparse_row.hpp"
#include "points/encoding.hpp"
#include "runtime/buffer.hpp"

namespace gramian {

template <class T>
class Features {
 public:
  Features(const Points& points, const Encoding& encoding, ThreadPool& pool);

  Index dimension() const { return dimension_; }
  Formula formula() const { return formula_; }
  bool is_sparse() const { return sparse_; }

  const T* dense_row(Index i) const { return dense_values_.data() + i * dimension_; }
  SparseRow<T> sparse_row(Index i) const { return sparse_rows_[i]; }

  // A point's share in where a tile starts: its squared norm in the expansion, and otherwise 0.
  T offset(Index i) const { return offsets_[i]; }

  // For Tanimoto's formula alone.
  T squared_norm(Index i) const { return squared_norms_[i]; }

  // The factor that a column's features take when packed.
  T column_factor() const { return formula_ == Formula::kExpandedSquare ? -2 : 1; }

  // The scales, for the formulas that take differences, whose features are left unscaled. There is
  // one per feature, except that sparse points may have one for all.
  std::span<const T> difference_weights() const { return difference_weights_; }

 private:
  struct SparsePiece {
    std::vector<std::int32_t> features;
    std::vector<T> values;
  };
  struct Transform;

  void encode_dense(const Points& points, const Transform& transform, Range piece);
  void encode_sparse(const Points& points, const Transform& transform, Range piece);
  void set_norm(Index i, const T* values, Index count);

  Index dimension_;
  Formula formula_;
  bool sparse_;
  Buffer<T> dense_values_;
  std::vector<SparsePiece> sparse_pieces_;
  std::vector<SparseRow<T>> sparse_rows_;
  std::vector<T> offsets_;
  std::vector<T> squared_norms_;
  std::vector<T> difference_weights_;
};

}  // namespace gramian
