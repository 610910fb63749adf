#include "spatial/spatial_index.hpp"

#include <array>
#include <cmath>

#include "linalg/simd.hpp"

namespace gramian {
namespace {

constexpr Index kLeafSize = 32;
constexpr Index kSampleSize = 64;

}  // namespace

void SpatialIndex::Box::include(const Box& other) {
  for (std::size_t k = 0; k < low.size(); ++k) {
    low[k] = std::min(low[k], other.low[k]);
    high[k] = std::max(high[k], other.high[k]);
  }
}

float SpatialIndex::Box::squared_distance(const Box& other) const {
  const Packet<float> zero = broadcast(0.0F);
  Packet<float> sum = zero;
  for (std::size_t k = 0; k < low.size(); k += kLanes<float>) {
    const Packet<float> above = psub(load(&low[k]), load(&other.high[k]));
    const Packet<float> below = psub(load(&other.low[k]), load(&high[k]));
    const Packet<float> space = pmax(pmax(above, below), zero);
    sum = pmadd(space, space, sum);
  }
  return predux(sum);
}

SpatialIndex::SpatialIndex(const Points& points, const Profile& profile, const Encoding& encoding,
                           ThreadPool& pool)
    : profile_(profile),
      size_(points.size()),
      stride_(round_up(std::max<Index>(points.dimension(), 1), kLanes<float>)),
      rounding_(std::numeric_limits<float>::epsilon() * (profile.metric() == Metric::kL1Distance
                                                             ? encoding.max_norm
                                                             : std::sqrt(encoding.max_norm))),
      coordinates_(size_ * stride_) {
  pool.for_each_piece(size_, kPointsPerTask, operations_to_read(points), [&](Range piece) {
    std::vector<double> scratch;
    for (Index i = piece.begin; i < piece.end; ++i) {
      float* point = coordinates_.data() + i * stride_;
      std::fill_n(point, stride_, 0.0F);
      points.for_each_offset(i, encoding.centre, scratch, [&](Index k, double offset) {
        point[k] = static_cast<float>(offset * encoding.scale_of(k));
      });
    }
  });
}

std::vector<Index> SpatialIndex::ranks(std::vector<Index> order, ThreadPool& pool) const {
  for (std::vector<Range> cells{{0, std::ssize(order)}}; !cells.empty();) {
    std::vector<Range> halves(2 * cells.size());
    const auto operations = static_cast<double>(cells.size()) * 1e4;
    pool.for_each_piece(std::ssize(cells), ceil_div(std::ssize(cells), 64), operations,
                        [&](Range piece) {
                          for (Index i = piece.begin; i < piece.end; ++i) {
                            const Index middle = cells[i].begin + split(slice(order, cells[i]));
                            halves[2 * i] = {cells[i].begin, middle};
                            halves[2 * i + 1] = {middle, cells[i].end};
                          }
                        });
    std::erase_if(halves, [](Range cell) { return cell.size() <= kLeafSize; });
    cells = std::move(halves);
  }
  std::vector<Index> ranks(size_);
  for (Index place = 0; place < std::ssize(order); ++place) {
    ranks[order[place]] = place;
  }
  return ranks;
}

// Cuts the widest side of a sample's box in the middle, which keeps discrete values together as a
// median would not, and returns the size of the lower part.
Index SpatialIndex::split(std::span<Index> cell) const {
  const Box box = box_around(evenly_spaced(cell, kSampleSize));
  Index widest = 0;
  for (Index k = 1; k < stride_; ++k) {
    if (box.high[k] - box.low[k] > box.high[widest] - box.low[widest]) {
      widest = k;
    }
  }
  const float middle = std::midpoint(box.low[widest], box.high[widest]);
  if (!(middle < box.high[widest])) {
    return std::ssize(cell) / 2;
  }
  Index lower = 0;
  for (Index& point : cell) {  // a partition without a branch to mispredict
    const bool is_lower = coordinates(point)[widest] <= middle;
    std::swap(point, cell[lower]);
    lower += is_lower ? 1 : 0;
  }
  return lower;
}

SpatialIndex::Box SpatialIndex::box_around(Indices points) const {
  constexpr float kFar = std::numeric_limits<float>::infinity();
  Box box{std::vector(stride_, kFar), std::vector(stride_, -kFar)};
  for (const Index point : points) {
    for (Index k = 0; k < stride_; k += kLanes<float>) {
      const Packet<float> x = load(coordinates(point) + k);
      store(&box.low[k], pmin(load(&box.low[k]), x));
      store(&box.high[k], pmax(load(&box.high[k]), x));
    }
  }
  return box;
}

float SpatialIndex::squared_cutoff_radius(double negligible) const {
  const double radius =
      (std::sqrt(profile_.squared_cutoff_radius(negligible)) + rounding_) * (1 + 1e-4);
  return static_cast<float>(std::min<double>(radius * radius, std::numeric_limits<float>::max()));
}

void SpatialIndex::squared_distances(Indices points, const Box& box, std::span<float> out) const {
  constexpr Index kBatch = 4;  // independent sums, which share the loads of the box
  const Index count = std::ssize(points);
  for (Index first = 0; first < count; first += kBatch) {
    std::array<const float*, kBatch> batch;
    for (Index b = 0; b < kBatch; ++b) {
      batch[b] = coordinates(points[std::min(first + b, count - 1)]);
    }
    Packet<float> sums[kBatch] = {};  // std::array drops vector attributes
    for (Index k = 0; k < stride_; k += kLanes<float>) {
      const Packet<float> low = load(&box.low[k]);
      const Packet<float> high = load(&box.high[k]);
      GRAMIAN_UNROLL
      for (Index b = 0; b < kBatch; ++b) {
        const Packet<float> x = load(batch[b] + k);
        const Packet<float> excess = psub(x, pmin(pmax(x, low), high));
        sums[b] = pmadd(excess, excess, sums[b]);
      }
    }
    GRAMIAN_UNROLL
    for (Index b = 0; b < kBatch; ++b) {
      out[std::min(first + b, count - 1)] = predux(sums[b]);
    }
  }
}

double SpatialIndex::share_negligible(double negligible) const {
  const std::vector<Index> sample = evenly_spaced(indices_of({0, size_}), kSampleSize);
  const float squared_radius = squared_cutoff_radius(negligible);
  std::vector<float> distances(sample.size());
  Index far = 0;
  for (const Index column : sample) {
    squared_distances(sample, box_around(std::span(&column, 1)), distances);
    far +=
        std::ranges::count_if(distances, [=](float distance) { return distance > squared_radius; });
  }
  return static_cast<double>(far) / static_cast<double>(sample.size() * sample.size());
}

}  // namespace gramian
