#include "linalg/weighted_rows.hpp"

#include <array>

#include "linalg/simd.hpp"

namespace gramian {

template <class T>
void add_weighted_rows(std::span<const T* const> rows, std::span<const T> weights, Index first,
                       std::span<double> sums) {
  // Few enough streams for the prefetcher to follow, when the rows come from main memory.
  constexpr Index kStreams = 12;
  constexpr Index kPackets = 4;
  constexpr Index kWidth = kPackets * kLanes<T>;
  const Index count = std::ssize(sums);
  for (Index top = 0; top < std::ssize(rows); top += kStreams) {
    const Index bottom = std::min(top + kStreams, std::ssize(rows));
    for (Index c = 0; c < count; c += kWidth) {
      Packet<T> partial[kPackets] = {};  // std::array drops vector attributes
      for (Index r = top; r < bottom; ++r) {
        const Packet<T> weight = broadcast(weights[r]);
        GRAMIAN_UNROLL
        for (Index p = 0; p < kPackets; ++p) {
          partial[p] = pmadd(weight, load(rows[r] + first + c + p * kLanes<T>), partial[p]);
        }
      }
      std::array<T, kWidth> lanes;
      GRAMIAN_UNROLL
      for (Index p = 0; p < kPackets; ++p) {
        store(lanes.data() + p * kLanes<T>, partial[p]);
      }
      for (Index lane = 0; lane < std::min(kWidth, count - c); ++lane) {
        sums[c + lane] += lanes[lane];
      }
    }
  }
}

template void add_weighted_rows(std::span<const float* const>, std::span<const float>, Index,
                                std::span<double>);
template void add_weighted_rows(std::span<const double* const>, std::span<const double>, Index,
                                std::span<double>);

}  // namespace gramian
