#include "cache/row_cache.hpp"

#include "../check.hpp"

namespace gramian::test {
namespace {

constexpr Index kColumns = 128;
constexpr Index kRowBytes = kColumns * sizeof(float);

// Entry c of a row is 1000 · row + c.
bool admit_numbered(RowCache<float>& cache, Index row) {
  float* values = cache.admit(row);
  if (values != nullptr) {
    std::iota(values, values + kColumns, static_cast<float>(1000 * row));
  }
  return values != nullptr;
}

}  // namespace

void cache_keeps_to_its_cap_and_evicts_the_oldest() {
  check(RowCache<float>(kColumns, kRowBytes - 1).admit(0) == nullptr, "no part of a row is kept");

  RowCache<float> cache(kColumns, 3 * kRowBytes - 1);
  check(admit_numbered(cache, 1) && admit_numbered(cache, 2), "two rows fit");
  check(!admit_numbered(cache, 3), "the rows of this round are not evicted");
  cache.start_round();
  check(cache.find(1)[5] == 1005 && admit_numbered(cache, 3), "a row of the last round is");
  check(cache.find(2) == nullptr && cache.find(1)[5] == 1005, "it is the one used longest ago");
}

void cache_narrows_its_rows() {
  RowCache<float> cache(kColumns, 3 * kRowBytes);
  for (const Index row : {9, 4, 70}) {
    admit_numbered(cache, row);
  }
  const std::vector<Index> kept{4, 50, 70, 127};
  ThreadPool pool(2);
  cache.narrow(kept, kept, pool);
  check(cache.find(9) == nullptr, "a row outside the columns is dropped");
  for (const Index row : {4, 70}) {
    for (Index c = 0; c < std::ssize(kept); ++c) {
      check(cache.find(row)[c] == static_cast<float>(1000 * row + kept[c]), "entries move up");
    }
  }
  Index admitted = 0;
  while (cache.admit(200 + admitted) != nullptr) {
    ++admitted;
  }
  check(admitted == 4, "rows of half the length are twice as many");
}

}  // namespace gramian::test
