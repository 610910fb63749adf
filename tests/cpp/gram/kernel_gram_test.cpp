#include "gram/kernel_gram.hpp"

#include <cmath>

#include "../check.hpp"

namespace gramian::test {
namespace {

// On points of lengths that differ a thousandfold, in pairs that are nearly equal.
void check_tanimotos_float32_error(Index dimension, double density, double lowest) {
  constexpr Index kCount = kPanel;
  double phase = 0;
  const auto uniform = [&phase] { return std::fmod(1e4 * std::abs(std::sin(++phase)), 1.0); };
  std::vector<double> values(kCount * dimension);
  for (Index i = 0; i < kCount; i += 2) {
    const double length = std::pow(1000, uniform());
    for (Index k = i * dimension; k < (i + 1) * dimension; ++k) {
      values[k] = uniform() < density ? length * (lowest + uniform()) : 0;
      values[k + dimension] = values[k] * (1 + uniform() / 100);
    }
  }
  ThreadPool pool(1);
  const Points points(MatrixView{values.data(), kCount, dimension, dimension, 1});
  const Profile profile{.family = Family::kTanimoto, .amplitude = 0.7};
  const KernelGram gram(points, profile, choose_encoding(points, profile, {1}, pool), pool);
  gram.prepare_float32(pool);
  const std::vector<Index> all = indices_of({0, kCount});
  const Tile<float> rounded(kCount, kCount);
  const Tile<double> exact(kCount, kCount);
  gram.pack<float>(all)->fill(all, rounded.rows(), 0);
  gram.pack<double>(all)->fill(all, exact.rows(), 0);

  double worst = 0;
  for (const Index r : all) {
    for (const Index c : all) {
      worst = std::max(worst, std::abs(rounded[r][c] - exact[r][c]) / gram.bounds(c).float32_error);
    }
  }
  check(worst <= 1, "the bound on an entry's error holds");
  check(worst >= 0.05, "the bound is not far above the errors");
}

}  // namespace

void tanimoto_keeps_to_its_float32_bound() {
  for (const Index dimension : {8, 166, 2048}) {
    for (const double density : {0.1, 1.0}) {
      check_tanimotos_float32_error(dimension, density, 0);
      check_tanimotos_float32_error(dimension, density, -0.5);
    }
  }
}

}  // namespace gramian::test
