#include "cache/row_cache.hpp"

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
void RowCache<T>::narrow(Indices positions, Indices rows) {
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

  // In place: taken in order, each value moves down, onto one that has been read already.
  const Index stride = round_up(std::ssize(positions), kPanel);
  for (Index slot = 0; slot < std::ssize(by_slot); ++slot) {
    const T* from = values(by_slot[slot]->slot);
    std::ranges::transform(positions, storage_.data() + slot * stride,
                           [from](Index position) { return from[position]; });
    by_slot[slot]->slot = slot;
  }
  stride_ = stride;
}

template class RowCache<float>;
template class RowCache<double>;

}  // namespace gramian
