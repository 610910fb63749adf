#include "gram/kernel_gram.hpp"

#include <cmath>
#include <stdexcept>

#include "gram/kernel_block.hpp"
#include "points/copies.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

// Far enough inside float32's range that no product or sum of two such numbers leaves it.
bool is_moderate(double x) { return x == 0 || (std::abs(x) > 1e-15 && std::abs(x) < 1e15); }

bool fits_float32(const Profile& profile, const Encoding& encoding) {
  if (encoding.layout.formula == Formula::kTanimoto &&
      !std::ranges::all_of(encoding.norms, is_moderate)) {
    return false;  // in a ratio, the smallest points count as much as the largest
  }
  return std::ranges::all_of(encoding.scale, is_moderate) && is_moderate(encoding.max_norm) &&
         is_moderate(profile.amplitude) && is_moderate(profile.gamma) &&
         is_moderate(profile.max_value(encoding.max_norm));
}

std::unique_ptr<const GridPoints> place_on_a_grid(const Points& points, const Profile& profile,
                                                  const Encoding& encoding, ThreadPool& pool) {
  if (std::optional<Grid> grid = find_grid(points, profile, encoding, pool)) {
    if (GridPoints placed(points, std::move(*grid), pool); placed.serves_float32()) {
      return std::make_unique<GridPoints>(std::move(placed));
    }
  }
  return nullptr;
}

}  // namespace

class KernelGram::Against final : public Gram {
 public:
  Against(std::shared_ptr<const KernelGram> own, const Points& others, ThreadPool& pool)
      : Gram(own->rows(), others.size(), own->costs()),
        own_(std::move(own)),
        features_(others, own_->encoding_, pool) {}

  std::optional<PrimalForm> primal() const override { return own_->primal_against(&features_); }

 private:
  std::unique_ptr<Block<double>> pack_float64(Indices columns) const override {
    return make_kernel_block(own_->profile_, *own_->features_, features_, columns);
  }

  std::shared_ptr<const KernelGram> own_;
  Features<double> features_;
};

class KernelGram::AgainstOnGrid final : public Gram {
 public:
  AgainstOnGrid(std::shared_ptr<const KernelGram> own, GridPoints others, Index count)
      : Gram(own->rows(), count, own->costs()), own_(std::move(own)), others_(std::move(others)) {}

 private:
  std::unique_ptr<Block<double>> pack_float64(Indices columns) const override {
    return make_kernel_block<double>(own_->profile_, *own_->on_grid_, others_, columns);
  }

  std::shared_ptr<const KernelGram> own_;
  GridPoints others_;
};

KernelGram::KernelGram(const Points& points, const Profile& profile, Encoding encoding,
                       ThreadPool& pool)
    : KernelGram(points, profile, place_on_a_grid(points, profile, encoding, pool), encoding,
                 pool) {}

KernelGram::KernelGram(const Points& points, const Profile& profile,
                       std::unique_ptr<const GridPoints> on_grid, Encoding& encoding,
                       ThreadPool& pool)
    : Gram(points.size(), points.size(),
           {on_grid ? on_grid->grid().cost_per_entry : encoding.layout.cost_per_entry()}),
      points_(points),
      profile_(profile),
      encoding_(std::move(encoding)),
      fits_float32_(fits_float32(profile_, encoding_)),
      on_grid_(std::move(on_grid)) {
  if (!is_exactly_on_grid()) {
    prepare_float64(pool);
  }
}

GramPtr KernelGram::against(const Points& others, ThreadPool& pool) const {
  if (others.dimension() != points_.dimension()) {
    throw std::invalid_argument("The two sets of points must have the same number of features.");
  }
  if (is_exactly_on_grid()) {
    if (GridPoints placed(others, on_grid_->grid(), pool); placed.serves_float64()) {
      return std::make_shared<AgainstOnGrid>(shared_from_this(), std::move(placed), others.size());
    }
  }
  prepare_float64(pool);
  return std::make_shared<Against>(shared_from_this(), others, pool);
}

std::optional<double> KernelGram::constant_diagonal() const {
  if (profile_.metric() == Metric::kDotProduct) {
    return std::nullopt;
  }
  return profile_.amplitude;
}

// A distance is off by at most twice the displacement, and the slope of a profile by the distance
// is at most the amplitude, times √α for the rational quadratic.
double KernelGram::relative_grid_error() const {
  return 2 * on_grid_->displacement() * std::sqrt(std::max(profile_.alpha, 1.0));
}

