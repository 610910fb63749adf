#include "points/features.hpp"

#include <array>
#include <stdexcept>
#include <type_traits>

namespace gramian {
namespace {

template <class T>
double sum_of_squares(std::span<const T> values) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                               [](double x) { return x * x; });
}

// The centre with these features at 0.
Centre without(Centre centre, std::span<const std::int32_t> features) {
  for (std::size_t i = 0; i < centre.values.size(); ++i) {
    const auto feature = centre.is_dense() ? static_cast<std::int32_t>(i) : centre.features[i];
    centre.values[i] = std::ranges::binary_search(features, feature) ? 0 : centre.values[i];
  }
  return centre;
}

// A ratio of numbers that have left float64's range would be wrong, and might not show it.
template <class T>
void require_length_for_tanimoto(double squared_norm, std::span<const T> values) {
  if ((squared_norm < 1e-290 || squared_norm > 1e290) &&
      std::ranges::any_of(values, [](T x) { return x != 0; })) {
    throw std::range_error(
        "A point is too large or too small for the Tanimoto kernel: its length must be 0, or "
        "between 1e-145 and 1e145. Multiply all points by one factor, which changes no value.");
  }
}

}  // namespace

// x ↦ (x - centre) · scale
template <class T>
struct Features<T>::Transform {
  const Layout& layout;
  Centre centre;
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
      dense_dimension_(encoding.layout.sparse ? std::ssize(encoding.layout.dense_features)
                                              : dimension_),
      formula_(encoding.layout.formula),
      sparse_(encoding.layout.sparse),
      dense_values_(points.size() * dense_dimension_),
      sparse_pieces_(sparse_ ? ceil_div(points.size(), kPointsPerTask) : 0),
      sparse_rows_(sparse_ ? points.size() : 0),
      offsets_(points.size()),
      squared_norms_(formula_ == Formula::kTanimoto ? points.size() : 0) {
  static constexpr std::array kUnscaled{1.0};
  constexpr bool kCentresDifferences = std::is_same_v<T, float>;  // in float64 it could only round
  Transform transform{encoding.layout, encoding.centre, encoding.scale, encoding.vocabulary};
  if (takes_differences(formula_)) {
    for (Index k = 0; k < (sparse_ ? std::ssize(encoding.scale) : dimension_); ++k) {
      difference_weights_.push_back(transform.scaled(k, 1));
    }
    transform.scale = kUnscaled;
    transform.centre = kCentresDifferences ? encoding.centre : Centre();
  } else if (formula_ == Formula::kMixedSquare) {
    const std::vector<std::int32_t>& large = encoding.layout.dense_features;
    for (const std::int32_t k : large) {
      difference_weights_.push_back(transform.scaled(k, 1));
    }
    transform.centre = kCentresDifferences ? encoding.centre : without(encoding.centre, large);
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
    points.for_each_offset(i, transform.centre, scratch, [row, &transform](Index k, double offset) {
      row[k] = transform.scaled(k, offset);
    });
    set_norm(i);
  }
}

template <class T>
void Features<T>::encode_sparse(const Points& points, const Transform& transform, Range piece) {
  SparsePiece& stored = sparse_pieces_[piece.begin / kPointsPerTask];
  std::vector<double> scratch;
  Index count = 0;  // push_back would cost a call for each nonzero
  const auto resize = [&](Index size) {
    stored.features.resize(size);
    stored.values.resize(size);
  };
  for (Index i = piece.begin; i < piece.end; ++i) {
    const Index start = count;
    T* dense = dense_values_.data() + i * dense_dimension_;
    std::fill_n(dense, dense_dimension_, T{0});
    transform.layout.for_each_nonzero(
        points, i, transform.centre, scratch,
        [&](Index place, double offset) {
          dense[place] = formula_ == Formula::kMixedSquare
                             ? static_cast<T>(offset)
                             : transform.scaled(transform.layout.dense_features[place], offset);
        },
        [&](Index k, double offset) {
          if (count == std::ssize(stored.values)) {
            resize(2 * count + piece.size());
          }
          stored.features[count] = transform.number(k);
          stored.values[count++] = transform.scaled(k, offset);
        });
    sparse_rows_[i].size = count - start;
  }
  resize(count);
  stored.features.shrink_to_fit();
  stored.values.shrink_to_fit();
  Index start = 0;
  for (Index i = piece.begin; i < piece.end; ++i) {
    SparseRow<T>& row = sparse_rows_[i];
    row.features = stored.features.data() + start;
    row.values = stored.values.data() + start;
    set_norm(i);
    start += row.size;
  }
}

// The norm is that of the rounded features, so that their rounding cancels in the expansion.
template <class T>
void Features<T>::set_norm(Index i) {
  const std::span<const T> dense(dense_row(i), dense_dimension_);
  const auto sparse =
      sparse_ ? std::span(sparse_rows_[i].values, sparse_rows_[i].size) : std::span<const T>();
  if (formula_ == Formula::kExpandedSquare) {
    offsets_[i] = static_cast<T>(sum_of_squares(dense) + sum_of_squares(sparse));
  } else if (formula_ == Formula::kMixedSquare) {
    offsets_[i] = static_cast<T>(sum_of_squares(sparse));
  } else if (formula_ == Formula::kTanimoto) {
    const std::span<const T> values = sparse_ ? sparse : dense;
    const double squared_norm = sum_of_squares(values);
    require_length_for_tanimoto(squared_norm, values);
    squared_norms_[i] = static_cast<T>(squared_norm);
  }
}

template class Features<float>;
template class Features<double>;

}  // namespace gramian
