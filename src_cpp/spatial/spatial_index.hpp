// Where points lie, in float32, for proving that whole tiles of a decaying kernel are negligible.
//
// In a k-d order, consecutive points are close together and have a small bounding box. A row that
// is farther from the box than the kernel's cut-off radius is negligible against every point in it.
#pragma once

#include <vector>

#include "points/encoding.hpp"
#include "runtime/buffer.hpp"

namespace gramian {

class SpatialIndex {
 public:
  struct Box {
    std::vector<float> low;
    std::vector<float> high;

    void include(const Box& other);
    float squared_distance(const Box& other) const;
  };

  // The profile must be of a distance.
  SpatialIndex(const Points& points, const Profile& profile, const Encoding& encoding,
               ThreadPool& pool);

  // Each of these points' place in their k-d order, by its number. Other points get 0.
  std::vector<Index> ranks(std::vector<Index> order, ThreadPool& pool) const;

  const float* coordinates(Index point) const { return coordinates_.data() + point * stride_; }
  Box box_around(Indices points) const;

  // A squared distance beyond which |k| ≤ negligible, with room for the index's own rounding.
  float squared_cutoff_radius(double negligible) const;

  // From each point to the box, and so 0 for a point inside.
  void squared_distances(Indices points, const Box& box, std::span<float> out) const;

  // The share of some sampled pairs of points between which |k| ≤ negligible.
  double share_negligible(double negligible) const;

 private:
  Index split(std::span<Index> cell) const;

  Profile profile_;
  Index size_;
  Index stride_;
  double rounding_;
  Buffer<float> coordinates_;
};

}  // namespace gramian
