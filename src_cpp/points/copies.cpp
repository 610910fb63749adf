#include "points/copies.hpp"

#include <bit>

namespace gramian {
namespace {

// A dense point has no list of features.
std::pair<std::span<const double>, std::span<const std::int32_t>> contents(
    const Features<double>& features, Index i) {
  if (!features.is_sparse()) {
    return {std::span(features.dense_row(i), features.dimension()), {}};
  }
  const SparseRow<double> row = features.sparse_row(i);
  return {std::span(row.values, row.size), std::span(row.features, row.size)};
}

std::uint64_t hash_of(const Features<double>& features, Index i) {
  constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;  // 2⁶⁴ over the golden ratio
  std::uint64_t hash = 0;
  const auto [values, numbers] = contents(features, i);
  for (const double value : values) {
    hash = std::rotl((hash ^ std::bit_cast<std::uint64_t>(value)) * kOdd, 29);
  }
  for (const std::int32_t number : numbers) {
    hash = std::rotl((hash ^ static_cast<std::uint64_t>(number)) * kOdd, 29);
  }
  return hash * kOdd;
}

}  // namespace

std::vector<Index> first_copies(const Features<double>& features, Index count, ThreadPool& pool) {
  std::vector<std::uint64_t> hashes(count);
  pool.for_each_piece(count, kPointsPerTask, 500 * static_cast<double>(count), [&](Range piece) {
    for (Index i = piece.begin; i < piece.end; ++i) {
      hashes[i] = hash_of(features, i);
    }
  });
  const auto are_copies = [&](Index i, Index j) {
    return hashes[i] == hashes[j] &&
           std::ranges::equal(contents(features, i).first, contents(features, j).first) &&
           std::ranges::equal(contents(features, i).second, contents(features, j).second);
  };

  // An open-addressed table, at most half full, indexed by the hash's high bits.
  const auto bits =
      static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(2 * count + 1)));
  std::vector<std::int32_t> table(std::size_t{1} << bits, -1);
  std::vector<Index> firsts(count);
  for (Index i = 0; i < count; ++i) {
    std::size_t slot = hashes[i] >> (64 - bits);
    while (table[slot] >= 0 && !are_copies(i, table[slot])) {
      slot = (slot + 1) & (table.size() - 1);
    }
    table[slot] = table[slot] >= 0 ? table[slot] : static_cast<std::int32_t>(i);
    firsts[i] = table[slot];
  }
  return firsts;
}

}  // namespace gramian
