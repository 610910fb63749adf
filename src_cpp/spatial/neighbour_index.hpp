// Nearest neighbours among the leading rows of a table, for any number of leading rows.
//
// There is a k-d tree over all rows, one over the first half, and so on. A query uses the smallest
// that holds its rows, so at least half of the points that it meets are eligible.
#pragma once

#include <span>
#include <vector>

#include "spatial/kd_tree.hpp"

namespace gramian {

// Some neighbours, to be taken from the rows before `limit`.
struct Quota {
  Index limit;
  Index count;
};

class NeighbourIndex {
 public:
  // As for KdTree.
  NeighbourIndex(Table points, ThreadPool& pool);

  Index size() const { return std::ssize(order()); }
  Index dimension() const { return dimension_; }
  const std::vector<Index>& order() const { return trees_.front().order(); }

  // Each of these writes one row of `out` for each query, and -1 where neighbours run out.

  // The `count` nearest to query q among the rows before limits[q], nearest first.
  void predecessors(Table queries, Indices limits, Index count, std::span<Index> out,
                    ThreadPool& pool) const;

  // Fills one quota after another with the nearest rows that are not yet taken. Query q never gets
  // the row excluded[q], which may be -1.
  void around(Table queries, std::span<const Quota> quotas, Indices excluded, std::span<Index> out,
              ThreadPool& pool) const;

 private:
  class Query;

  Index dimension_;
  std::vector<KdTree> trees_;
};

}  // namespace gramian
