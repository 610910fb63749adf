// Steps of the micro-kernel on small integers, several to a 32-bit word. Their sums are exact.
#pragma once

#include <cstdint>

#include "linalg/simd.hpp"

namespace gramian {

using Word = std::int32_t;

// t + x·y, where each word holds two numbers from 0 to 2¹⁵ - 1.
struct AddShortProducts {
  Packet<Word> operator()(Packet<Word> t, Packet<Word> x, Packet<Word> y, Index /*k*/) const {
#ifdef EIGEN_VECTORIZE_AVX512
    return _mm512_add_epi32(t, _mm512_madd_epi16(x, y));
#elif defined(EIGEN_VECTORIZE_AVX2)
    return _mm256_add_epi32(t, _mm256_madd_epi16(x, y));
#elif defined(EIGEN_VECTORIZE_SSE2)
    return _mm_add_epi32(t, _mm_madd_epi16(x, y));
#else
    const auto low = [](Packet<Word> word) { return pand(word, broadcast(Word{0xFFFF})); };
    const auto high = [](Packet<Word> word) { return plogical_shift_right<16>(word); };
    return pmadd(low(x), low(y), pmadd(high(x), high(y), t));
#endif
  }
};

// Whether that takes one multiplication for both numbers.
#ifdef EIGEN_VECTORIZE_SSE2
inline constexpr bool kHasShortProducts = true;
#else
inline constexpr bool kHasShortProducts = false;
#endif

// t + x·y, where each word holds four bytes, unsigned in x and signed in y. This is AVX-512 VNNI,
// which some processors with AVX-512 lack. So the compiler is not told of it, and can't use it
// anywhere else, and `has_byte_products` must be asked first.
#if defined(EIGEN_VECTORIZE_AVX512) && defined(__GNUC__)
#define GRAMIAN_BYTE_PRODUCTS
struct AddByteProducts {
  Packet<Word> operator()(Packet<Word> t, Packet<Word> x, Packet<Word> y, Index /*k*/) const {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(t) : "v"(x), "v"(y));
    return t;
  }
};

inline bool has_byte_products() { return __builtin_cpu_supports("avx512vnni"); }
#else
inline bool has_byte_products() { return false; }
#endif

}  // namespace gramian
