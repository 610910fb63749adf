#include "points/copies.hpp"

#include <bit>

#include "linalg/simd.hpp"

namespace gramian {
namespace {

// What tells a point from any other.
struct Contents {
  std::span<const double> dense;
  std::span<const double> sparse;
  std::span<const std::int32_t> numbers;

  bool operator==(const Contents& other) const {
    return std::ranges::equal(dense, other.dense) && std::ranges::equal(sparse, other.sparse) &&
           std::ranges::equal(numbers, other.numbers);
  }
};

std::uint64_t hash_of(const Contents& contents) {
  constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;  // 2⁶⁴ over the golden ratio
  std::uint64_t hash = 0;
  for (const std::span<const double> values : {contents.dense, contents.sparse}) {
    for (const double value : values) {
      hash = std::rotl((hash ^ std::bit_cast<std::uint64_t>(value)) * kOdd, 29);
    }
  }
  for (const std::int32_t number : contents.numbers) {
    hash = std::rotl((hash ^ static_cast<std::uint64_t>(number)) * kOdd, 29);
  }
  return hash * kOdd;
}

template <class ContentsOf>
std::vector<Index> first_with_same(ContentsOf contents, Index count, ThreadPool& pool) {
  std::vector<std::uint64_t> hashes(count);
  pool.for_each_piece(count, kPointsPerTask, 500 * static_cast<double>(count), [&](Range piece) {
    for (Index i = piece.begin; i < piece.end; ++i) {
      hashes[i] = hash_of(contents(i));
    }
  });
  const auto are_copies = [&](Index i, Index j) {
    return hashes[i] == hashes[j] && contents(i) == contents(j);
  };

  // An open-addressed table, at most half full, indexed by the hash's high bits.
  const auto bits =
      static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(2 * count + 1)));
  std::vector<std::int32_t> table(std::size_t{1} << bits, -1);
  std::vector<Index> firsts(count);
  for (Index i = 0; i < count; ++i) {
    Eigen::internal::prefetch(&table[hashes[std::min(i + 16, count - 1)] >> (64 - bits)]);
    std::size_t slot = hashes[i] >> (64 - bits);
    while (table[slot] >= 0 && !are_copies(i, table[slot])) {
      slot = (slot + 1) & (table.size() - 1);
    }
    table[slot] = table[slot] >= 0 ? table[slot] : static_cast<std::int32_t>(i);
    firsts[i] = table[slot];
  }
  return firsts;
}

}  // namespace

std::vector<Index> first_copies(const Features<double>& features, Index count, ThreadPool& pool) {
  const auto contents = [&](Index i) {
    const SparseRow<double> row =
        features.is_sparse() ? features.sparse_row(i) : SparseRow<double>{};
    return Contents{std::span(features.dense_row(i), features.dense_dimension()),
                    std::span(row.values, row.size), std::span(row.features, row.size)};
  };
  return first_with_same(contents, count, pool);
}

std::vector<Index> first_copies(const GridPoints& points, Index count, ThreadPool& pool) {
  return first_with_same([&](Index i) { return Contents{{}, {}, points.words(i)}; }, count, pool);
}

}  // namespace gramian
