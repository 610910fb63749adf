// How a set of points is to be stored and compared, chosen from the points themselves.
//
// Digits. ‖x‖² + ‖y‖² - 2x·y takes one multiply-add a feature where Σ(x - y)² takes three, but it
// loses an absolute ε(‖x‖² + ‖y‖²). So the points are centred, and the expansion is used only if
// their norms, in the kernel's units, are then small.
//
// Layout. The centre is a median, so a feature that mostly takes one value (a standardised one-hot
// column, say) becomes mostly zero. Points are stored sparse when that takes fewer operations,
// whichever container they came in.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/profile.hpp"
#include "points/points.hpp"
#include "runtime/thread_pool.hpp"

namespace gramian {

enum class Formula : std::uint8_t {
  kDotProduct,
  kExpandedSquare,
  kSquaredDifferences,
  kAbsoluteDifferences,
  kTanimoto,  // a dot product, which the squared norms then divide
};

// These formulas take differences first and scale them afterwards, which loses nothing.
constexpr bool takes_differences(Formula formula) {
  return formula == Formula::kSquaredDifferences || formula == Formula::kAbsoluteDifferences;
}

struct Encoding {
  Formula formula = Formula::kDotProduct;
  bool sparse = false;
  std::vector<double> centre;  // one per feature, or empty for the origin
  std::vector<double> scale;   // one per feature, or one for all; in the profile's units

  // The features in use, in order, if the points are so wide that an array with a place for each
  // feature would outweigh them. Products then number the features by their place here.
  std::optional<std::vector<std::int32_t>> vocabulary;

  // Of the points that the choice was made from, once centred and scaled: the features that an
  // entry costs on average, and each point's norm (L1 for that metric, and otherwise squared).
  double features_per_entry = 0;
  std::vector<double> norms;
  double max_norm = 0;

  double scale_of(Index feature) const { return scale[scale.size() == 1 ? 0 : feature]; }

  double cost_per_entry() const;
};

// `scale` is the user's: one non-negative number, or one per feature.
Encoding choose_encoding(const Points& points, const Profile& profile, std::vector<double> scale,
                         ThreadPool& pool);

// A task of a pass over points takes this many of them.
inline constexpr Index kPointsPerTask = 512;

// The size of such a pass, which is bound by memory, as ThreadPool::for_each takes it.
inline double operations_to_read(const Points& points) { return 16 * points.stored_values(); }

}  // namespace gramian
