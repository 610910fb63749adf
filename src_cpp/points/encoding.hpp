// How a set of points is to be stored and compared, chosen from the points themselves.
//
// Digits. ‖x‖² + ‖y‖² - 2x·y takes one multiply-add a feature where Σ(x - y)² takes three, but it
// loses an absolute ε(‖x‖² + ‖y‖²). So the points are centred, and the expansion is used only if
// their norms, in the kernel's units, are then small.
//
// Layout. The centre is a median, so a feature that mostly takes one value (a standardised one-hot
// column, say) becomes mostly zero. Points are stored sparse when that takes fewer operations,
// whichever container they came in, or split into a dense part and a sparse one, as split.hpp
// tells.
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
  kMixedSquare,  // differences of the dense part, and the expansion of the sparse one
  kAbsoluteDifferences,
  kTanimoto,  // a dot product, which the squared norms then divide
};

// These formulas take differences first and scale them afterwards, which loses nothing.
constexpr bool takes_differences(Formula formula) {
  return formula == Formula::kSquaredDifferences || formula == Formula::kAbsoluteDifferences;
}

struct Layout {
  Formula formula = Formula::kDotProduct;
  bool sparse = false;
  std::vector<std::int32_t> dense_features;  // of sparse points that are split, in order
  double features_per_entry = 0;             // on average, in both parts

  double cost_per_entry() const;

  // As Points::for_each_offset, without the zeros. It calls dense(place, offset) for the dense
  // features, and rest(k, offset) for the others.
  template <class Dense, class Rest>
  void for_each_nonzero(const Points& points, Index i, const Centre& centre,
                        std::vector<double>& scratch, Dense dense, Rest rest) const {
    const Index count = std::ssize(dense_features);
    Index place = 0;
    points.for_each_offset(i, centre, scratch, [&](Index k, double offset) {
      if (offset == 0) {
        return;
      }
      while (place < count && dense_features[place] < k) {
        ++place;
      }
      place < count&& dense_features[place] == k ? dense(place++, offset) : rest(k, offset);
    });
  }
};

struct Encoding {
  Layout layout;
  Centre centre;
  std::vector<double> scale;  // one per feature, or one for all; in the profile's units

  // The features in use, in order, if the points are so wide that an array with a place for each
  // feature would outweigh them. Products then number the features by their place here.
  std::optional<std::vector<std::int32_t>> vocabulary;

  // Of the points that the choice was made from, once centred and scaled: the mean number of
  // features that are not 0, and each point's norm (L1 for that metric, and otherwise squared).
  double nonzeros = 0;
  std::vector<double> norms;
  double max_norm = 0;

  double scale_of(Index feature) const { return scale[scale.size() == 1 ? 0 : feature]; }
};

// For points, or parts of them, with these squared norms.
bool expansion_keeps_digits(const Profile& profile, std::span<const double> norms);

// `scale` is the user's: one non-negative number, or one per feature.
Encoding choose_encoding(const Points& points, const Profile& profile, std::vector<double> scale,
                         ThreadPool& pool);

// A task of a pass over points takes this many of them.
inline constexpr Index kPointsPerTask = 512;

// The size of such a pass, which is bound by memory, as ThreadPool::for_each takes it.
inline double operations_to_read(const Points& points) { return 16 * points.stored_values(); }

}  // namespace gramian
