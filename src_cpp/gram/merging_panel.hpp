// A panel of sparse columns for the formulas that take differences, which need the union of two
// points' features. Each pair is merged in turn, as libsvm does.
#pragma once

#include <array>
#include <cmath>

#include "linalg/simd.hpp"
#include "linalg/weighted_rows.hpp"
#include "points/features.hpp"

namespace gramian {

template <class T>
class MergingPanel {
 public:
  MergingPanel(const Features<T>& features, Indices columns) {
    for (const Index column : columns) {
      columns_.push_back(features.sparse_row(column));
    }
  }

  // As DensePanel::sweep.
  template <class Keep, class Done>
  void sweep(const Features<T>& features, Indices rows, Keep keep, Done done) const {
    std::array<T, kPanel> metrics{};
    for (Index r = 0; r < std::ssize(rows); ++r) {
      for (Index c = 0; c < std::ssize(columns_); ++c) {
        metrics[c] = distance(features, features.sparse_row(rows[r]), columns_[c]);
      }
      for (Index c = 0; c < kPanel; c += kLanes<T>) {
        keep(r, 0, c, load(&metrics[c]));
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

  std::vector<SparseRow<T>> columns_;
};

}  // namespace gramian
