#include "points/features.hpp"

#include <array>
#include <stdexcept>
#include <type_traits>

namespace gramian {
namespace {

template <class T>
double sum_of_squares(const T* values, Index count) {
  return std::transform_reduce(values, values + count, 0.0, std::plus(),
                               [](double x) { return x * x; });
}

}  // namespace

// x ↦ (x - centre) · scale
template <class T>
struct Features<T>::Transform {
  std::span<const double> centre;
  std::span<const double> scale;
  const std::optional<std::vector<std::int32_t>>& vocabulary;

  // Features outside the vocabulary count in a norm alone, so they can share one spare number.
  std::int32_t number(Index k) const {
    if (!vocabulary) {
      return static_cast<std::int32_t>(k);
    }
    const auto found = std::ranges::lower_bound(*vocabulary, k);
    const bool is_known = found != vocabulary->end() && *found == k;
    return static_cast<std::int32_t>((is_known ? found : vocabulary->end()) - vocabulary->begin());
  }

  T scaled(Index k, double offset) const {
    return static_cast<T>(offset * (scale.size() == 1 ? scale[0] : scale[k]));
  }
};

template <class T>
Features<T>::Features(const Points& points, const Encoding& encoding, ThreadPool& pool)
    : dimension_(encoding.vocabulary ? std::ssize(*encoding.vocabulary) + 1 : points.dimension()),
      formula_(encoding.formula),
      sparse_(encoding.sparse),
      offsets_(points.size()),
      squared_norms_(formula_ == Formula::kTanimoto ? points.size() : 0) {
  static constexpr std::array kUnscaled{1.0};
  Transform transform{encoding.centre, encoding.scale, encoding.vocabulary};
  if (takes_differences(encoding.formula)) {
    for (Index k = 0; k < (sparse_ ? std::ssize(encoding.scale) : dimension_); ++k) {
      difference_weights_.push_back(transform.scaled(k, 1));
    }
    transform.scale = kUnscaled;
    if (std::is_same_v<T, double>) {  // centring could only round them
      transform.centre = {};
    }
  }
  if (sparse_) {
    sparse_pieces_.resize(ceil_div(points.size(), kPointsPerTask));
    sparse_rows_.resize(points.size());
  } else {
    dense_values_ = Buffer<T>(points.size() * dimension_);
  }
  pool.for_each_piece(points.size(), kPointsPerTask, operations_to_read(points), [&](Range piece) {
    sparse_ ? encode_sparse(points, transform, piece) : encode_dense(points, transform, piece);
  });
}

template <class T>
void Features<T>::encode_dense(const Points& points, const Transform& transform, Range piece) {
  std::vector<double> scratch;
  for (Index i = piece.begin; i < piece.end; ++i) {
    T* row = dense_values_.data() + i * dimension_;
    std::fill_n(row, dimension_, T{0});
    points.for_each_offset(i, transform.centre, scratch, [row, transform](Index k, double offset) {
      row[k] = transform.scaled(k, offset);
    });
    set_norm(i, row, dimension_);
  }
}

template <class T>
void Features<T>::encode_sparse(const Points& points, const Transform& transform, Range piece) {
  SparsePiece& stored = sparse_pieces_[piece.begin / kPointsPerTask];
  std::vector<double> scratch;
  for (Index i = piece.begin; i < piece.end; ++i) {
    const Index start = std::ssize(stored.values);
    points.for_each_offset(i, transform.centre, scratch, [&](Index k, double offset) {
      if (offset != 0) {
        stored.features.push_back(transform.number(k));
        stored.values.push_back(transform.scaled(k, offset));
      }
    });
    sparse_rows_[i].size = std::ssize(stored.values) - start;
  }
  stored.features.shrink_to_fit();
  stored.values.shrink_to_fit();
  Index start = 0;
  for (Index i = piece.begin; i < piece.end; ++i) {
    SparseRow<T>& row = sparse_rows_[i];
    row.features = stored.features.data() + start;
    row.values = stored.values.data() + start;
    set_norm(i, row.values, row.size);
    start += row.size;
  }
}

// The norm is that of the rounded features, so that their rounding cancels in the expansion.
template <class T>
void Features<T>::set_norm(Index i, const T* values, Index count) {
  if (formula_ == Formula::kExpandedSquare) {
    offsets_[i] = static_cast<T>(sum_of_squares(values, count));
  } else if (formula_ == Formula::kTanimoto) {
    const double norm = sum_of_squares(values, count);
    // A ratio of numbers that have left float64's range would be wrong, and might not show it.
    if ((norm < 1e-290 || norm > 1e290) &&
        std::any_of(values, values + count, [](T x) { return x != 0; })) {
      throw std::range_error(
          "A point is too large or too small for the Tanimoto kernel: its length must be 0, or "
          "between 1e-145 and 1e145. Multiply all points by one factor, which changes no value.");
    }
    squared_norms_[i] = static_cast<T>(norm);
  }
}

template class Features<float>;
template class Features<double>;

}  // namespace gramian
