// Which rows of a function come within a kernel's cut-off radius of which panels of columns.
//
// Rows and columns should both be in the spatial index's order, so that a run of either has a small
// box. The test then goes from coarse to fine: a run of rows against a group of columns, a row
// against the group, and a row against all of the group's panels at once, one in each SIMD lane.
#pragma once

#include <cstdint>
#include <vector>

#include "spatial/spatial_index.hpp"

namespace gramian {

inline constexpr Index kPanelsPerGroup = 16;

// Some rows, which must outlive it, and the radius beyond which their entries are `negligible`.
class Cutoff {
 public:
  Cutoff(const SpatialIndex& spatial_index, Indices rows, double negligible, ThreadPool& pool);

  Indices rows() const { return rows_; }
  float squared_radius() const { return squared_radius_; }

  // The places, in order, of those among the first `count` rows within the radius of the box.
  std::vector<Index> places_near(const SpatialIndex::Box& box, Index count) const;

 private:
  const SpatialIndex& spatial_index_;
  Indices rows_;
  float squared_radius_;
  std::vector<SpatialIndex::Box> run_boxes_;
};

struct NearRow {
  std::int32_t place;    // among the rows
  std::uint32_t panels;  // a bit for each that is within the radius, and never none
};

// The boxes around the panels of a group of columns.
class PanelBoxes {
 public:
  PanelBoxes() = default;
  // There must be at least one column, and at most kPanelsPerGroup panels of them.
  PanelBoxes(const SpatialIndex& spatial_index, Indices columns);

  // In the order of their places.
  std::vector<NearRow> near(const Cutoff& cutoff) const;

 private:
  std::uint32_t panels_within(Index row, float squared_radius) const;

  const SpatialIndex* spatial_index_ = nullptr;
  std::uint32_t all_panels_ = 0;
  SpatialIndex::Box whole_;

  // A group often agrees in most features, such as indicators, which then need one test in all.
  SpatialIndex::Box agreed_;  // unbounded in the others
  std::vector<Index> varying_;
  std::vector<float> lows_;  // for each of those, the panels' sides
  std::vector<float> highs_;
};

}  // namespace gramian
