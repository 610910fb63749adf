#include "linalg/micro_kernel.hpp"

#include <cmath>

#include "../check.hpp"
#include "linalg/exp2.hpp"
#include "linalg/weighted_rows.hpp"

namespace gramian::test {
namespace {

// Small integers, so that every sum is exact in either precision.
template <class T>
std::vector<T> integers(Index count, Index seed) {
  std::vector<T> values(count);
  for (Index i = 0; i < count; ++i) {
    values[i] = static_cast<T>((i * i + 7 * seed * i + 3 * seed) % 11 - 5);
  }
  return values;
}

template <class T>
std::vector<const T*> rows_of(const std::vector<T>& matrix, Index height, Index width) {
  std::vector<const T*> rows(height);
  for (Index r = 0; r < height; ++r) {
    rows[r] = matrix.data() + r * width;
  }
  return rows;
}

// Adding to the output shows a tile that is finished twice, as well as one that is left out.
template <class T>
auto adding_to(std::vector<T>& out, Index width) {
  return [&out, width](Index r, Index c, Packet<T> tile) {
    store(&out.at(r * width + c), padd(load(&out.at(r * width + c)), tile));
  };
}

template <class T>
auto starting_from(const std::vector<T>& starts, Index width) {
  return [&starts, width](Index r, Index c) { return load(&starts.at(r * width + c)); };
}

template <class T, class Step, class Term>
void check_dense(Index height, Index depth, Step step, Term term) {
  const auto x = integers<T>(height * depth, 1);
  const auto strip = integers<T>(depth * kNR<T>, 2);
  const auto starts = integers<T>(height * kNR<T>, 3);
  std::vector<T> expected = starts;
  for (Index i = 0; i < std::ssize(expected); ++i) {
    for (Index k = 0; k < depth; ++k) {
      expected[i] += term(x[i / kNR<T> * depth + k], strip[k * kNR<T> + i % kNR<T>], k);
    }
  }
  std::vector<T> out(expected.size());
  dense_tiles<T>(rows_of(x, height, depth), strip.data(), depth, step,
                 starting_from(starts, kNR<T>), adding_to(out, kNR<T>));
  check(out == expected, "dense tiles of " + std::to_string(height) + " rows and " +
                             std::to_string(depth) + " features are exact");
}

template <class T>
void check_dense_edges() {
  for (Index height = 0; height <= 3 * kMR + 1; ++height) {
    for (Index depth = 0; depth <= 19; ++depth) {
      const auto w = integers<T>(depth, 4);
      check_dense<T>(height, depth, MultiplyAdd(), [](T x, T y, Index) { return x * y; });
      check_dense<T>(height, depth, AddSquaredDifference<T>{w.data()},
                     [&](T x, T y, Index k) { return w[k] * w[k] * (x - y) * (x - y); });
      check_dense<T>(height, depth, AddAbsoluteDifference<T>{w.data()},
                     [&](T x, T y, Index k) { return w[k] * std::abs(x - y); });
    }
  }
}

template <class T>
void check_sparse_edges() {
  constexpr Index kWidth = kSparseNR<T>;
  const std::vector<std::int32_t> features{0, 2, 3, 5, 6, 7, 9};
  const std::vector<std::int32_t> slots{3, 0, 0, 1, 0, 4, 0, 2, 0, 1};
  const auto values = integers<T>(std::ssize(features), 1);
  const auto strip = integers<T>(5 * kWidth, 2);
  std::vector<SparseRow<T>> rows;
  for (Index size = 0; size <= std::ssize(features); ++size) {
    rows.push_back({features.data(), values.data(), size});
  }
  const auto starts = integers<T>(std::ssize(rows) * kWidth, 3);
  std::vector<T> expected = starts;
  for (Index i = 0; i < std::ssize(expected); ++i) {
    for (Index k = 0; k < rows[i / kWidth].size; ++k) {
      expected[i] += values[k] * strip[slots[features[k]] * kWidth + i % kWidth];
    }
  }
  std::vector<T> out(expected.size());
  for (Index r = 0; r < std::ssize(rows); ++r) {
    sparse_tile<T>(
        rows[r], strip.data(), [&](Index k) { return slots[k]; },
        [&](Index c) { return starting_from(starts, kWidth)(r, c); },
        [&](Index c, Packet<T> tile) { adding_to(out, kWidth)(r, c, tile); });
  }
  check(out == expected, "sparse tiles are exact");
}

template <class T>
void check_weighted_rows(Index height, Index count) {
  const Index width = kPanel + round_up(count, kPanel);
  const auto matrix = integers<T>(height * width, 1);
  const auto weights = integers<T>(height, 2);
  std::vector<double> sums = integers<double>(count, 3);
  std::vector<double> expected = sums;
  for (Index i = 0; i < height * count; ++i) {
    expected[i % count] += weights[i / count] * matrix[i / count * width + kPanel + i % count];
  }
  add_weighted_rows<T>(rows_of(matrix, height, width), weights, kPanel, sums);
  check(sums == expected, "weighted rows are exact");
}

template <class T>
T exp2_at(T x) {
  return Eigen::internal::pfirst(exp2_of_minus<T>(broadcast(x)));
}

template <class T>
void check_exp2() {
  using Limits = std::numeric_limits<T>;
  constexpr T kCutoff = Exp2Constants<T>::kCutoff;
  for (int i = -10; i < 100003; ++i) {
    const T x = kCutoff * static_cast<T>(i) / 100003;
    const long double exact = std::exp2(-static_cast<long double>(x));
    check(std::abs(exp2_at(x) / exact - 1) <= 3 * Limits::epsilon(), "2^-x is within 3 epsilons");
  }
  check(exp2_at<T>(0) == 1 && exp2_at<T>(3) == T{0.125}, "2^-x is exact at integers");
  for (const T far : {kCutoff, T{1e9}, Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    check(exp2_at(far) == 0, "2^-x is 0 past the cut-off");
  }
}

}  // namespace

void dense_tiles_match_the_reference_at_every_edge() {
  check_dense_edges<float>();
  check_dense_edges<double>();
}

void sparse_tiles_match_the_reference_at_every_edge() {
  check_sparse_edges<float>();
  check_sparse_edges<double>();
}

void weighted_rows_match_the_reference_at_every_edge() {
  for (Index height = 0; height <= 26; ++height) {
    for (Index count = 0; count <= 2 * kPanel + 1; ++count) {
      check_weighted_rows<float>(height, count);
      check_weighted_rows<double>(height, count);
    }
  }
}

void exp2_is_accurate_and_never_denormal() {
  check_exp2<float>();
  check_exp2<double>();
}

}  // namespace gramian::test
