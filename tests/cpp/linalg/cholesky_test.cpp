#include "linalg/cholesky.hpp"

#include "../check.hpp"
#include "linalg/band.hpp"

namespace gramian::test {

// With L(i, j) = 1 for j ≤ i, A(i, j) = min(i, j) + 1, and every step is exact.
void cholesky_finds_a_planted_factor() {
  const BandSource source = [](Band& band, Range rows, Index first) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index j = 0; j < band.columns().end; ++j) {
        band.at(i, j) = static_cast<double>(std::min(first + i, j) + 1);
      }
    }
  };
  ThreadPool pool(3);
  Progress progress;
  Cholesky factor;
  for (const Index n : {Index{1}, kStrip, kStrip + 1, kBand - 1, kBand, kBand + 1, 3 * kBand + 7}) {
    factor = Cholesky(n, source, factor, pool, progress);
    std::vector<double> lower(n * n);
    factor.copy_to(lower, pool);
    for (Index i = 0; i < n * n; ++i) {
      check(lower[i] == (i % n <= i / n ? 1 : 0), "the factor is the planted one");
    }
  }
}

void band_offsets_have_64_bits() {
  for (const Index n : {46341, 65537, 1 << 25}) {
    check(Band::offset(kBand - 1, n - 1, {0, n}) == kBand * n - 1, "the last entry ends the band");
    check(Band::offset(n - 1, n - 1, {0, n}) >= (n - kStrip) * n, "offsets pass n²");
  }
}

}  // namespace gramian::test
