// The Gram matrix of one kernel: K(i, j) = profile(metric(x_i ∘ scale, y_j ∘ scale)).
#pragma once

#include <memory>
#include <vector>

#include "gram/gram.hpp"
#include "points/features.hpp"
#include "points/grid_points.hpp"

namespace gramian {

// Of points with themselves. The points must be finite, and outlive it.
class KernelGram final : public Gram, public std::enable_shared_from_this<KernelGram> {
 public:
  KernelGram(const Points& points, const Profile& profile, Encoding encoding, ThreadPool& pool);

  const Points& points() const { return points_; }
  const Profile& profile() const { return profile_; }
  const Encoding& encoding() const { return encoding_; }

  // The same rows against other points, in float64. It keeps no reference to `others`. If the rows
  // lie on a grid, an entry's last digits depend on whether all of the others do too.
  GramPtr against(const Points& others, ThreadPool& pool) const;

  std::optional<double> constant_diagonal() const override;
  double cancellation(Index column) const override;
  ColumnBounds bounds(Index column) const override;
  void prepare_float32(ThreadPool& pool) const override;
  std::optional<PrimalForm> primal() const override;
  std::optional<PolynomialForm> polynomial() const override;
  std::vector<Index> originals(ThreadPool& pool) const override;
  std::unique_ptr<SpatialIndex> spatial_index(ThreadPool& pool) const override;

 private:
  class Against;
  class AgainstOnGrid;

  KernelGram(const Points& points, const Profile& profile,
             std::unique_ptr<const GridPoints> on_grid, Encoding& encoding, ThreadPool& pool);

  bool is_exactly_on_grid() const { return on_grid_ && on_grid_->serves_float64(); }
  double relative_grid_error() const;
  void prepare_float64(ThreadPool& pool) const;
  std::optional<PrimalForm> primal_against(const Features<double>* columns) const;
  std::unique_ptr<Block<double>> pack_float64(Indices columns) const override;
  std::unique_ptr<Block<float>> pack_float32(Indices columns) const override;

  Points points_;
  Profile profile_;
  Encoding encoding_;
  bool fits_float32_;
  std::unique_ptr<const GridPoints> on_grid_;  // or null

  // These are made when they are first needed, which on a grid may be never.
  mutable std::mutex features_mutex_;
  mutable std::unique_ptr<const Features<double>> features_;
  mutable std::unique_ptr<const Features<float>> float32_features_;
};

}  // namespace gramian
