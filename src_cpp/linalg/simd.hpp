// Eigen's packet layer, under short names: one SIMD register of the instruction set being built.
#pragma once

#include <Eigen/Core>

#include "runtime/index.hpp"

// A tile stays in registers only if its loops are unrolled, all that they call is inlined, and no
// caller's values compete for the registers.
#ifdef __GNUC__
#define GRAMIAN_UNROLL _Pragma("GCC unroll 16")
#define GRAMIAN_HOT_LOOP __attribute__((flatten, noinline))
#else
#define GRAMIAN_UNROLL
#define GRAMIAN_HOT_LOOP
#endif

namespace gramian {

template <class T>
using Packet = typename Eigen::internal::packet_traits<T>::type;

template <class T>
inline constexpr Index kLanes = Eigen::internal::packet_traits<T>::size;

using Eigen::internal::pabs;
using Eigen::internal::padd;
using Eigen::internal::pand;
using Eigen::internal::pcmp_lt;
using Eigen::internal::pdiv;
using Eigen::internal::plogical_shift_right;
using Eigen::internal::pmadd;
using Eigen::internal::pmax;
using Eigen::internal::pmin;
using Eigen::internal::pmul;
using Eigen::internal::pnmadd;
using Eigen::internal::predux;
using Eigen::internal::pselect;
using Eigen::internal::psqrt;
using Eigen::internal::psub;

template <class T>
Packet<T> load(const T* from) {
  return Eigen::internal::ploadu<Packet<T>>(from);
}

template <class T>
void store(T* to, const Packet<T>& values) {
  Eigen::internal::pstoreu(to, values);
}

template <class T>
Packet<T> broadcast(T value) {
  return Eigen::internal::pset1<Packet<T>>(value);
}

}  // namespace gramian
