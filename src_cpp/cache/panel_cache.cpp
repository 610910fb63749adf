#include "cache/panel_cache.hpp"

#include <array>
#include <bit>

#include "linalg/simd.hpp"

namespace gramian {

template <class T>
PanelCache<T>::PanelCache(Index columns, Index max_bytes) {
  // The rest is for the index, whose parts may be of one panel each.
  const Index bytes = max_bytes / 4 * 3;
  storage_ = Buffer<T>(std::min(columns * round_up(columns, kPanel), bytes / Index{sizeof(T)}));
}

template <class T>
void PanelCache<T>::clear() {
  rows_.clear();
  parts_.clear();
  filled_ = misses_over_hits_ = 0;
}

template <class T>
Expansion<T> PanelCache<T>::read(const Expansion<T>& recurring, const Expansion<T>& passing,
                                 Index groups) {
  if (misses_over_hits_ > std::ssize(rows_)) {
    clear();
  }
  plans_.resize(groups);
  for (GroupPlan& plan : plans_) {
    plan.terms.clear();
    plan.new_rows.clear();
  }
  stored_ = read_ = 0;
  Expansion<T> absent;
  std::vector<std::pair<Range, T>> present;
  const auto look_up = [&](const Expansion<T>& function) {
    for (Index r = 0; r < function.size(); ++r) {
      if (const auto found = rows_.find(function.rows[r]); found != rows_.end()) {
        present.emplace_back(found->second, function.weights[r]);
        Eigen::internal::prefetch(parts_.data() + found->second.begin);
      } else {
        absent.add(function.rows[r], function.weights[r]);
      }
    }
  };
  look_up(recurring);
  hits_ = std::ssize(present);
  candidates_ = absent.size();
  look_up(passing);
  for (const auto& [parts, weight] : present) {
    for (const Part& part : slice(parts_, parts)) {
      plans_[part.group].terms.push_back({part.values, part.panels, weight});
      read_ += std::popcount(part.panels);
    }
  }
  return absent;
}

template <class T>
void PanelCache<T>::admit(const Expansion<T>& absent, std::vector<std::vector<NearRow>>& near) {
  const auto is_candidate = [this](const NearRow& row) { return row.place < candidates_; };
  std::vector<Index> ends(candidates_ + 1);  // of the candidates' parts, once they are placed
  Index needed = 0;
  for (const std::vector<NearRow>& rows : near) {
    for (auto row = rows.begin(); row != rows.end() && is_candidate(*row); ++row) {
      ++ends[row->place + 1];
      needed += std::popcount(row->panels);
    }
  }
  if (filled_ + needed > storage_.size() / kPanel) {
    misses_over_hits_ = std::max<Index>(misses_over_hits_ + candidates_ - hits_, 0);
    return;
  }
  ends.front() = std::ssize(parts_);
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  parts_.resize(ends.back());
  for (Index r = 0; r < candidates_; ++r) {
    rows_.emplace(absent.rows[r], Range{ends[r], ends[r + 1]});
  }
  for (std::uint32_t g = 0; g < near.size(); ++g) {
    auto row = near[g].begin();
    for (; row != near[g].end() && is_candidate(*row); ++row) {
      T* values = storage_.data() + filled_ * kPanel;
      filled_ += std::popcount(row->panels);
      parts_[ends[row->place]++] = {g, row->panels, values};
      plans_[g].terms.push_back({values, row->panels, absent.weights[row->place]});
      plans_[g].new_rows.push_back(absent.rows[row->place]);
    }
    near[g].erase(near[g].begin(), row);
  }
  stored_ = needed;
}

template <class T>
void PanelCache<T>::fill_new_rows(const GroupPlan& plan, const ColumnGroup<T>& group,
                                  ThreadPool& pool) const {
  const auto terms = std::span(plan.terms).last(plan.new_rows.size());
  std::vector<Index> rows;
  std::vector<T*> places;
  for (Index b = 0; b < group.blocks(); ++b) {
    const std::uint32_t bit = 1U << static_cast<unsigned>(b);
    rows.clear();
    places.clear();
    for (std::size_t r = 0; r < terms.size(); ++r) {
      if ((terms[r].panels & bit) != 0) {
        rows.push_back(plan.new_rows[r]);
        places.push_back(terms[r].values + std::popcount(terms[r].panels & (bit - 1)) * kPanel);
      }
    }
    if (!rows.empty()) {
      pool.checkpoint();
      group.block(b).fill(rows, places, 0);
    }
  }
}

template <class T>
void PanelCache<T>::add_values(Index number, const ColumnGroup<T>& group, std::span<double> sums,
                               ThreadPool& pool) const {
  fill_new_rows(plans_[number], group, pool);
  const std::vector<Term>& terms = plans_[number].terms;
  const Range all{0, std::ssize(terms)};
  const Index last_panel = (filled_ - 1) * kPanel;
  for (Index top = 0; top < all.end; top += kRowChunk) {
    alignas(64) std::array<T, kPanelsPerGroup * kPanel> partial{};
    for (Index r = top; r < all.piece(top, kRowChunk).end; ++r) {
      const T* values = terms[r].values;
      Index ahead = terms[std::min(r + 1, all.end - 1)].values - storage_.data();
      const Packet<T> weight = broadcast(terms[r].weight);
      for (std::uint32_t panels = terms[r].panels; panels != 0; panels &= panels - 1) {
        const Index left = std::countr_zero(panels) * kPanel;
        const Index width = std::min(kPanel, std::ssize(sums) - left);
        for (Index c = 0; c < kPanel; c += 64 / Index{sizeof(T)}) {
          Eigen::internal::prefetch(storage_.data() + ahead + c);
        }
        for (Index c = 0; c < width; c += kLanes<T>) {
          store(&partial[left + c], pmadd(weight, load(values + c), load(&partial[left + c])));
        }
        values += kPanel;
        ahead = std::min(ahead + kPanel, last_panel);
      }
    }
    std::transform(sums.begin(), sums.end(), partial.begin(), sums.begin(), std::plus());
  }
}

template class PanelCache<float>;
template class PanelCache<double>;

}  // namespace gramian
