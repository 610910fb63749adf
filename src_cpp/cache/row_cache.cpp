#include "cache/row_cache.hpp"

#include <utility>
#include <vector>

#include "linalg/weighted_rows.hpp"

namespace gramian {

template <class T>
RowCache<T>::RowCache(Index columns, Index max_bytes)
    : stride_(round_up(columns, kPanel)),
      storage_(std::min(columns * stride_, max_bytes / static_cast<Index>(sizeof(T)))) {}

template <class T>
const T* RowCache<T>::find(Index row) {
  const auto found = by_row_.find(row);
  if (found == by_row_.end()) {
    return nullptr;
  }
  by_age_.splice(by_age_.end(), by_age_, found->second);
  found->second->last_round = round_;
  return values(found->second->slot);
}

template <class T>
T* RowCache<T>::admit(Index row) {
  Index slot = std::ssize(by_age_);
  if ((slot + 1) * stride_ > storage_.size()) {
    if (by_age_.empty() || by_age_.front().last_round == round_) {
      return nullptr;
    }
    slot = by_age_.front().slot;
    by_row_.erase(by_age_.front().row);
    by_age_.pop_front();
  }
  by_row_[row] = by_age_.insert(by_age_.end(), {row, slot, round_});
  return values(slot);
}

template <class T>
void RowCache<T>::narrow(Indices positions, Indices rows, ThreadPool& pool) {
  std::vector<Entry*> by_slot(by_age_.size());
  for (const Index row : rows) {
    if (const auto found = by_row_.find(row); found != by_row_.end()) {
      by_slot[found->second->slot] = &*found->second;
    }
  }
  std::erase_if(by_age_, [&](const Entry& entry) {
    return by_slot[entry.slot] == nullptr && by_row_.erase(entry.row) == 1;
  });
  std::erase(by_slot, nullptr);

  // In place: taken in order, each value moves down, onto one that has been read already. The rows
  // that land wholly below the first of them can move at once.
  const Index stride = round_up(std::ssize(positions), kPanel);
  for (Index first = 0; first < std::ssize(by_slot);) {
    const Index room = by_slot[first]->slot * stride_ / std::max<Index>(stride, 1) - first;
    const Index count = std::clamp<Index>(room, 1, std::ssize(by_slot) - first);
    pool.for_each(count, 50 * static_cast<double>(count * stride), [&](Index i) {
      const Index slot = first + i;
      const T* from = values(std::exchange(by_slot[slot]->slot, slot));
      std::ranges::transform(positions, storage_.data() + slot * stride,
                             [from](Index position) { return from[position]; });
    });
    first += count;
  }
  stride_ = stride;
}

template class RowCache<float>;
template class RowCache<double>;

}  // namespace gramian
