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
  if (encoding.formula == Formula::kTanimoto && !std::ranges::all_of(encoding.norms, is_moderate)) {
    return false;  // in a ratio, the smallest points count as much as the largest
  }
  return std::ranges::all_of(encoding.scale, is_moderate) && is_moderate(encoding.max_norm) &&
         is_moderate(profile.amplitude) && is_moderate(profile.gamma) &&
         is_moderate(profile.max_value(encoding.max_norm));
}

}  // namespace

class KernelGram::Against final : public Gram {
 public:
  Against(std::shared_ptr<const KernelGram> own, const Points& others, ThreadPool& pool)
      : Gram(own->rows(), others.size(), own->costs()),
        own_(std::move(own)),
        features_(others, own_->encoding_, pool) {}

  std::optional<PrimalForm> primal() const override { return own_->primal_against(features_); }

 private:
  std::unique_ptr<Block<double>> pack_float64(Indices columns) const override {
    return make_kernel_block(own_->profile_, own_->features_, features_, columns);
  }

  std::shared_ptr<const KernelGram> own_;
  Features<double> features_;
};

KernelGram::KernelGram(const Points& points, const Profile& profile, Encoding encoding,
                       ThreadPool& pool)
    : Gram(points.size(), points.size(), {.per_entry = encoding.cost_per_entry()}),
      points_(points),
      profile_(profile),
      encoding_(std::move(encoding)),
      fits_float32_(fits_float32(profile_, encoding_)),
      features_(points_, encoding_, pool) {}

GramPtr KernelGram::against(const Points& others, ThreadPool& pool) const {
  if (others.dimension() != points_.dimension()) {
    throw std::invalid_argument("The two sets of points must have the same number of features.");
  }
  return std::make_shared<Against>(shared_from_this(), others, pool);
}

std::optional<double> KernelGram::constant_diagonal() const {
  if (profile_.metric() == Metric::kDotProduct) {
    return std::nullopt;
  }
  return profile_.amplitude;
}

double KernelGram::cancellation(Index column) const {
  if (encoding_.formula == Formula::kTanimoto) {
    return 3;  // (‖x‖² + ‖y‖² + |x·y|) over the union, at most
  }
  if (encoding_.formula != Formula::kExpandedSquare) {
    return 1;
  }
  return 1 + 2 * encoding_.norms[column] * profile_.max_slope(0) / profile_.max_value(0);
}

// The error of the metric times the profile's slope, plus the profile's own. A sum of m terms is
// taken to be off by (2 + √m) u times their size. Where a decaying kernel is not negligible, the
// row lies near the column, so that the column's norm stands for both.
ColumnBounds KernelGram::bounds(Index column) const {
  if (!fits_float32_) {
    return {};
  }
  constexpr double kUnit = std::numeric_limits<float>::epsilon() / 2;
  const double sum_error = (2 + std::sqrt(encoding_.features_per_entry)) * kUnit;
  const double norm = encoding_.norms[column];
  const double largest_product = std::sqrt(norm * encoding_.max_norm);
  const double magnitude = profile_.max_value(largest_product);
  double error = (2 + profile_.degree) * kUnit * magnitude;
  switch (encoding_.formula) {
    case Formula::kDotProduct:
      error += profile_.max_slope(largest_product) * sum_error * largest_product;
      break;
    case Formula::kExpandedSquare:
      error += sum_error * (2 * norm * profile_.max_slope(0) + magnitude);
      break;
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
  const std::scoped_lock lock(float32_mutex_);
  if (!float32_features_) {
    float32_features_ = std::make_unique<Features<float>>(points_, encoding_, pool);
  }
}

std::optional<PrimalForm> KernelGram::primal_against(const Features<double>& columns) const {
  if (profile_.family != Family::kLinear) {
    return std::nullopt;
  }
  return PrimalForm{&features_, &columns, profile_.amplitude, costs().per_entry};
}

std::optional<PolynomialForm> KernelGram::polynomial() const {
  if (profile_.family != Family::kPolynomial) {
    return std::nullopt;
  }
  return PolynomialForm{&features_, profile_};
}

std::vector<Index> KernelGram::originals(ThreadPool& pool) const {
  return first_copies(features_, rows(), pool);
}

std::unique_ptr<SpatialIndex> KernelGram::spatial_index(ThreadPool& pool) const {
  if (!is_distance(profile_.metric()) || points_.dimension() > tuning::kMaxIndexedDimension ||
      !fits_float32_) {
    return nullptr;
  }
  return std::make_unique<SpatialIndex>(points_, profile_, encoding_, pool);
}

std::unique_ptr<Block<double>> KernelGram::pack_float64(Indices columns) const {
  return make_kernel_block(profile_, features_, features_, columns);
}

std::unique_ptr<Block<float>> KernelGram::pack_float32(Indices columns) const {
  return make_kernel_block(profile_, *float32_features_, *float32_features_, columns);
}

}  // namespace gramian
