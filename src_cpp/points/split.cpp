#include "points/split.hpp"

#include <cmath>
#include <map>

#include "points/sample.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

using FeatureList = std::vector<std::int32_t>;

FeatureList features_of(const OffsetsByFeature& offsets) {
  FeatureList features;
  for (const auto& entry : offsets) {
    features.push_back(entry.first);
  }
  return features;
}

// By their squares among these points, in the kernel's units. If there are too many, the largest.
FeatureList large_features(const Points& points, Indices rows, const Profile& profile,
                           const Encoding& encoding, ThreadPool& pool) {
  const double slope = profile.relative_slope();
  std::map<std::int32_t, double> totals;
  std::vector<double> scratch;
  for (const Index i : rows) {
    pool.checkpoint();
    points.for_each_offset(i, encoding.centre, scratch, [&](Index k, double offset) {
      const double x = offset * encoding.scale_of(k);
      if (slope * x * x > tuning::kLargeMeanSquare) {
        totals[static_cast<std::int32_t>(k)] += slope * x * x;
      }
    });
  }
  const double least = std::min(tuning::kLargeMeanSquare * static_cast<double>(rows.size()),
                                tuning::kLargeTotalSquare);
  FeatureList large;
  for (const auto& [feature, total] : totals) {
    if (total > least) {
      large.push_back(feature);
    }
  }
  std::ranges::stable_sort(large, std::greater(), [&](std::int32_t k) { return totals[k]; });
  const double most = tuning::kLargeFeatures + tuning::kLargeFeaturesPerNonzero * encoding.nonzeros;
  large.resize(std::min(large.size(), static_cast<std::size_t>(most)));
  std::ranges::sort(large);
  return large;
}

// Only the common features count as taken from the rest, which errs on the costly side.
Layout split_layout(Formula formula, FeatureList dense, const Encoding& encoding,
                    const OffsetsByFeature& common, Index sample_size) {
  double rest = encoding.nonzeros;
  for (const std::int32_t feature : dense) {
    if (const auto found = common.find(feature); found != common.end()) {
      rest -= static_cast<double>(found->second.size()) / static_cast<double>(sample_size);
    }
  }
  const double features = static_cast<double>(dense.size()) + std::max(rest, 0.0);
  return {formula, true, std::move(dense), features};
}

std::vector<double> norms_of_the_rest(const Points& points, const Encoding& encoding,
                                      const Layout& layout, ThreadPool& pool) {
  std::vector<double> norms(points.size());
  pool.for_each_piece(points.size(), kPointsPerTask, operations_to_read(points), [&](Range piece) {
    std::vector<double> scratch;
    for (Index i = piece.begin; i < piece.end; ++i) {
      layout.for_each_nonzero(
          points, i, encoding.centre, scratch, [](Index /*place*/, double /*offset*/) {},
          [&](Index k, double offset) {
            const double x = offset * encoding.scale_of(k);
            norms[i] += x * x;
          });
    }
  });
  return norms;
}

}  // namespace

void split_if_better(const Points& points, const Profile& profile, Encoding& encoding,
                     ThreadPool& pool) {
  if (profile.metric() != Metric::kSquaredDistance || !std::isfinite(profile.relative_slope()) ||
      encoding.nonzeros >= tuning::kMaxDensityToSplit * static_cast<double>(points.dimension())) {
    return;
  }
  const std::vector<Index> sample = sample_of(points);
  const OffsetsByFeature common =
      frequent_offsets(points, encoding.centre, 1 / tuning::kNonzeroCost);
  const auto split = [&](Formula formula, FeatureList dense) {
    return split_layout(formula, std::move(dense), encoding, common, std::ssize(sample));
  };
  Layout& best = encoding.layout;
  const bool is_expanded = best.formula == Formula::kExpandedSquare;
  if (is_expanded) {
    Layout layout = split(Formula::kExpandedSquare, features_of(common));
    if (!layout.dense_features.empty() && layout.cost_per_entry() < best.cost_per_entry()) {
      best = std::move(layout);
    }
    if (profile.relative_slope() * encoding.max_norm <= tuning::kHarmlessNorm) {
      return;
    }
  }
  // Where the expansion has failed, a single point may be the cause.
  const std::vector<Index> rows = is_expanded ? sample : indices_of({0, points.size()});
  Layout layout =
      split(Formula::kMixedSquare, large_features(points, rows, profile, encoding, pool));
  if (!layout.dense_features.empty() &&
      layout.cost_per_entry() <= tuning::kCostWorthDigits * best.cost_per_entry() &&
      expansion_keeps_digits(profile, norms_of_the_rest(points, encoding, layout, pool))) {
    best = std::move(layout);
  }
}

}  // namespace gramian
