#include "points/grid.hpp"

#include <cmath>

#include "linalg/word_products.hpp"
#include "points/sample.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

// In steps. It only picks a candidate: GridPoints measures how far each point is from the grid.
constexpr double kNearLevel = 1e-3;

struct Extent {
  Eigen::ArrayXd lows;
  Eigen::ArrayXd highs;

  template <class Array>
  void include(const Array& low, const Array& high) {
    lows = lows.min(low);
    highs = highs.max(high);
  }
  double widest() const { return (highs - lows).maxCoeff(); }
};

Extent extent_of(const Points& points, Indices rows) {
  const auto far =
      Eigen::ArrayXd::Constant(points.dimension(), std::numeric_limits<double>::infinity());
  Extent extent{far, -far};
  std::vector<double> scratch;
  for (const Index i : rows) {
    const auto point = Eigen::ArrayXd::Map(points.dense_row(i, scratch).data(), points.dimension());
    extent.include(point, point);
  }
  return extent;
}

Extent extent_of_all(const Points& points, ThreadPool& pool) {
  constexpr Index kTasks = 32;
  const Index length = ceil_div(points.size(), kTasks);
  std::vector<Extent> parts(ceil_div(points.size(), length));
  pool.for_each_piece(points.size(), length, operations_to_read(points), [&](Range piece) {
    parts[piece.begin / length] = extent_of(points, indices_of(piece));
  });
  Extent whole = parts.front();
  for (const Extent& part : parts) {
    whole.include(part.lows, part.highs);
  }
  return whole;
}

// Whether each feature of these points is a whole number of steps from its low.
bool is_on_levels(const Points& points, Indices rows, const Eigen::ArrayXd& lows, double step) {
  std::vector<double> scratch;
  return std::ranges::all_of(rows, [&](Index i) {
    const auto point = points.dense_row(i, scratch);
    for (Index k = 0; k < lows.size(); ++k) {
      const double level = (point[k] - lows[k]) / step;
      if (!(std::abs(level - std::round(level)) <= kNearLevel)) {
        return false;
      }
    }
    return true;
  });
}

// The longest step that puts these points on levels, of which the extent spans at most 256.
std::optional<double> longest_step(const Points& points, Indices rows, const Extent& extent) {
  const double widest = extent.widest();
  for (int steps = 1; steps <= 255; ++steps) {
    if (is_on_levels(points, rows, extent.lows, widest / steps)) {
      return widest / steps;
    }
  }
  return std::nullopt;
}

// For points that take two values in all. A set holds the features that differ from the centre.
std::optional<Grid> grid_of_sets(const Points& points, const Centre& centre) {
  const std::vector<Index> sample = sample_of(points);
  const Extent extent = extent_of(points, sample);
  const double low = extent.lows.minCoeff();
  const double step = extent.highs.maxCoeff() - low;
  if (!is_on_levels(points, sample, Eigen::ArrayXd::Constant(points.dimension(), low), step)) {
    return std::nullopt;
  }
  // A centre's feature is 0 unless it is listed.
  const auto step_from = [&](double origin) { return origin > low + step / 2 ? -step : step; };
  std::vector<double> steps(points.dimension(), step_from(0));
  for (std::size_t i = 0; i < centre.values.size(); ++i) {
    steps[centre.is_dense() ? i : centre.features[i]] = step_from(centre.values[i]);
  }
  return Grid{Packing::kSets, centre, std::move(steps)};
}

std::optional<Grid> grid_of_levels(const Points& points, Packing packing, ThreadPool& pool) {
  const std::vector<Index> sample = sample_of(points);
  if (!longest_step(points, sample, extent_of(points, sample))) {
    return std::nullopt;
  }
  const Extent extent = extent_of_all(points, pool);
  const std::optional<double> step = longest_step(points, sample, extent);
  if (!step) {
    return std::nullopt;
  }
  return Grid{packing,
              {{extent.lows.begin(), extent.lows.end()}, {}},
              std::vector(points.dimension(), *step)};
}

}  // namespace

std::optional<Grid> find_grid(const Points& points, const Profile& profile,
                              const Encoding& encoding, ThreadPool& pool) {
  if (profile.metric() != Metric::kSquaredDistance || encoding.scale.size() != 1 ||
      points.size() < tuning::kMinPointsForGrid || points.dimension() > kMaxGridDimension) {
    return std::nullopt;
  }
  const Packing packing = has_byte_products() ? Packing::kBytes : Packing::kShorts;
  const double short_cost = kHasShortProducts ? tuning::kShortCost : tuning::kUnpackedShortCost;
  const double level_cost = packing == Packing::kBytes ? tuning::kByteCost : short_cost;
  const double fixed_cost = tuning::kGridSetUpCost + tuning::kProfileCost;
  const double as_levels = fixed_cost + level_cost * static_cast<double>(points.dimension());
  const double as_sets = fixed_cost + tuning::kMemberCost * encoding.nonzeros;
  const double as_encoded = encoding.layout.cost_per_entry();

  std::optional<Grid> grid;
  if (as_sets < std::min(as_levels, as_encoded) && points.dimension() <= kMaxSetDimension) {
    grid = grid_of_sets(points, encoding.centre);
  }
  if (!grid && as_levels < as_encoded) {
    grid = grid_of_levels(points, packing, pool);
  }
  if (!grid) {
    return std::nullopt;
  }
  grid->cost_per_entry = grid->packing == Packing::kSets ? as_sets : as_levels;
  grid->unit = std::abs(grid->steps.front()) * encoding.scale.front();
  // The step must have an inverse, and the unit a square in float32.
  const bool is_moderate =
      std::isnormal(grid->steps.front()) && grid->unit > 1e-12 && grid->unit < 1e12;
  return is_moderate ? grid : std::nullopt;
}

}  // namespace gramian
