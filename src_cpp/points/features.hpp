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

  // Sparse points have a dense row too if they are split, which only a squared distance may be.
  Index dense_dimension() const { return dense_dimension_; }
  const T* dense_row(Index i) const { return dense_values_.data() + i * dense_dimension_; }
  SparseRow<T> sparse_row(Index i) const { return sparse_rows_[i]; }

  // A point's share in where a tile starts: the squared norm of what is expanded, if anything.
  T offset(Index i) const { return offsets_[i]; }

  // For Tanimoto's formula alone.
  T squared_norm(Index i) const { return squared_norms_[i]; }

  // The factor that a column's sparse row takes when it is packed.
  T sparse_column_factor() const {
    return formula_ == Formula::kExpandedSquare || formula_ == Formula::kMixedSquare ? -2 : 1;
  }

  // The scales of the features whose differences are taken, which are left unscaled. There is one
  // for each, except that points with no dense row may have one for all.
  std::span<const T> difference_weights() const { return difference_weights_; }

 private:
  struct SparsePiece {
    std::vector<std::int32_t> features;
    std::vector<T> values;
  };
  struct Transform;

  void encode_dense(const Points& points, const Transform& transform, Range piece);
  void encode_sparse(const Points& points, const Transform& transform, Range piece);
  void set_norm(Index i);

  Index dimension_;
  Index dense_dimension_;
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
