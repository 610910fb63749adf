#include "linalg/multipliers.hpp"

#include <array>

namespace gramian {

Multipliers::Multipliers() : values_(kBand * kStride) {}

void Multipliers::take(const Band& band, Range columns) {
  for (Index s = 0; s < band.strips().end; ++s) {
    take_strip(band, s, columns);
  }
}

void Multipliers::take_strip(const Band& band, Index s, Range columns) {
  const double* from = band.strip(s, columns.begin);
  double* to = &negated(s * kStrip, 0);
  constexpr Index kSide = kLanes<double>;
  Index k = 0;
  for (; k + kSide <= columns.size(); k += kSide) {
    GRAMIAN_UNROLL
    for (Index top = 0; top < kStrip; top += kSide) {
      Eigen::internal::PacketBlock<Packet<double>, kSide> square;
      GRAMIAN_UNROLL
      for (Index i = 0; i < kSide; ++i) {
        square.packet[i] = Eigen::internal::pnegate(load(from + (k + i) * kStrip + top));
      }
      Eigen::internal::ptranspose(square);
      GRAMIAN_UNROLL
      for (Index i = 0; i < kSide; ++i) {
        store(to + (top + i) * kStride + k, square.packet[i]);
      }
    }
  }
  for (; k < columns.size(); ++k) {
    for (Index r = 0; r < kStrip; ++r) {
      to[r * kStride + k] = -from[k * kStrip + r];
    }
  }
}

void Multipliers::take_transposed(const Band& band, Range columns) {
  for (Index s = 0; s < band.strips().end; ++s) {
    const double* from = band.strip(s, columns.begin);
    for (Index k = 0; k < columns.size(); ++k) {
      std::transform(from + k * kStrip, from + (k + 1) * kStrip, &negated(k, s * kStrip),
                     std::negate());
    }
  }
}

void Multipliers::subtract_product(Range rows, Range depth, const double* x, double* out,
                                   const double* next_x, const double* next_block) const {
  std::array<const double*, kBand> pointers;
  for (Index r = 0; r < rows.size(); ++r) {
    pointers[r] = values_.data() + (rows.begin + r) * kStride + depth.begin;
  }
  double* first = out + rows.begin * kStrip;
  const double* ahead = next_x != nullptr ? next_x : first;
  const double* further = next_block != nullptr ? next_block : first;
  // A tile starts from 0 and joins `out` at its end, so that it never waits for memory.
  dense_tiles<double>(
      std::span(pointers).first(rows.size()), x + depth.begin * kStrip, depth.size(), MultiplyAdd(),
      [first, ahead, further](Index r, Index c) {
        if (c == 0) {
          Eigen::internal::prefetch(further + r * kStrip);
        }
        Eigen::internal::prefetch((c == 0 ? first : ahead) + r * kStrip);
        return broadcast(0.0);
      },
      [first](Index r, Index c, Packet<double> sum) {
        store(first + r * kStrip + c, padd(load(first + r * kStrip + c), sum));
      });
}

void Multipliers::solve_lower(Index size, double* x) const {
  for (Index first = 0; first < size; first += kMR) {
    const Range rows = Range{0, size}.piece(first, kMR);
    subtract_product(rows, {0, first}, x, x);
    for (Index j = rows.begin; j < rows.end; ++j) {
      eliminate(j, {first, j}, x);
    }
  }
}

void Multipliers::solve_upper(Index size, double* x) const {
  for (Index end = size; end > 0; end -= kMR) {
    const Range rows{std::max<Index>(end - kMR, 0), end};
    subtract_product(rows, {end, size}, x, x);
    for (Index j = end - 1; j >= rows.begin; --j) {
      eliminate(j, {j + 1, end}, x);
    }
  }
}

// x(j) = (x(j) - Σ_known M(j, k) x(k)) / M(j, j)
void Multipliers::eliminate(Index j, Range known, double* x) const {
  const double* row = values_.data() + j * kStride;
  for (Index c = 0; c < kStrip; c += kLanes<double>) {
    Packet<double> sum = load(x + j * kStrip + c);
    for (Index k = known.begin; k < known.end; ++k) {
      sum = pmadd(broadcast(row[k]), load(x + k * kStrip + c), sum);
    }
    store(x + j * kStrip + c, pdiv(sum, broadcast(-row[j])));
  }
}

}  // namespace gramian
