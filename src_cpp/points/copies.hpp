// Points that are copies of one another, and so have the same row of every Gram matrix.
#pragma once

#include <vector>

#include "points/features.hpp"
#include "points/grid_points.hpp"

namespace gramian {

// For each of the `count` points, the first that has the same features, which may be itself.
std::vector<Index> first_copies(const Features<double>& features, Index count, ThreadPool& pool);
std::vector<Index> first_copies(const GridPoints& points, Index count, ThreadPool& pool);

}  // namespace gramian
