// Exact nearest neighbours in the Euclidean distance, from a k-d tree with tight boxes.
//
// Each cell is cut at the median of its widest side. A query takes the nearer child first, and
// passes over any box that is no nearer than its worst candidate, so repeated points cost nothing
// extra. It takes O(log n) in few dimensions, and tends to a vectorised scan in many.
#pragma once

#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/table.hpp"
#include "runtime/thread_pool.hpp"

namespace gramian {

// The best candidates of one query. Only rows below `limit` and outside `taken` may enter.
class Candidates {
 public:
  // `count` must be positive. `taken` must outlive the query.
  void reset(Index count, Index limit, Indices taken);

  // The squared distance that a candidate must beat.
  double bound() const { return bound_; }
  void offer(double squared_distance, Index row);
  void append_to(std::vector<Index>& rows) const;

 private:
  struct Entry {
    double squared_distance;
    Index row;
  };

  std::vector<Entry> nearest_first_;
  Index count_ = 0;
  Index limit_ = 0;
  Indices taken_;
  Index highest_taken_ = -1;
  double bound_ = 0;
};

class KdTree {
 public:
  KdTree() = default;
  // Copies the points, of which there must be some. Their squared distances must be finite.
  KdTree(Table points, ThreadPool& pool);

  // The rows, leaf by leaf, so that consecutive ones are close together.
  const std::vector<Index>& order() const { return order_; }

  // `query` must hold `padded(dimension)` coordinates, of which the last are 0.
  void find_nearest(const double* query, Candidates& candidates) const;
  static Index padded(Index dimension);

 private:
  // A cell's lower child follows it, and a leaf has no upper child.
  struct Cell {
    Range places;
    Index upper = 0;
  };

  void build(Table points, Range places, ThreadPool& pool);
  void visit(Index cell, const double* query, Candidates& candidates) const;
  void scan(Range places, const double* query, Candidates& candidates) const;
  double squared_distance_to(Index cell, const double* query) const;

  Index dimension_ = 0;
  std::vector<Index> order_;
  std::vector<Cell> cells_;
  std::vector<double> boxes_;  // each cell's padded lower corner, and then its upper
  Buffer<double> leaves_;      // within a leaf, one feature after another
};

}  // namespace gramian
