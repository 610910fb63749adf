// Which rows of a product are read from the cache, which enter it, and which pass it by.
#pragma once

#include <vector>

#include "cache/row_cache.hpp"
#include "gram/expansion.hpp"

namespace gramian {

template <class T>
struct RoundPlan {
  Expansion<T> direct;
  std::vector<Index> rows_to_store;
  std::vector<T*> stores;
  std::vector<const T*> cached;  // includes the stores
  std::vector<T> cached_weights;
};

// Hits are claimed first, so that no new row evicts one of them. The cache may be null.
template <class T>
RoundPlan<T> plan_round(const Expansion<T>& recurring, const Expansion<T>& passing,
                        RowCache<T>* cache) {
  RoundPlan<T> plan;
  const auto read_if_cached = [&](const Expansion<T>& function, Expansion<T>& misses) {
    for (Index r = 0; r < function.size(); ++r) {
      if (const T* values = cache != nullptr ? cache->find(function.rows[r]) : nullptr) {
        plan.cached.push_back(values);
        plan.cached_weights.push_back(function.weights[r]);
      } else {
        misses.add(function.rows[r], function.weights[r]);
      }
    }
  };
  if (cache != nullptr) {
    cache->start_round();
  }
  Expansion<T> candidates;
  read_if_cached(passing, plan.direct);
  read_if_cached(recurring, candidates);
  for (Index r = 0; r < candidates.size(); ++r) {
    if (T* store = cache != nullptr ? cache->admit(candidates.rows[r]) : nullptr) {
      plan.rows_to_store.push_back(candidates.rows[r]);
      plan.stores.push_back(store);
      plan.cached.push_back(store);
      plan.cached_weights.push_back(candidates.weights[r]);
    } else {
      plan.direct.add(candidates.rows[r], candidates.weights[r]);
    }
  }
  return plan;
}

}  // namespace gramian
