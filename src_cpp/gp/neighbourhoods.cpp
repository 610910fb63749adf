#include "gp/neighbourhoods.hpp"

#include "gram/gram.hpp"
#include "linalg/cholesky.hpp"

namespace gramian {

double Neighbourhoods::operations() const {
  const auto size = static_cast<double>(count + 1);
  return static_cast<double>(targets.rows) * size * size * (size / 6 + 30);
}

NeighbourhoodBatch::NeighbourhoodBatch(const Neighbourhoods& all, double inflation)
    : all_(all),
      inflation_(inflation),
      size_(round_up(all.count + 1, BatchCholesky::kRows)),
      kernel_(*all.formula, size_),
      factor_(size_),
      variances_(size_) {}

Index NeighbourhoodBatch::member(Index place, Index lane) const {
  const Index position = place - first_neighbour();
  return position < 0 ? -1 : all_.neighbours[target(lane) * all_.count + position];
}

void NeighbourhoodBatch::factorise(Range targets, ThreadPool& pool) {
  targets_ = targets;
  gather_points();
  kernel_.evaluate(factor_.row(0));
  for (Index i = 0; i < size_; ++i) {
    Batch& variance = factor_.row(i)[i];
    const double growth = i + 1 < size_ ? 1 + inflation_ : 1;
    variance = variances_[i] = pmul(padd(variance, variances_[i]), broadcast(growth));
  }
  isolate_dummies();
  factor_.factorise(pool);
}

// Leaves each place's noise in `variances_`. A dummy sits at the target, where the kernel is
// finite.
void NeighbourhoodBatch::gather_points() {
  dummies_.clear();
  const auto columns = lanes_of(kernel_.column(0), all_.points.columns * size_);
  for (Index lane = 0; lane < kBatchSize; ++lane) {
    for (Index place = 0; place < size_; ++place) {
      const Index row = place + 1 < size_ ? member(place, lane) : -1;
      if (row < 0 && place + 1 < size_) {
        dummies_.emplace_back(place, lane);
      }
      const double* point = row < 0 ? all_.targets[target(lane)] : all_.points[row];
      for (Index k = 0; k < all_.points.columns; ++k) {
        columns[(k * size_ + place) * kBatchSize + lane] = point[k];
      }
      lanes_of(&variances_[place])[lane] =
          row < 0 ? all_.target_noise[target(lane)] : all_.noise[row];
    }
  }
}

void NeighbourhoodBatch::isolate_dummies() {
  for (const auto& [place, lane] : dummies_) {
    for (Index other = 0; other < size_; ++other) {
      Batch* entry = factor_.row(std::max(place, other)) + std::min(place, other);
      lanes_of(entry)[lane] = other == place ? 1 : 0;
    }
    lanes_of(&variances_[place])[lane] = 1;
  }
}

void NeighbourhoodBatch::require_pivots(Range places, double share) const {
  for (Index place = places.begin; place < places.end; ++place) {
    Batch variance = variances_[place];
    Batch excess = pnmadd(broadcast(share), pabs(variance), factor_.pivot(place));
    for (Index lane = 0; lane < kBatchSize; ++lane) {
      if (!(lanes_of(&excess)[lane] > 0)) {
        require_finite(lanes_of(&variance));
        throw NotPositiveDefinite(target(lane));
      }
    }
  }
}

void NeighbourhoodBatch::write_weights(Batch* out) const {
  std::copy_n(factor_.row(size_ - 1), size_ - 1, out);
  factor_.solve_upper(out, size_ - 1);
}

void NeighbourhoodBatch::gather(Table values, Table target_values, Batch* out) const {
  const auto vectors = lanes_of(out, values.columns * size_);
  for (Index lane = 0; lane < kBatchSize; ++lane) {
    const double* own = target_values.rows > 0 ? target_values[target(lane)] : nullptr;
    for (Index place = 0; place < size_; ++place) {
      const double* from = own;
      if (place + 1 < size_) {
        const Index row = member(place, lane);
        from = row < 0 ? nullptr : values[row];
      }
      for (Index c = 0; c < values.columns; ++c) {
        vectors[(c * size_ + place) * kBatchSize + lane] = from != nullptr ? from[c] : 0;
      }
    }
  }
}

void NeighbourhoodBatch::clear_dummies(Batch* vector) const {
  for (const auto& [place, lane] : dummies_) {
    lanes_of(vector + place)[lane] = 0;
  }
}

}  // namespace gramian
