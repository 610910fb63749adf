// What a few points tell about the features of all.
#pragma once

#include <map>
#include <vector>

#include "points/points.hpp"

namespace gramian {

// A few dozen of the points, evenly spaced.
std::vector<Index> sample_of(const Points& points);

// The offsets that are not 0, of each feature that has them in over this share of the sample.
using OffsetsByFeature = std::map<std::int32_t, std::vector<double>>;
OffsetsByFeature frequent_offsets(const Points& points, const Centre& centre, double share);

// Each feature's median over the sample. The sparse form costs by the points' entries.
Centre dense_median(const Points& points);
Centre sparse_median(const Points& points);

}  // namespace gramian
