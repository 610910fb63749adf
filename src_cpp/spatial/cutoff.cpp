#include "spatial/cutoff.hpp"

#include <array>

#include "linalg/simd.hpp"
#include "linalg/weighted_rows.hpp"

namespace gramian {
namespace {

constexpr Index kRowsPerRun = 16;

constexpr std::array<float, kPanelsPerGroup> kPanelBits{
    1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};

}  // namespace

Cutoff::Cutoff(const SpatialIndex& spatial_index, Indices rows, double negligible, ThreadPool& pool)
    : spatial_index_(spatial_index),
      rows_(rows),
      squared_radius_(spatial_index.squared_cutoff_radius(negligible)),
      run_boxes_(ceil_div(std::ssize(rows), kRowsPerRun)) {
  const double operations = 3000 * static_cast<double>(rows.size());  // each is a wait for memory
  pool.for_each_piece(std::ssize(rows), kRowsPerRun, operations, [&](Range run) {
    run_boxes_[run.begin / kRowsPerRun] = spatial_index.box_around(slice(rows, run));
  });
}

std::vector<Index> Cutoff::places_near(const SpatialIndex::Box& box, Index count) const {
  std::vector<Index> places;
  std::array<float, kRowsPerRun> distances;
  for (Index r = 0; r * kRowsPerRun < count; ++r) {
    if (run_boxes_[r].squared_distance(box) <= squared_radius_) {
      const Range run = Range{0, count}.piece(r * kRowsPerRun, kRowsPerRun);
      spatial_index_.squared_distances(slice(rows_, run), box, distances);
      for (Index place = run.begin; place < run.end; ++place) {
        if (distances[place - run.begin] <= squared_radius_) {
          places.push_back(place);
        }
      }
    }
  }
  return places;
}

PanelBoxes::PanelBoxes(const SpatialIndex& spatial_index, Indices columns)
    : spatial_index_(&spatial_index) {
  const Range all{0, std::ssize(columns)};
  std::vector<SpatialIndex::Box> boxes;
  for (Index left = 0; left < all.end; left += kPanel) {
    boxes.push_back(spatial_index.box_around(slice(columns, all.piece(left, kPanel))));
  }
  all_panels_ = (1U << boxes.size()) - 1;
  whole_ = boxes.front();
  for (const SpatialIndex::Box& box : boxes) {
    whole_.include(box);
  }
  agreed_ = whole_;
  for (Index k = 0; k < std::ssize(whole_.low); ++k) {
    if (whole_.low[k] < whole_.high[k]) {
      agreed_.high[k] = std::numeric_limits<float>::infinity();
      agreed_.low[k] = -agreed_.high[k];
      varying_.push_back(k);
      for (std::size_t lane = 0; lane < kPanelsPerGroup; ++lane) {
        lows_.push_back(boxes[lane % boxes.size()].low[k]);
        highs_.push_back(boxes[lane % boxes.size()].high[k]);
      }
    }
  }
}

std::vector<NearRow> PanelBoxes::near(const Cutoff& cutoff) const {
  const std::vector<Index> places = cutoff.places_near(whole_, std::ssize(cutoff.rows()));
  const std::vector<Index> rows = gather(cutoff.rows(), places);
  std::vector<float> distances(rows.size());
  spatial_index_->squared_distances(rows, agreed_, distances);
  std::vector<NearRow> near;
  near.reserve(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (const std::uint32_t panels =
            panels_within(rows[i], cutoff.squared_radius() - distances[i])) {
      near.push_back({static_cast<std::int32_t>(places[i]), panels});
    }
  }
  return near;
}

// By the varying features alone.
std::uint32_t PanelBoxes::panels_within(Index row, float squared_radius) const {
  constexpr Index kPackets = kPanelsPerGroup / kLanes<float>;
  const float* point = spatial_index_->coordinates(row);
  Packet<float> sums[kPackets] = {};  // std::array drops vector attributes
  for (Index v = 0; v < std::ssize(varying_); ++v) {
    const Packet<float> x = broadcast(point[varying_[v]]);
    GRAMIAN_UNROLL
    for (Index p = 0; p < kPackets; ++p) {
      const Index side = v * kPanelsPerGroup + p * kLanes<float>;
      const Packet<float> excess = psub(x, pmin(pmax(x, load(&lows_[side])), load(&highs_[side])));
      sums[p] = pmadd(excess, excess, sums[p]);
    }
  }
  Packet<float> too_far = broadcast(0.0F);
  for (Index p = 0; p < kPackets; ++p) {
    const Packet<float> bits = load(&kPanelBits[p * kLanes<float>]);
    too_far = padd(too_far, pand(pcmp_lt(broadcast(squared_radius), sums[p]), bits));
  }
  return all_panels_ & ~static_cast<std::uint32_t>(predux(too_far));
}

}  // namespace gramian
