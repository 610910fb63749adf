#include "gram/panel_cache.hpp"

#include "linalg/simd.hpp"

namespace gramian {

template <class T>
PanelCache<T>::PanelCache(const std::vector<ColumnGroup<T>>& groups, float reach, Index max_bytes)
    : groups_(groups), reach_(reach) {
  const Index columns = std::ssize(groups) * groups.front().blocks() * kPanel;
  const Index bytes =
      max_bytes / 4 * 3;  // the rest is for the runs, which may be of one panel each
  storage_ = Buffer<T>(std::min(columns * columns, bytes / static_cast<Index>(sizeof(T))));
  clear();
}

template <class T>
void PanelCache<T>::clear() {
  rows_.clear();
  filled_ = 0;
  misses_over_hits_ = 0;
  plans_.assign(groups_.size(), {});
}

template <class T>
Expansion<T> PanelCache<T>::plan(const Expansion<T>& recurring, const Expansion<T>& passing,
                                 ThreadPool& pool) {
  if (misses_over_hits_ > std::ssize(rows_)) {
    clear();
  }
  for (GroupPlan& plan : plans_) {
    plan.reads.clear();
    plan.stores.clear();
  }
  stored_ = used_in_round_ = 0;
  const auto read_if_cached = [&](const Expansion<T>& function, Expansion<T>& misses) {
    for (Index r = 0; r < function.size(); ++r) {
      if (const auto found = rows_.find(function.rows[r]); found != rows_.end()) {
        read(found->second, function.weights[r]);
      } else {
        misses.add(function.rows[r], function.weights[r]);
      }
    }
  };
  Expansion<T> direct;
  Expansion<T> candidates;
  read_if_cached(passing, direct);
  read_if_cached(recurring, candidates);
  if (admit(candidates, pool)) {
    return direct;
  }
  const Index hits = recurring.size() - candidates.size();
  misses_over_hits_ = std::max<Index>(misses_over_hits_ + candidates.size() - hits, 0);
  return direct.plus(candidates);
}

template <class T>
void PanelCache<T>::read(const std::vector<Run>& runs, T weight) {
  for (const Run& run : runs) {
    plans_[run.group].reads.emplace_back(run, weight);
    used_in_round_ += run.count;
  }
}

// Admits all of the function's rows, or none.
template <class T>
bool PanelCache<T>::admit(const Expansion<T>& function, ThreadPool& pool) {
  const Index usual = rows_.empty() ? 1 : filled_ / std::ssize(rows_);
  const Index room = storage_.size() / kPanel - filled_;
  if (function.size() == 0 || 2 * usual * function.size() > room) {
    return false;
  }
  std::vector<std::vector<std::vector<Index>>> near(groups_.size());
  const auto operations = static_cast<double>(100 * function.size() * std::ssize(groups_));
  pool.for_each(std::ssize(groups_), operations,
                [&](Index g) { near[g] = groups_[g].places_in_reach(function.rows, reach_); });
  std::vector<std::vector<Run>> fresh(function.size());
  Index needed = 0;
  for (std::int32_t g = 0; g < std::ssize(near); ++g) {
    for (std::int32_t b = 0; b < std::ssize(near[g]); ++b) {
      for (const Index place : near[g][b]) {
        std::vector<Run>& runs = fresh[place];
        if (runs.empty() || runs.back().group != g || runs.back().first + runs.back().count != b) {
          runs.push_back({g, b, 0, nullptr});
        }
        ++runs.back().count;
        ++needed;
      }
    }
  }
  if (needed > room) {
    return false;
  }
  for (Index r = 0; r < function.size(); ++r) {
    for (Run& run : fresh[r]) {
      run.values = storage_.data() + filled_ * kPanel;
      filled_ += run.count;
      plans_[run.group].stores.emplace_back(run, function.rows[r]);
    }
    read(fresh[r], function.weights[r]);
    rows_.emplace(function.rows[r], std::move(fresh[r]));
  }
  stored_ = needed;
  return true;
}

template <class T>
void PanelCache<T>::fill_new_rows(Index group, ThreadPool& pool) const {
  std::vector<Index> rows;
  std::vector<T*> places;
  for (Index b = 0; b < groups_[group].blocks(); ++b) {
    rows.clear();
    places.clear();
    for (const auto& [run, row] : plans_[group].stores) {
      if (run.first <= b && b < run.first + run.count) {
        rows.push_back(row);
        places.push_back(run.values + (b - run.first) * kPanel);
      }
    }
    if (!rows.empty()) {
      pool.checkpoint();
      groups_[group].block(b).fill(rows, places, 0);
    }
  }
}

template <class T>
void PanelCache<T>::add_values(Index group, std::span<double> sums, ThreadPool& pool) const {
  fill_new_rows(group, pool);
  const auto& reads = plans_[group].reads;
  const Range all{0, std::ssize(reads)};
  std::vector<T> partial(all.end > 0 ? groups_[group].blocks() * kPanel : 0);
  for (Index top = 0; top < all.end; top += kRowChunk) {
    for (Index r = top; r < all.piece(top, kRowChunk).end; ++r) {
      const auto [run, weight] = reads[r];
      const T* next = reads[std::min(r + 2, all.end - 1)].first.values;
      for (Index c = 0; c < 2 * kPanel; c += 64 / Index{sizeof(T)}) {
        Eigen::internal::prefetch(next + c);
      }
      T* out = partial.data() + run.first * kPanel;
      const Index width = std::min(run.count * kPanel, std::ssize(sums) - run.first * kPanel);
      for (Index c = 0; c < width; c += kLanes<T>) {
        store(out + c, pmadd(broadcast(weight), load(run.values + c), load(out + c)));
      }
    }
    std::transform(sums.begin(), sums.end(), partial.begin(), sums.begin(), std::plus());
    std::ranges::fill(partial, T{0});
  }
}

template class PanelCache<float>;
template class PanelCache<double>;

}  // namespace gramian
