#include <cmath>
#include <functional>
#include <random>

#include "../check.hpp"
#include "gram/grid_panel.hpp"
#include "gram/kernel_gram.hpp"

namespace gramian::test {
namespace {

constexpr Index kLayoutPoints = 2 * kPanel + 5;

// feature(k, u) makes feature k from a uniform number.
std::vector<double> table_of(Index dimension, const std::function<double(Index, double)>& feature) {
  std::mt19937 random(dimension);
  std::vector<double> values(kLayoutPoints * dimension);
  for (Index i = 0; i < std::ssize(values); ++i) {
    values[i] = feature(i % dimension, static_cast<double>(random()) / 0x1p32);
  }
  return values;
}

Points view_of(const std::vector<double>& values) {
  const Index dimension = std::ssize(values) / kLayoutPoints;
  return Points(MatrixView{values.data(), kLayoutPoints, dimension, dimension, 1});
}

template <class Term>
double sum_over_features(const Points& points, Index i, Index j, Term term) {
  std::vector<double> scratch;
  const auto x = points.dense_row(i, scratch);
  return std::transform_reduce(x.begin(), x.end(), points.dense_row(j, scratch).begin(), 0.0,
                               std::plus(), term);
}

void check_float32_bound(const std::string& layout, const std::vector<double>& values,
                         double scale) {
  ThreadPool pool(1);
  const Points points = view_of(values);
  const KernelGram gram(points, {}, choose_encoding(points, {}, {scale}, pool), pool);
  gram.prepare_float32(pool);
  const Range all{0, kLayoutPoints};
  const Tile<float> rounded(kLayoutPoints, kPanel);
  for (Index left = 0; left < all.end; left += kPanel) {
    const Range columns = all.piece(left, kPanel);
    gram.pack<float>(indices_of(columns))->fill(indices_of(all), rounded.rows(), 0);
    for (Index i = 0; i < all.end * columns.size(); ++i) {
      const Index c = left + i / all.end;
      const double square = sum_over_features(points, i % all.end, c,
                                              [](double x, double y) { return (x - y) * (x - y); });
      const double error = rounded[i % all.end][c - left] - std::exp(-square * scale * scale / 2);
      const double bound = gram.bounds(c).float32_error;
      check(std::abs(error) <= bound && bound < 1e-4, layout + " keep to a useful float32 bound");
    }
  }
}

template <class Distances>
void check_distances(Packing packing, Index dimension, double density) {
  const Grid grid{packing, {std::vector(dimension, 0.0), {}}, std::vector(dimension, 1.0), 1};
  const std::vector<double> levels = table_of(dimension, [&](Index k, double u) {
    const double level = k % 2 == 0 ? grid.top_level() : std::ceil(u / density * grid.top_level());
    return u < density ? level : 0;
  });
  ThreadPool pool(1);
  const Points points = view_of(levels);
  const GridPoints placed(points, grid, pool);
  Metrics<Word> distances;
  for (const Index width : {Index{1}, kPanel / 2 + 1, kPanel}) {
    const Index height = kRowChunk - 3;
    Distances(placed, indices_of({0, width})).measure(placed, indices_of({0, height}), distances);
    for (Index i = 0; i < height * width; ++i) {
      const double square = sum_over_features(points, i / width, i % width,
                                              [](double x, double y) { return (x - y) * (x - y); });
      const Word measured = distances[i / width][i % width];
      check(measured == square, "a distance on a grid is exact");
    }
  }
}

}  // namespace

void every_layout_keeps_to_its_float32_bound() {
  const auto word = [](Index k, double u) {
    return u < 2.0 / static_cast<double>(k + 9) ? u * static_cast<double>(k + 9) / 2 : 0;
  };
  const auto with_first = [&](double size) {
    return [=](Index k, double u) { return k < 3 ? 1e9 + size * u : word(k, u); };
  };
  check_float32_bound("words", table_of(100, word), 0.5);
  check_float32_bound("common features", table_of(100, with_first(1)), 0.5);
  check_float32_bound("large features", table_of(100, with_first(100)), 0.5);
  check_float32_bound(
      "sets", table_of(100, [](Index k, double u) { return u < (k < 9 ? 0.9 : 0.1) ? 1 : -1; }),
      0.1);
  check_float32_bound(
      "rounded pixels",
      table_of(100, [](Index, double u) { return static_cast<float>(std::floor(256 * u) / 255); }),
      0.3);
}

void every_packing_gives_exact_distances() {
  for (const Index dimension : {1, 2, 3, 5, 67, 301}) {
    for (const double density : {0.1, 0.95}) {
      check_distances<SetDistances>(Packing::kSets, dimension, density);
      check_distances<LevelDistances>(Packing::kShorts, dimension, density);
      if (has_byte_products()) {
        check_distances<LevelDistances>(Packing::kBytes, dimension, density);
      }
    }
  }
}

}  // namespace gramian::test
