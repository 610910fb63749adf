#include "points/grid_points.hpp"

#include <cmath>

namespace gramian {
namespace {

constexpr double kRoundingsAllowed = 4;
// As much as the expansion loses on typical entries.
constexpr double kMaxFloat64Displacement = 1e-13;

}  // namespace

GridPoints::GridPoints(const Points& points, Grid grid, ThreadPool& pool)
    : grid_(std::move(grid)),
      starts_(points.size() + 1),
      squared_norms_(points.size()),
      sums_of_levels_(points.size()) {
  std::vector<std::vector<Word>> pieces(ceil_div(points.size(), kPointsPerTask));
  std::vector<double> squared_moves(pieces.size());
  pool.for_each_piece(points.size(), kPointsPerTask, operations_to_read(points), [&](Range piece) {
    const Index number = piece.begin / kPointsPerTask;
    squared_moves[number] = place(points, piece, pieces[number]);
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  words_ = Buffer<Word>(starts_.back());
  pool.for_each(std::ssize(pieces), 16 * static_cast<double>(words_.size()), [&](Index number) {
    std::ranges::copy(pieces[number], words_.data() + starts_[number * kPointsPerTask]);
  });
  if (points.size() > 0) {
    length_ = grid_.unit * std::sqrt(std::ranges::max(squared_norms_));
    // The measurement rounds twice, each time by half an epsilon of the offset at most.
    displacement_ = grid_.unit * std::sqrt(std::ranges::max(squared_moves)) +
                    std::numeric_limits<double>::epsilon() * length_;
  }
}

bool GridPoints::serves_float32() const {
  return displacement_ <= kRoundingsAllowed * std::numeric_limits<float>::epsilon() * length_;
}

bool GridPoints::serves_float64() const {
  return displacement_ <=
         std::min(kRoundingsAllowed * std::numeric_limits<double>::epsilon() * length_,
                  kMaxFloat64Displacement);
}

// Appends the points' words, leaves their counts in `starts_`, and returns the largest squared
// move, in steps. A feature beyond the grid's ends goes to some level, and so moves far.
double GridPoints::place(const Points& points, Range piece, std::vector<Word>& words) {
  const double per_step = 1 / std::abs(grid_.steps.front());
  const double top = grid_.top_level();
  const Index per_word = grid_.levels_per_word();
  const bool is_set = grid_.packing == Packing::kSets;
  std::vector<double> scratch;
  std::vector<Word> levels(is_set ? 0 : grid_.words_per_point() * per_word);
  double largest = 0;
  for (Index i = piece.begin; i < piece.end; ++i) {
    const Index start = std::ssize(words);
    double squared_move = 0;
    const auto level_of = [&](Index k, double offset) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): either neighbour will do, for it is measured
      const auto level = static_cast<Word>(std::min(std::abs(offset) * per_step, top) + 0.5);
      const double move = (offset - level * grid_.steps[k]) * per_step;
      squared_move += move * move;
      return level;
    };
    if (is_set) {
      points.for_each_offset(i, grid_.origin, scratch, [&](Index k, double offset) {
        if (offset != 0 && level_of(k, offset) == 1) {
          words.push_back(static_cast<Word>(k));
        }
      });
      squared_norms_[i] = sums_of_levels_[i] = static_cast<Word>(std::ssize(words) - start);
      words.resize(round_up(std::ssize(words), kMembersPerRun),
                   static_cast<Word>(grid_.steps.size()));
    } else {
      points.for_each_offset(i, grid_.origin, scratch,
                             [&](Index k, double offset) { levels[k] = level_of(k, offset); });
      for (auto level = levels.begin(); level != levels.end(); level += per_word) {
        words.push_back(per_word == 2 ? level[0] | level[1] << 16
                                      : level[0] | level[1] << 8 | level[2] << 16 | level[3] << 24);
      }
      squared_norms_[i] = std::inner_product(levels.begin(), levels.end(), levels.begin(), 0);
      sums_of_levels_[i] = std::reduce(levels.begin(), levels.end());
    }
    starts_[i + 1] = std::ssize(words) - start;
    largest = std::max(largest, squared_move);
  }
  return largest;
}

}  // namespace gramian
