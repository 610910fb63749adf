// Indices, and the arithmetic of cutting a range into pieces.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

namespace gramian {

using Index = std::ptrdiff_t;
using Indices = std::span<const Index>;

constexpr Index ceil_div(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return ceil_div(count, step) * step; }

// The indices from `begin` up to, but not including, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }

  // The piece of at most `length` indices that starts at `first`.
  constexpr Range piece(Index first, Index length) const {
    return {first, std::min(first + length, end)};
  }
};

template <class Container>
auto slice(Container& items, Range range) {
  return std::span(items).subspan(range.begin, range.size());
}

inline std::vector<Index> indices_of(Range range) {
  std::vector<Index> indices(range.size());
  std::iota(indices.begin(), indices.end(), range.begin);
  return indices;
}

// A sample of at most `limit` items.
inline std::vector<Index> evenly_spaced(Indices items, Index limit) {
  std::vector<Index> sample(std::min(limit, std::ssize(items)));
  for (std::size_t s = 0; s < sample.size(); ++s) {
    sample[s] = items[s * items.size() / sample.size()];
  }
  return sample;
}

// items[positions[0]], items[positions[1]], ...
template <class Container>
auto gather(const Container& items, Indices positions) {
  std::vector<typename Container::value_type> gathered(positions.size());
  std::ranges::transform(positions, gathered.begin(), [&](Index i) { return items[i]; });
  return gathered;
}

}  // namespace gramian
