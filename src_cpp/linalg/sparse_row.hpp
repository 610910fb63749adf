#pragma once

#include <cstdint>

#include "runtime/index.hpp"

namespace gramian {

// The nonzero features of a point, in increasing order.
template <class T>
struct SparseRow {
  const std::int32_t* features;
  const T* values;
  Index size;

  // In two sums, so that an addition needn't wait for the last.
  double dot(const double* w) const {
    double even = size % 2 == 0 ? 0 : values[size - 1] * w[features[size - 1]];
    double odd = 0;
    for (Index i = 1; i < size; i += 2) {
      even += values[i - 1] * w[features[i - 1]];
      odd += values[i] * w[features[i]];
    }
    return even + odd;
  }

  // w += weight · x
  void add_to(double* w, double weight) const {
    for (Index i = 0; i < size; ++i) {
      w[features[i]] += weight * values[i];
    }
  }
};

}  // namespace gramian
