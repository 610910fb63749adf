// A panel of sparse columns for the formulas that take differences, which need the union of two
// points' features. Each pair is merged in turn, as libsvm does.
#pragma once

#include <cmath>

#include "gram/panel.hpp"
#include "points/features.hpp"

namespace gramian {

template <class T>
class MergingPanel {
 public:
  MergingPanel(const Features<T>& row_features, const Features<T>& column_features, Indices columns)
      : features_(row_features) {
    for (const Index column : columns) {
      columns_.push_back(column_features.sparse_row(column));
    }
  }

  template <class Done>
  void sweep(Indices rows, Metrics<T>& metrics, Done done) const {
    for (Index r = 0; r < std::ssize(rows); ++r) {
      std::fill_n(metrics[0], kPanel, T{0});
      for (Index c = 0; c < std::ssize(columns_); ++c) {
        metrics[0][c] = distance(features_, features_.sparse_row(rows[r]), columns_[c]);
      }
      done(Range{r, r + 1}, Range{0, kPanel});
    }
  }

 private:
  static T distance(const Features<T>& features, SparseRow<T> x, SparseRow<T> y) {
    const bool squared = features.formula() == Formula::kSquaredDifferences;
    const std::span<const T> weights = features.difference_weights();
    T sum = 0;
    for (Index i = 0, j = 0; i < x.size || j < y.size;) {
      const bool in_x = j == y.size || (i < x.size && x.features[i] <= y.features[j]);
      const bool in_y = i == x.size || (j < y.size && y.features[j] <= x.features[i]);
      const Index feature = in_x ? x.features[i] : y.features[j];
      const T weight = weights[weights.size() == 1 ? 0 : feature];
      const T difference = weight * ((in_x ? x.values[i++] : 0) - (in_y ? y.values[j++] : 0));
      sum += squared ? difference * difference : std::abs(difference);
    }
    return sum;
  }

  const Features<T>& features_;
  std::vector<SparseRow<T>> columns_;
};

}  // namespace gramian
