// Points moved to their nearest places on a grid, and stored as levels.
//
// The distances between those places are exact, so the move is the only source of error. If no
// point moves further than ρ, no distance changes by more than 2ρ. The move is measured, so nothing
// rests on a guess about the data. Pixels over 255 move by a rounding of the type that held them.
#pragma once

#include <span>
#include <vector>

#include "linalg/word_products.hpp"
#include "points/grid.hpp"
#include "runtime/buffer.hpp"

namespace gramian {

// A set is padded to whole runs of so many members, with the feature after the last. Its loop then
// ends at fewer places, which are easier to predict.
inline constexpr Index kMembersPerRun = 4;

class GridPoints {
 public:
  GridPoints(const Points& points, Grid grid, ThreadPool& pool);

  const Grid& grid() const { return grid_; }

  // The point's levels, as the grid packs them.
  std::span<const Word> words(Index i) const {
    return {words_.data() + starts_[i], words_.data() + starts_[i + 1]};
  }
  Word squared_norm(Index i) const { return squared_norms_[i]; }
  Word sum_of_levels(Index i) const { return sums_of_levels_[i]; }

  // A bound ρ on every point's move, in the profile's units.
  double displacement() const { return displacement_; }

  // Whether the moves are no worse than a few roundings of the longest point to that precision.
  bool serves_float32() const;
  bool serves_float64() const;

 private:
  double place(const Points& points, Range piece, std::vector<Word>& words);

  Grid grid_;
  Buffer<Word> words_;
  std::vector<Index> starts_;
  std::vector<Word> squared_norms_;
  std::vector<Word> sums_of_levels_;
  double length_ = 0;  // of the longest point, in the profile's units
  double displacement_ = 0;
};

}  // namespace gramian
