// Tanimoto's coefficient, x·y / (‖x‖² + ‖y‖² - x·y), which for bits is Jaccard's.
//
// The denominator is the size of the union. It is at least half of ‖x‖² + ‖y‖², and so at least
// |x·y|: it loses no digits, and is 0 only between two zero points, which count as equal.
#pragma once

#include "linalg/simd.hpp"

namespace gramian {

// `norms` is ‖x‖² + ‖y‖².
template <class T>
Packet<T> tanimoto(const Packet<T>& product, const Packet<T>& norms) {
  const Packet<T> are_zero = Eigen::internal::pcmp_eq(norms, broadcast(T{0}));
  return pselect(are_zero, broadcast(T{1}), pdiv(product, psub(norms, product)));
}

}  // namespace gramian
