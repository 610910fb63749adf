// Views of the caller's points, as they were passed. The arrays must outlive the views.
#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "runtime/index.hpp"

namespace gramian {

// Strides count elements, and may be zero or negative.
struct MatrixView {
  std::variant<const float*, const double*> data;
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;
};

// Each row's features strictly increase.
struct CsrView {
  std::span<const double> values;
  std::span<const std::int32_t> features;
  std::span<const std::int64_t> row_starts;
  Index columns;

  Range row(Index i) const { return {row_starts[i], row_starts[i + 1]}; }
};

// A point from which others are measured. It has a value for every feature, or else only for those
// that it lists, in order. With none, it is the origin.
struct Centre {
  std::vector<double> values;
  std::vector<std::int32_t> features;

  bool is_dense() const { return values.size() > features.size(); }
};

class Points {
 public:
  explicit Points(MatrixView matrix);
  // Throws std::invalid_argument if the arrays don't describe a matrix.
  explicit Points(CsrView matrix);

  Index size() const { return size_; }
  Index dimension() const { return dimension_; }
  double stored_values() const;

  // Null for dense points.
  const CsrView* csr() const { return std::get_if<CsrView>(&view_); }

  // All features of point i. The result may lie in `scratch`.
  std::span<const double> dense_row(Index i, std::vector<double>& scratch) const;

  // Calls visit(k, x_k - centre_k) for the features of point i, in order. If both are sparse, the
  // features that neither stores are left out.
  template <class Visit>
  void for_each_offset(Index i, const Centre& centre, std::vector<double>& scratch,
                       Visit visit) const {
    if (centre.is_dense()) {
      const auto row = dense_row(i, scratch);
      const double* values = centre.values.data();
      for (Index k = 0; k < std::ssize(row); ++k) {
        visit(k, row[k] - values[k]);
      }
      return;
    }
    std::size_t next = 0;  // among the centre's features
    const auto visit_centre_before = [&](Index k) {
      for (; next < centre.features.size() && centre.features[next] < k; ++next) {
        visit(centre.features[next], -centre.values[next]);
      }
    };
    for_each_stored(i, scratch, [&](Index k, double value) {
      visit_centre_before(k);
      const bool is_listed = next < centre.features.size() && centre.features[next] == k;
      visit(k, is_listed ? value - centre.values[next++] : value);
    });
    visit_centre_before(dimension_);
  }

 private:
  template <class Visit>
  void for_each_stored(Index i, std::vector<double>& scratch, Visit visit) const {
    if (const CsrView* matrix = csr()) {
      const Range row = matrix->row(i);
      for (Index entry = row.begin; entry < row.end; ++entry) {
        visit(matrix->features[entry], matrix->values[entry]);
      }
      return;
    }
    const auto row = dense_row(i, scratch);
    for (Index k = 0; k < std::ssize(row); ++k) {
      visit(k, row[k]);
    }
  }

  std::variant<MatrixView, CsrView> view_;
  Index size_;
  Index dimension_;
};

}  // namespace gramian
