#include "spatial/neighbour_index.hpp"

namespace gramian {
namespace {

constexpr Index kSmallestTree = 64;
constexpr Index kQueriesPerTask = 128;
constexpr double kOperationsPerNeighbour = 500;

}  // namespace

// One task's state, for one query at a time.
class NeighbourIndex::Query {
 public:
  explicit Query(const NeighbourIndex& index)
      : index_(index), point_(KdTree::padded(index.dimension_)) {}

  void start(const double* point, Index excluded) {
    std::copy_n(point, index_.dimension_, point_.begin());
    taken_.assign(1, excluded);
  }

  void take(Quota quota) {
    if (quota.count == 0 || quota.limit == 0) {
      return;
    }
    auto tree = index_.trees_.rbegin();
    while (std::ssize(tree->order()) < quota.limit) {
      ++tree;
    }
    candidates_.reset(quota.count, quota.limit, taken_);
    tree->find_nearest(point_.data(), candidates_);
    candidates_.append_to(taken_);
  }

  void finish(std::span<Index> out) {
    taken_.resize(out.size() + 1, -1);
    std::copy(taken_.begin() + 1, taken_.end(), out.begin());
  }

 private:
  const NeighbourIndex& index_;
  std::vector<double> point_;
  std::vector<Index> taken_;  // after the excluded row
  Candidates candidates_;
};

NeighbourIndex::NeighbourIndex(Table points, ThreadPool& pool) : dimension_(points.columns) {
  std::vector<Index> sizes{points.rows};
  while (sizes.back() > kSmallestTree) {
    sizes.push_back(sizes.back() / 2);
  }
  trees_.resize(sizes.size());
  pool.for_each(std::ssize(sizes), 1e3 * static_cast<double>(points.rows),
                [&](Index i) { trees_[i] = KdTree(points.first(sizes[i]), pool); });
}

void NeighbourIndex::predecessors(Table queries, Indices limits, Index count, std::span<Index> out,
                                  ThreadPool& pool) const {
  const double operations = kOperationsPerNeighbour * static_cast<double>(out.size());
  pool.for_each_piece(queries.rows, kQueriesPerTask, operations, [&](Range piece) {
    Query query(*this);
    for (Index q = piece.begin; q < piece.end; ++q) {
      pool.checkpoint();
      query.start(queries[q], -1);
      query.take({limits[q], count});
      query.finish(out.subspan(q * count, count));
    }
  });
}

void NeighbourIndex::around(Table queries, std::span<const Quota> quotas, Indices excluded,
                            std::span<Index> out, ThreadPool& pool) const {
  const double operations = kOperationsPerNeighbour * static_cast<double>(out.size());
  pool.for_each_piece(queries.rows, kQueriesPerTask, operations, [&](Range piece) {
    const Index count = std::ssize(out) / queries.rows;
    Query query(*this);
    for (Index q = piece.begin; q < piece.end; ++q) {
      pool.checkpoint();
      query.start(queries[q], excluded[q]);
      for (const Quota quota : quotas) {
        query.take(quota);
      }
      query.finish(out.subspan(q * count, count));
    }
  });
}

}  // namespace gramian
