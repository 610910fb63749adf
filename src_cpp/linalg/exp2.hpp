// 2^-x on a packet, for x ≥ 0 (or slightly below, from rounding).
//
// With n the integer nearest x and f = x - n, 2^-x = 2^-n · 2^-f. A minimax polynomial gives 2^-f
// on [-½, ½] to a relative 9.2e-8 in float32 and 2.2e-16 in float64, and is exactly 1 at 0. Then n
// is taken off the exponent's bits. Past the cut-off, and for NaN, the result is 0, so that no slow
// denormal arises, even after multiplying by a small weight.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "linalg/simd.hpp"

namespace gramian {

template <class T>
struct Exp2Constants;

template <>
struct Exp2Constants<float> {
  static constexpr float kCutoff = 64;
  static constexpr std::array kPolynomial{-0.0013264720772020004F, 0.009671524081039303F,
                                          -0.05550733868272283F,   0.24022241902423194F,
                                          -0.6931469774643854F,    1.0F};
};

template <>
struct Exp2Constants<double> {
  static constexpr double kCutoff = 960;
  static constexpr std::array kPolynomial{7.038185495670189e-09,
                                          -1.020832643127384e-07,
                                          1.3215653588706127e-06,
                                          -1.5252659410120907e-05,
                                          0.0001540352999418934,
                                          -0.001333355822583,
                                          0.009618129107983252,
                                          -0.05550410866448163,
                                          0.240226506959091,
                                          -0.6931471805599492,
                                          1.0};
};

// Horner's rule, from the highest coefficient. A long one is split in two, to halve its latency.
template <class T, std::size_t Terms>
Packet<T> polynomial(const std::array<T, Terms>& coefficients, const Packet<T>& x) {
  const auto horner = [&](std::size_t first, std::size_t stride, const Packet<T>& power) {
    Packet<T> sum = broadcast(coefficients[first]);
    GRAMIAN_UNROLL
    for (std::size_t i = first + stride; i < Terms; i += stride) {
      sum = pmadd(sum, power, broadcast(coefficients[i]));
    }
    return sum;
  };
  if constexpr (Terms < 8) {
    return horner(0, 1, x);
  } else {
    const Packet<T> square = pmul(x, x);
    return pmadd(horner(Terms % 2, 2, square), x, horner(1 - Terms % 2, 2, square));
  }
}

#ifdef EIGEN_VECTORIZE_AVX512
// AVX-512 has one instruction for the fraction, and one for the scaling and the cut-off.
template <class T>
Packet<T> exp2_of_minus(const Packet<T>& x) {
  constexpr int kNearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
  constexpr auto& kPolynomial = Exp2Constants<T>::kPolynomial;
  const Packet<T> cutoff = broadcast(Exp2Constants<T>::kCutoff);
  if constexpr (std::is_same_v<T, float>) {
    const Packet<T> fraction = _mm512_reduce_ps(x, kNearest);
    return _mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(x, cutoff, _CMP_LT_OQ),
                                  polynomial<T>(kPolynomial, fraction), psub(fraction, x));
  } else {
    const Packet<T> fraction = _mm512_reduce_pd(x, kNearest);
    return _mm512_maskz_scalef_pd(_mm512_cmp_pd_mask(x, cutoff, _CMP_LT_OQ),
                                  polynomial<T>(kPolynomial, fraction), psub(fraction, x));
  }
}
#else
template <class T>
Packet<T> exp2_of_minus(const Packet<T>& x) {
  using Eigen::internal::preinterpret;
  using Bits = Packet<std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t> >;
  constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
  constexpr auto& kPolynomial = Exp2Constants<T>::kPolynomial;

  // Adding 1.5 · 2^mantissa bits rounds x, and leaves n in the sum's lowest bits.
  const Packet<T> rounder = broadcast(static_cast<T>(std::uint64_t{3} << (kMantissaBits - 1)));
  const Packet<T> shifted = padd(x, rounder);
  const Packet<T> fraction = psub(x, psub(shifted, rounder));

  const Packet<T> power = polynomial<T>(kPolynomial, fraction);
  const Bits n = Eigen::internal::plogical_shift_left<kMantissaBits>(preinterpret<Bits>(shifted));
  const auto scaled = preinterpret<Packet<T> >(psub(preinterpret<Bits>(power), n));
  return pand(scaled, pcmp_lt(x, broadcast(Exp2Constants<T>::kCutoff)));
}
#endif

}  // namespace gramian
