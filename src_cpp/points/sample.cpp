#include "points/sample.hpp"

namespace gramian {
namespace {

constexpr Index kSampledPoints = 63;

double median_of(std::span<double> values) {
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

}  // namespace

std::vector<Index> sample_of(const Points& points) {
  std::vector<Index> sample(std::min(points.size(), kSampledPoints));
  for (Index s = 0; s < std::ssize(sample); ++s) {
    sample[s] = s * points.size() / std::ssize(sample);
  }
  return sample;
}

OffsetsByFeature frequent_offsets(const Points& points, const Centre& centre, double share) {
  const std::vector<Index> sample = sample_of(points);
  const auto too_few = static_cast<Index>(share * static_cast<double>(sample.size()));
  std::vector<double> scratch;
  const auto for_each_nonzero = [&](auto visit) {
    for (const Index i : sample) {
      points.for_each_offset(i, centre, scratch, [&](Index k, double offset) {
        if (offset != 0) {
          visit(static_cast<std::int32_t>(k), offset);
        }
      });
    }
  };
  // Counts that features share keep most of the rare ones out of the map, which is slow.
  constexpr Index kCounts = 4096;
  std::vector<Index> counts(std::min(kCounts, points.dimension()));
  for_each_nonzero([&](std::int32_t k, double /*offset*/) { ++counts[k % kCounts]; });
  OffsetsByFeature offsets;
  for_each_nonzero([&](std::int32_t k, double offset) {
    if (counts[k % kCounts] > too_few) {
      std::vector<double>& own = offsets[k];
      own.reserve(sample.size());
      own.push_back(offset);
    }
  });
  std::erase_if(offsets, [=](const auto& entry) { return std::ssize(entry.second) <= too_few; });
  return offsets;
}

Centre dense_median(const Points& points) {
  const std::vector<Index> sample = sample_of(points);
  const Index count = std::ssize(sample);
  std::vector<double> by_feature(count * points.dimension());
  std::vector<double> scratch;
  for (Index s = 0; s < count; ++s) {
    const auto row = points.dense_row(sample[s], scratch);
    for (Index k = 0; k < points.dimension(); ++k) {
      by_feature[k * count + s] = row[k];
    }
  }
  Centre median;
  for (Index first = 0; first < std::ssize(by_feature); first += count) {
    median.values.push_back(median_of(slice(by_feature, {first, first + count})));
  }
  return median;
}

Centre sparse_median(const Points& points) {
  Centre median;
  for (auto& [feature, values] : frequent_offsets(points, {}, 0.5)) {
    values.resize(std::min(points.size(), kSampledPoints));
    median.features.push_back(feature);
    median.values.push_back(median_of(values));
  }
  return median;
}

}  // namespace gramian
