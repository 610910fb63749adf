#include "smo/known_sums.hpp"

#include <cmath>

#include "smo/certificate.hpp"

namespace gramian {

KnownSums KnownSums::zero_on(std::vector<Index> points) {
  const std::vector<double> zeros(points.size());
  return {std::move(points), zeros, zeros, zeros};
}

std::vector<Index> KnownSums::places_of(Indices some_points) const {
  std::vector<Index> places;
  places.reserve(some_points.size());
  for (auto found = points.begin(); const Index point : some_points) {
    found = std::find(found, points.end(), point);
    places.push_back(found - points.begin());
  }
  return places;
}

KnownSums KnownSums::restricted_to(Indices some_points) const {
  const std::vector<Index> places = places_of(some_points);
  KnownSums part{gather(points, places), gather(weights, places), gather(values, places),
                 gather(errors, places), rounding};
  const auto is_support = [](double weight) { return weight != 0; };
  if (std::ranges::count_if(part.weights, is_support) <
      std::ranges::count_if(weights, is_support)) {
    return zero_on(std::move(part.points));
  }
  return part;
}

Expansion<double> KnownSums::change_to(std::span<const double> new_weights) const {
  Expansion<double> change;
  for (std::size_t p = 0; p < points.size(); ++p) {
    change.add(points[p], new_weights[p] - weights[p]);
  }
  return change;
}

void KnownSums::round_to(std::span<const double> new_weights, const TrainingSet& set) {
  constexpr double kRounding = 64 * std::numeric_limits<double>::epsilon();
  for (std::size_t p = 0; p < points.size(); ++p) {
    if (const double step = std::abs(new_weights[p] - weights[p]);
        step > 0 && step <= kRounding * std::abs(weights[p])) {
      weights[p] = new_weights[p];
      rounding += step * set.largest_entry(points[p]);
    }
  }
}

template <class T>
Traffic KnownSums::add(const Expansion<double>& function, Indices places, const TrainingSet& set,
                       Skipping skipping, ThreadPool& pool) {
  if (places.empty() || function.size() == 0) {
    return {};
  }
  const Expansion<T> terms{function.rows, {function.weights.begin(), function.weights.end()}};
  std::vector<double> sums = gather(values, places);
  const Index entries = add_values(set.gram, terms, gather(points, places), skipping, sums, pool);
  require_finite(sums);
  for (std::size_t i = 0; i < places.size(); ++i) {
    values[places[i]] = sums[i];
  }

  const double skipped = skipping.spatial_index != nullptr ? skipping.tolerance : 0;
  if constexpr (std::is_same_v<T, float>) {
    const double total = function.total_weight();
    const double norm = std::sqrt(std::transform_reduce(
        function.weights.begin(), function.weights.end(), function.weights.begin(), 0.0));
    pool.scan(std::ssize(places), [&](Range piece) {
      for (const Index place : slice(places, piece)) {
        errors[place] += float32_error(set.gram.bounds(points[place]), norm, total) + skipped;
      }
    });
  } else {
    rounding += skipped;
    for (Index r = 0; r < function.size(); ++r) {
      const Index row = function.rows[r];
      rounding += std::numeric_limits<double>::epsilon() * std::abs(function.weights[r]) *
                  set.largest_entry(row) * set.gram.cancellation(row);
    }
  }
  return {.computed = entries};
}

Traffic KnownSums::make_exact(const TrainingSet& set, Skipping skipping, ThreadPool& pool) {
  const std::vector<Index> places =
      pool.indices_where(std::ssize(points), [this](Index p) { return errors[p] > 0; });
  for (const Index place : places) {
    values[place] = errors[place] = 0;
  }
  return add<double>(zero_on(points).change_to(weights), places, set, skipping, pool);
}

template Traffic KnownSums::add<float>(const Expansion<double>&, Indices, const TrainingSet&,
                                       Skipping, ThreadPool&);
template Traffic KnownSums::add<double>(const Expansion<double>&, Indices, const TrainingSet&,
                                        Skipping, ThreadPool&);

}  // namespace gramian
