// Panels of points on a grid, whose squared distances in steps are exact integers.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "gram/panel.hpp"
#include "linalg/strips.hpp"
#include "points/grid_points.hpp"

namespace gramian {

// ‖x‖² + ‖y‖² - 2x·y, between points whose levels are packed as bytes or shorts.
class LevelDistances {
 public:
  LevelDistances(const GridPoints& points, Indices columns);

  // For at most kRowChunk rows.
  void measure(const GridPoints& points, Indices rows, Metrics<Word>& distances) const;

 private:
  Strips<Word> strips_;
  std::array<Word, kPanel> squared_norms_{};
};

// |x| + |y| - 2|x ∩ y|, between sets. Each feature has a byte for each column, which marks those
// that hold it. So a member of a row costs one addition of 64 bytes.
class SetDistances {
 public:
  SetDistances(const GridPoints& points, Indices columns);

  // For at most kRowChunk rows.
  void measure(const GridPoints& points, Indices rows, Metrics<Word>& distances) const;

 private:
  std::vector<std::uint16_t> places_;  // of each feature's marks; 0 if no column holds it
  Buffer<Word> marks_;
  std::array<Word, kPanel> sizes_{};
};

template <class T, class Distances>
class GridPanel {
 public:
  GridPanel(const GridPoints& row_points, const GridPoints& column_points, Indices columns)
      : points_(row_points),
        distances_(column_points, columns),
        width_(round_up(std::ssize(columns), kNR<Word>)) {}

  template <class Done>
  void sweep(Indices rows, Metrics<T>& metrics, Done done) const {
    const Range all{0, std::ssize(rows)};
    const auto unit = static_cast<T>(points_.grid().unit * points_.grid().unit);
    Metrics<Word> steps;
    for (Index top = 0; top < all.end; top += kRowChunk) {
      const Range chunk = all.piece(top, kRowChunk);
      distances_.measure(points_, slice(rows, chunk), steps);
      for (Index left = 0; left < width_; left += kNR<Word>) {
        for (Index r = 0; r < chunk.size(); ++r) {
          using Run = Eigen::Array<Word, kNR<Word>, 1>;
          Eigen::Array<T, kNR<Word>, 1>::Map(metrics[r] + left) =
              unit * Run::Map(steps[r] + left).template cast<T>();
        }
      }
      done(chunk, Range{0, width_});
    }
  }

 private:
  const GridPoints& points_;
  Distances distances_;
  Index width_;
};

}  // namespace gramian
