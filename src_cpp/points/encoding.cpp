#include "points/encoding.hpp"

#include <Eigen/Core>
#include <cmath>
#include <stdexcept>

#include "points/sample.hpp"
#include "points/split.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

// With these, the expansion is off by about 1e-13 on typical entries, and 1e-11 between outliers.
constexpr double kMaxMeanNormToExpand = 512;
constexpr double kMaxNormToExpand = 32768;

double sparse_cost(double nonzeros) {
  return tuning::kNonzeroCost * nonzeros + tuning::kSparseSetUpCost;
}

// A point's norm, and the number of its features that differ from the centre.
std::pair<double, Index> measure_point(const Points& points, Index i, Metric metric,
                                       const Encoding& encoding, std::vector<double>& scratch) {
  if (encoding.centre.is_dense() && encoding.scale.size() == 1 && metric != Metric::kL1Distance) {
    const auto offsets =  // the usual case, in SIMD
        Eigen::ArrayXd::Map(points.dense_row(i, scratch).data(), points.dimension()) -
        Eigen::ArrayXd::Map(encoding.centre.values.data(), points.dimension());
    return {(offsets * encoding.scale.front()).square().sum(), (offsets != 0).count()};
  }
  double norm = 0;
  Index nonzeros = 0;
  points.for_each_offset(i, encoding.centre, scratch, [&](Index k, double offset) {
    const double x = offset * encoding.scale_of(k);
    norm += metric == Metric::kL1Distance ? std::abs(x) : x * x;
    nonzeros += offset != 0 ? 1 : 0;
  });
  return {norm, nonzeros};
}

// Sets the norms, and the mean number of nonzeros.
void survey(const Points& points, Metric metric, Encoding& encoding, ThreadPool& pool) {
  encoding.norms.resize(points.size());
  std::atomic<Index> total = 0;
  pool.for_each_piece(points.size(), kPointsPerTask, operations_to_read(points), [&](Range piece) {
    std::vector<double> scratch;
    Index in_piece = 0;
    for (Index i = piece.begin; i < piece.end; ++i) {
      const auto [norm, nonzeros] = measure_point(points, i, metric, encoding, scratch);
      encoding.norms[i] = norm;
      in_piece += nonzeros;
    }
    total += in_piece;
  });
  encoding.max_norm = points.size() > 0 ? std::ranges::max(encoding.norms) : 0;
  encoding.nonzeros =
      static_cast<double>(total) / static_cast<double>(std::max<Index>(points.size(), 1));
}

std::vector<std::int32_t> features_in_use(const CsrView& matrix, ThreadPool& pool) {
  const auto stored = slice(matrix.features, {matrix.row_starts.front(), matrix.row_starts.back()});
  std::vector<std::int32_t> features(stored.begin(), stored.end());
  Index comparisons = 0;
  std::ranges::sort(features, [&](std::int32_t a, std::int32_t b) {
    if (++comparisons % 1000000 == 0) {
      pool.checkpoint();
    }
    return a < b;
  });
  features.erase(std::unique(features.begin(), features.end()), features.end());
  return features;
}

Formula choose_formula(const Profile& profile, const Encoding& encoding) {
  switch (profile.metric()) {
    case Metric::kDotProduct:
      return Formula::kDotProduct;
    case Metric::kL1Distance:
      return Formula::kAbsoluteDifferences;
    case Metric::kTanimoto:
      return Formula::kTanimoto;
    case Metric::kSquaredDistance:
      break;
  }
  return expansion_keeps_digits(profile, encoding.norms) ? Formula::kExpandedSquare
                                                         : Formula::kSquaredDifferences;
}

}  // namespace

bool expansion_keeps_digits(const Profile& profile, std::span<const double> norms) {
  const double slope = profile.relative_slope();
  const double total = std::accumulate(norms.begin(), norms.end(), 0.0);
  return slope * total <= kMaxMeanNormToExpand * static_cast<double>(norms.size()) &&
         std::ranges::all_of(norms, [=](double norm) { return slope * norm <= kMaxNormToExpand; });
}

double Layout::cost_per_entry() const {
  if (takes_differences(formula)) {
    const double per_feature = sparse ? tuning::kMergedNonzeroCost : tuning::kDifferenceCost;
    return per_feature * features_per_entry + tuning::kProfileCost;
  }
  if (dense_features.empty()) {
    return (sparse ? sparse_cost(features_per_entry) : features_per_entry) + tuning::kProfileCost;
  }
  const auto dense = static_cast<double>(dense_features.size());
  return dense * (formula == Formula::kMixedSquare ? tuning::kDifferenceCost : 1) +
         sparse_cost(features_per_entry - dense) + tuning::kSplitCost + tuning::kProfileCost;
}

Encoding choose_encoding(const Points& points, const Profile& profile, std::vector<double> scale,
                         ThreadPool& pool) {
  if (scale.size() != 1 && std::ssize(scale) != points.dimension()) {
    throw std::invalid_argument("The kernel needs one length scale, or one per feature.");
  }
  for (double& factor : scale) {
    factor *= profile.unit();
    if (!std::isfinite(factor) || factor < 0) {
      throw std::invalid_argument(
          "The kernel's length scale is too small for float64, or not positive. Make it larger.");
    }
  }
  Encoding encoding;
  encoding.scale = std::move(scale);

  const auto dimension = static_cast<double>(points.dimension());
  const double stored =
      points.stored_values() / static_cast<double>(std::max<Index>(points.size(), 1));
  const bool must_stay_sparse = points.csr() != nullptr && sparse_cost(stored) < dimension;
  if (is_distance(profile.metric())) {
    encoding.centre = must_stay_sparse ? sparse_median(points) : dense_median(points);
  }
  survey(points, profile.metric(), encoding, pool);
  Layout& layout = encoding.layout;
  layout.formula = choose_formula(profile, encoding);
  layout.sparse = must_stay_sparse || (!takes_differences(layout.formula) &&
                                       sparse_cost(encoding.nonzeros) < dimension);
  layout.features_per_entry = layout.sparse ? encoding.nonzeros : dimension;
  split_if_better(points, profile, encoding, pool);
  if (must_stay_sparse && !takes_differences(layout.formula) &&
      dimension > points.stored_values()) {
    encoding.vocabulary = features_in_use(*points.csr(), pool);
  }
  return encoding;
}

}  // namespace gramian