double KernelGram::cancellation(Index column) const {
  if (is_exactly_on_grid()) {
    return 1 + relative_grid_error() / std::numeric_limits<double>::epsilon();
  }
  switch (encoding_.layout.formula) {
    case Formula::kTanimoto:
      return 3;  // (‖x‖² + ‖y‖² + |x·y|) over the union, at most
    case Formula::kExpandedSquare:
    case Formula::kMixedSquare:
      return 1 + 2 * features_->offset(column) * profile_.relative_slope();
    default:
      return 1;
  }
}

// The error of the metric times the profile's slope, plus the profile's own. A sum of m terms is
// taken to be off by (2 + √m) u times their size. Where a decaying kernel is not negligible, the
// row lies near the column, so that the column's norm stands for both.
ColumnBounds KernelGram::bounds(Index column) const {
  if (!fits_float32_) {
    return {};
  }
  constexpr double kUnit = std::numeric_limits<float>::epsilon() / 2;
  const double sum_error = (2 + std::sqrt(encoding_.layout.features_per_entry)) * kUnit;
  const double norm = encoding_.norms[column];
  const double largest_product = std::sqrt(norm * encoding_.max_norm);
  const double magnitude = profile_.max_value(largest_product);
  double error = (2 + profile_.degree) * kUnit * magnitude;
  if (on_grid_) {  // the metric s is rounded three times, and s times the slope is at most 1
    return {magnitude, error + magnitude * (3 * kUnit + relative_grid_error())};
  }
  switch (encoding_.layout.formula) {
    case Formula::kDotProduct:
      error += profile_.max_slope(largest_product) * sum_error * largest_product;
      break;
    case Formula::kExpandedSquare:
      error += sum_error * (2 * norm * profile_.max_slope(0) + magnitude);
      break;
    case Formula::kMixedSquare:
      error += sum_error * 2 * features_->offset(column) * profile_.max_slope(0);
      [[fallthrough]];
    case Formula::kSquaredDifferences:  // each point moves by u times its length
      error +=
          magnitude * (4 * kUnit * std::sqrt(norm * std::max(profile_.alpha, 1.0)) + sum_error);
      break;
    case Formula::kAbsoluteDifferences:
      error += magnitude * (2 * kUnit * norm + sum_error);
      break;
    // Over the union U, the slope by x·y is at most 2/U, and its terms sum to at most U in size.
    // The slope by the norms is at most 1/U, and they are at most 2U, and off by 4u of that.
    case Formula::kTanimoto:
      error += magnitude * (2 * sum_error + 8 * kUnit);
      break;
  }
  return {magnitude, error};
}

void KernelGram::prepare_float32(ThreadPool& pool) const {
  const std::scoped_lock lock(features_mutex_);
  if (!float32_features_ && !on_grid_) {
    float32_features_ = std::make_unique<Features<float>>(points_, encoding_, pool);
  }
}

void KernelGram::prepare_float64(ThreadPool& pool) const {
  const std::scoped_lock lock(features_mutex_);
  if (!features_) {
    features_ = std::make_unique<Features<double>>(points_, encoding_, pool);
  }
}

std::optional<PrimalForm> KernelGram::primal() const {
  return on_grid_ ? std::nullopt : primal_against(features_.get());
}

std::optional<PrimalForm> KernelGram::primal_against(const Features<double>* columns) const {
  if (profile_.family != Family::kLinear) {
    return std::nullopt;
  }
  return PrimalForm{features_.get(), columns, profile_.amplitude, costs().per_entry};
}

std::optional<PolynomialForm> KernelGram::polynomial() const {
  if (profile_.family != Family::kPolynomial) {
    return std::nullopt;
  }
  return PolynomialForm{features_.get(), profile_};
}

std::vector<Index> KernelGram::originals(ThreadPool& pool) const {
  return is_exactly_on_grid() ? first_copies(*on_grid_, rows(), pool)
                              : first_copies(*features_, rows(), pool);
}

std::unique_ptr<SpatialIndex> KernelGram::spatial_index(ThreadPool& pool) const {
  if (!is_distance(profile_.metric()) || points_.dimension() > tuning::kMaxIndexedDimension ||
      !fits_float32_) {
    return nullptr;
  }
  return std::make_unique<SpatialIndex>(points_, profile_, encoding_, pool);
}

std::unique_ptr<Block<double>> KernelGram::pack_float64(Indices columns) const {
  return is_exactly_on_grid() ? make_kernel_block<double>(profile_, *on_grid_, *on_grid_, columns)
                              : make_kernel_block(profile_, *features_, *features_, columns);
}

std::unique_ptr<Block<float>> KernelGram::pack_float32(Indices columns) const {
  return on_grid_ ? make_kernel_block<float>(profile_, *on_grid_, *on_grid_, columns)
                  : make_kernel_block(profile_, *float32_features_, *float32_features_, columns);
}

}  // namespace gramian
