// Rows of a Gram matrix over a set of columns, kept under a hard cap on their memory.
// The row that was used longest ago makes way, but never one that the current round has used.
#pragma once

#include <list>
#include <unordered_map>

#include "runtime/buffer.hpp"
#include "runtime/thread_pool.hpp"

namespace gramian {

template <class T>
class RowCache {
 public:
  // For at most `columns` rows, of that many columns each.
  RowCache(Index columns, Index max_bytes);

  // Releases the rows that the last round has used.
  void start_round() { ++round_; }

  // Null if the row is absent.
  const T* find(Index row);

  // Room for an absent row, in whole panels, which the caller must fill. Null if there is none.
  T* admit(Index row);

  // Keeps the columns at these increasing positions, and only the rows that are among `rows`.
  void narrow(Indices positions, Indices rows, ThreadPool& pool);

 private:
  struct Entry {
    Index row;
    Index slot;
    Index last_round;
  };

  T* values(Index slot) { return storage_.data() + slot * stride_; }

  Index stride_;
  Buffer<T> storage_;
  Index round_ = 0;
  std::list<Entry> by_age_;  // oldest first; their slots are 0, 1, ... in some order
  std::unordered_map<Index, typename std::list<Entry>::iterator> by_row_;
};

}  // namespace gramian
