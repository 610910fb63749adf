// A block of one kernel: a panel gives the metric, and the profile maps it.
#pragma once

#include <memory>

#include "gram/gram.hpp"
#include "points/features.hpp"
#include "points/grid_points.hpp"

namespace gramian {

// Packs at most kPanel of `column_features`. Both sets of features must have the same encoding.
template <class T>
std::unique_ptr<Block<T>> make_kernel_block(const Profile& profile, const Features<T>& row_features,
                                            const Features<T>& column_features, Indices columns);

// The same for points on one grid.
template <class T>
std::unique_ptr<Block<T>> make_kernel_block(const Profile& profile, const GridPoints& row_points,
                                            const GridPoints& column_points, Indices columns);

}  // namespace gramian
