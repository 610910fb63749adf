#include "points/encoding.hpp"

#include <cmath>
#include <stdexcept>

#include "runtime/tuning.hpp"

namespace gramian {
namespace {

// With these, the expansion is off by about 1e-13 on typical entries, and 1e-11 between outliers.
constexpr double kMaxMeanNormToExpand = 512;
constexpr double kMaxNormToExpand = 32768;

double sparse_cost(double nonzeros) {
  return tuning::kNonzeroCost * nonzeros + tuning::kSparseSetUpCost;
}

std::vector<double> sample_median(const Points& points) {
  const Index count = std::min<Index>(points.size(), 63);
  const Index dimension = points.dimension();
  std::vector<double> by_feature(count * dimension);
  std::vector<double> scratch;
  for (Index s = 0; s < count; ++s) {
    const auto row = points.dense_row(s * points.size() / count, scratch);
    for (Index k = 0; k < dimension; ++k) {
      by_feature[k * count + s] = row[k];
    }
  }
  std::vector<double> median(count > 0 ? dimension : 0);
  for (Index k = 0; k < std::ssize(median); ++k) {
    const auto values = slice(by_feature, {k * count, (k + 1) * count});
    std::ranges::nth_element(values, values.begin() + count / 2);
    median[k] = values[count / 2];
  }
  return median;
}

// Sets the norms, and returns the mean number of features that differ from the centre.
double survey(const Points& points, Metric metric, Encoding& encoding, ThreadPool& pool) {
  encoding.norms.resize(points.size());
  std::atomic<Index> total = 0;
  const auto survey_piece = [&](Range piece) {
    std::vector<double> scratch;
    Index nonzeros = 0;
    for (Index i = piece.begin; i < piece.end; ++i) {
      double norm = 0;
      points.for_each_offset(i, encoding.centre, scratch, [&](Index k, double offset) {
        const double x = offset * encoding.scale_of(k);
        norm += metric == Metric::kL1Distance ? std::abs(x) : x * x;
        nonzeros += offset != 0 ? 1 : 0;
      });
      encoding.norms[i] = norm;
    }
    total += nonzeros;
  };
  pool.for_each_piece(points.size(), kPointsPerTask, operations_to_read(points), survey_piece);
  encoding.max_norm = points.size() > 0 ? std::ranges::max(encoding.norms) : 0;
  return static_cast<double>(total) / static_cast<double>(std::max<Index>(points.size(), 1));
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
  const auto& norms = encoding.norms;
  const double slope = profile.max_slope(0) / profile.max_value(0);
  const double total = std::accumulate(norms.begin(), norms.end(), 0.0);
  const bool keeps_digits =
      slope * total <= kMaxMeanNormToExpand * static_cast<double>(norms.size()) &&
      slope * encoding.max_norm <= kMaxNormToExpand;
  return keeps_digits ? Formula::kExpandedSquare : Formula::kSquaredDifferences;
}

}  // namespace

double Encoding::cost_per_entry() const {
  if (takes_differences(formula)) {
    const double per_feature = sparse ? tuning::kMergedNonzeroCost : tuning::kDifferenceCost;
    return per_feature * features_per_entry + tuning::kProfileCost;
  }
  return (sparse ? sparse_cost(features_per_entry) : features_per_entry) + tuning::kProfileCost;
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
  if (is_distance(profile.metric()) && !must_stay_sparse) {
    encoding.centre = sample_median(points);
  }
  const double nonzeros = survey(points, profile.metric(), encoding, pool);
  encoding.formula = choose_formula(profile, encoding);
  encoding.sparse = must_stay_sparse ||
                    (!takes_differences(encoding.formula) && sparse_cost(nonzeros) < dimension);
  encoding.features_per_entry = encoding.sparse ? nonzeros : dimension;
  if (must_stay_sparse && !takes_differences(encoding.formula) &&
      dimension > points.stored_values()) {
    encoding.vocabulary = features_in_use(*points.csr(), pool);
  }
  return encoding;
}

}  // namespace gramian
