// Which rows of a function come within a kernel's reach of which panels of columns.
//
// Rows and columns should both be in the sketch's order, so that a run of either has a small box.
// The test then goes from coarse to fine: a run of rows against a group of columns, a row against
// the group, and a row against all of the group's panels at once, one in each SIMD lane.
#pragma once

#include <cstdint>
#include <vector>

#include "spatial/sketch.hpp"

namespace gramian {

inline constexpr Index kPanelsPerGroup = 16;

// Some rows, which must outlive it, and the distance beyond which their entries are `negligible`.
class Reach {
 public:
  Reach(const Sketch& sketch, Indices rows, double negligible, ThreadPool& pool);

  Indices rows() const { return rows_; }
  float squared() const { return squared_; }

  // The places, in order, of those among the first `count` rows that reach the box.
  std::vector<Index> places_near(const Sketch::Box& box, Index count) const;

 private:
  const Sketch& sketch_;
  Indices rows_;
  float squared_;
  std::vector<Sketch::Box> run_boxes_;
};

struct NearRow {
  std::int32_t place;    // among the rows
  std::uint32_t panels;  // a bit for each that is in reach, and never none
};

// The boxes around the panels of a group of columns.
class PanelBoxes {
 public:
  PanelBoxes() = default;
  // There must be at least one column, and at most kPanelsPerGroup panels of them.
  PanelBoxes(const Sketch& sketch, Indices columns);

  // In the order of their places.
  std::vector<NearRow> near(const Reach& reach) const;

 private:
  std::uint32_t panels_within(Index row, float squared_reach) const;

  const Sketch* sketch_ = nullptr;
  std::uint32_t all_panels_ = 0;
  Sketch::Box whole_;

  // A group often agrees in most features, such as indicators, which then need one test in all.
  Sketch::Box agreed_;  // unbounded in the others
  std::vector<Index> varying_;
  std::vector<float> lows_;  // for each of those, the panels' sides
  std::vector<float> highs_;
};

}  // namespace gramian
