// The search for a grid on which the points lie, as pixels and indicators do.
//
// On a grid, x_k = origin_k + steps_k · level_k, where the levels are small whole numbers and the
// steps differ at most in sign. A squared distance is then a whole number of squared steps, which
// integer arithmetic finds faster than floating point, and with no rounding at all.
#pragma once

#include <optional>
#include <vector>

#include "points/encoding.hpp"

namespace gramian {

enum class Packing : std::uint8_t {
  kBytes,   // four levels to a word
  kShorts,  // two, for processors that can't multiply bytes
  kSets,    // for levels of 0 and 1: the features that are at 1
};

// With more features, a squared distance could overflow a word, or a set's place 16 bits.
inline constexpr Index kMaxGridDimension = 32768;
inline constexpr Index kMaxSetDimension = 4095;

struct Grid {
  Packing packing = Packing::kShorts;
  Centre origin;
  std::vector<double> steps;  // one per feature
  double unit = 0;            // a step's length in the profile's units
  double cost_per_entry = 0;

  int top_level() const { return packing == Packing::kSets ? 1 : 255; }
  Index levels_per_word() const { return packing == Packing::kBytes ? 4 : 2; }
  Index words_per_point() const { return ceil_div(std::ssize(steps), levels_per_word()); }
};

// A grid that a sample of the points lies on, if it takes fewer operations than their encoding.
// Only a kernel of the squared distance, with one length scale, can have one.
std::optional<Grid> find_grid(const Points& points, const Profile& profile,
                              const Encoding& encoding, ThreadPool& pool);

}  // namespace gramian
