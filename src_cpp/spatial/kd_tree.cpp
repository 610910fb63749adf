#include "spatial/kd_tree.hpp"

#include <array>
#include <limits>

#include "linalg/simd.hpp"

namespace gramian {
namespace {

constexpr Index kLeafPackets = 8;
constexpr Index kLeafPoints = kLeafPackets * kLanes<double>;

}  // namespace

void Candidates::reset(Index count, Index limit, Indices taken) {
  nearest_first_.clear();
  count_ = count;
  limit_ = limit;
  taken_ = taken;
  highest_taken_ = taken.empty() ? -1 : std::ranges::max(taken);
  bound_ = std::numeric_limits<double>::infinity();
}

void Candidates::offer(double squared_distance, Index row) {
  if (row >= limit_ || (row <= highest_taken_ && std::ranges::find(taken_, row) != taken_.end())) {
    return;
  }
  if (std::ssize(nearest_first_) < count_) {
    nearest_first_.emplace_back();
  }
  // At these lengths, shifting entries is faster than a heap, whose branches are unpredictable.
  Index place = std::ssize(nearest_first_) - 1;
  for (; place > 0 && nearest_first_[place - 1].squared_distance > squared_distance; --place) {
    nearest_first_[place] = nearest_first_[place - 1];
  }
  nearest_first_[place] = {squared_distance, row};
  if (std::ssize(nearest_first_) == count_) {
    bound_ = nearest_first_.back().squared_distance;
  }
}

void Candidates::append_to(std::vector<Index>& rows) const {
  for (const Entry& entry : nearest_first_) {
    rows.push_back(entry.row);
  }
}

Index KdTree::padded(Index dimension) { return round_up(dimension, kLanes<double>); }

KdTree::KdTree(Table points, ThreadPool& pool)
    : dimension_(points.columns),
      order_(indices_of({0, points.rows})),
      leaves_(Buffer<double>::zeros(round_up(points.rows, kLeafPoints) * dimension_)) {
  build(points, {0, points.rows}, pool);
  for (Index place = 0; place < points.rows; ++place) {
    double* lane = &leaves_[place / kLeafPoints * kLeafPoints * dimension_ + place % kLeafPoints];
    for (Index k = 0; k < dimension_; ++k) {
      lane[k * kLeafPoints] = points[order_[place]][k];
    }
  }
}

// NOLINTNEXTLINE(misc-no-recursion): each level halves the points
void KdTree::build(Table points, Range places, ThreadPool& pool) {
  const Index cell = std::ssize(cells_);
  cells_.push_back({places});
  boxes_.resize(2 * padded(dimension_) * cells_.size());
  double* low = &boxes_[2 * padded(dimension_) * cell];
  double* high = low + padded(dimension_);
  const auto rows = slice(order_, places);
  std::copy_n(points[rows[0]], dimension_, low);
  std::copy_n(points[rows[0]], dimension_, high);
  for (const Index row : rows) {
    for (Index k = 0; k < dimension_; ++k) {
      low[k] = std::min(low[k], points[row][k]);
      high[k] = std::max(high[k], points[row][k]);
    }
  }
  if (places.size() <= kLeafPoints) {
    return;
  }
  pool.checkpoint();
  Index widest = 0;
  for (Index k = 1; k < dimension_; ++k) {
    widest = high[k] - low[k] > high[widest] - low[widest] ? k : widest;
  }
  const Index lower = round_up(places.size() / 2, kLeafPoints);  // so that leaves are full
  std::ranges::nth_element(rows, rows.begin() + lower, {},
                           [&](Index row) { return std::pair(points[row][widest], row); });
  build(points, {places.begin, places.begin + lower}, pool);
  cells_[cell].upper = std::ssize(cells_);
  build(points, {places.begin + lower, places.end}, pool);
}

void KdTree::find_nearest(const double* query, Candidates& candidates) const {
  visit(0, query, candidates);
}

// NOLINTNEXTLINE(misc-no-recursion): as above
void KdTree::visit(Index cell, const double* query, Candidates& candidates) const {
  if (cells_[cell].upper == 0) {
    scan(cells_[cell].places, query, candidates);
    return;
  }
  std::pair near(squared_distance_to(cell + 1, query), cell + 1);
  std::pair far(squared_distance_to(cells_[cell].upper, query), cells_[cell].upper);
  if (far.first < near.first) {
    std::swap(near, far);
  }
  if (near.first < candidates.bound()) {
    visit(near.second, query, candidates);
  }
  if (far.first < candidates.bound()) {
    visit(far.second, query, candidates);
  }
}

void KdTree::scan(Range places, const double* query, Candidates& candidates) const {
  const double* leaf = &leaves_[places.begin * dimension_];
  Packet<double> sums[kLeafPackets] = {};  // std::array drops vector attributes
  for (Index k = 0; k < dimension_; ++k) {
    const Packet<double> x = broadcast(query[k]);
    GRAMIAN_UNROLL
    for (Index p = 0; p < kLeafPackets; ++p) {
      const Packet<double> difference = psub(load(leaf + k * kLeafPoints + p * kLanes<double>), x);
      sums[p] = pmadd(difference, difference, sums[p]);
    }
  }
  std::array<double, kLeafPoints> distances;
  Packet<double> least = sums[0];
  GRAMIAN_UNROLL
  for (Index p = 0; p < kLeafPackets; ++p) {
    store(&distances[p * kLanes<double>], sums[p]);
    least = pmin(least, sums[p]);
  }
  const double bound = candidates.bound();
  if (Eigen::internal::predux_min(least) >= bound) {
    return;
  }
  std::array<Index, kLeafPoints> near;
  Index count = 0;
  for (Index i = 0; i < places.size(); ++i) {  // without a branch to mispredict
    near[count] = i;
    count += distances[i] < bound ? 1 : 0;
  }
  for (const Index i : std::span(near).first(count)) {
    if (distances[i] < candidates.bound()) {
      candidates.offer(distances[i], order_[places.begin + i]);
    }
  }
}

double KdTree::squared_distance_to(Index cell, const double* query) const {
  const Index width = padded(dimension_);
  const double* low = &boxes_[2 * width * cell];
  Packet<double> sum = broadcast(0.0);
  for (Index k = 0; k < width; k += kLanes<double>) {
    const Packet<double> x = load(query + k);
    const Packet<double> excess = psub(x, pmin(pmax(x, load(low + k)), load(low + width + k)));
    sum = pmadd(excess, excess, sum);
  }
  return predux(sum);
}

}  // namespace gramian
