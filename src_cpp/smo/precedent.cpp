#include "smo/precedent.hpp"

#include <cmath>

#include "runtime/tuning.hpp"

namespace gramian {
namespace {

// The factor that takes most of these coefficients to the start's, if there is one: the median.
double common_factor(const Expansion<double>& coefficients, std::span<const double> start) {
  std::vector<double> ratios(coefficients.size());
  for (Index i = 0; i < coefficients.size(); ++i) {
    ratios[i] = start[coefficients.rows[i]] / coefficients.weights[i];
  }
  const auto middle = ratios.begin() + std::ssize(ratios) / 2;
  std::ranges::nth_element(ratios, middle);
  return *middle;
}

// Far enough inside float32's range to be summed in it.
bool is_moderate_in_size(const Expansion<double>& function) {
  return function.total_weight() < 1e15;
}

// Tries both precisions on a sample of the points.
bool is_float32_close(const TrainingSet& set, const std::vector<Expansion<double>>& functions,
                      Indices points, double tol, ThreadPool& pool) {
  const auto has_float32 = [&](Index point) { return set.gram.bounds(point).magnitude < 1e15; };
  if (points.empty() || !std::ranges::all_of(points, has_float32) ||
      !std::ranges::all_of(functions, is_moderate_in_size)) {
    return false;
  }
  set.gram.prepare_float32(pool);
  KnownSums exact = KnownSums::zero_on(evenly_spaced(points, tuning::kPointsToTryFloat32));
  KnownSums rough = exact;
  const std::vector<Index> all = indices_of({0, std::ssize(exact.points)});
  for (const Expansion<double>& function : functions) {
    exact.add<double>(function, all, set, {}, pool);
    rough.add<float>(function, all, set, {}, pool);
  }
  const double mean =
      std::reduce(exact.values.begin(), exact.values.end()) / static_cast<double>(all.size());
  double squared_error = 0;
  double squared_spread = 0;
  for (const Index p : all) {
    const double error = std::abs(rough.values[p] - exact.values[p]);
    if (error > rough.errors[p] / 2) {  // the certificate's own test of its bound
      return false;
    }
    squared_error += error * error;
    squared_spread += (exact.values[p] - mean) * (exact.values[p] - mean);
  }
  return squared_error < tol * tol * squared_spread;
}

}  // namespace

Precedent::Precedent(const TrainingSet& set, std::vector<Index> rows) {
  std::vector<std::pair<Index, Index>> by_rank(rows.size());
  for (Index i = 0; i < std::ssize(rows); ++i) {
    by_rank[i] = {set.ranks[set.originals[rows[i]]], i};
  }
  std::ranges::sort(by_rank);
  std::vector<Index> points;
  std::vector<Index> places(rows.size());
  for (const auto& [rank, i] : by_rank) {
    if (points.empty() || points.back() != set.originals[rows[i]]) {
      points.push_back(set.originals[rows[i]]);
    }
    places[i] = std::ssize(points) - 1;
  }
  layout_ =
      std::make_shared<Layout>(Layout{set, std::move(rows), std::move(points), std::move(places)});
}

std::vector<double> Precedent::kernel_sums() const {
  return gather(total_values(), layout_->places);
}

Precedent Precedent::in_parts(std::span<const double> solution, Indices part_numbers,
                              const Settings& settings, ThreadPool& pool) const {
  const TrainingSet& set = layout_->set;
  const KnownSums zero = KnownSums::zero_on(layout_->points);
  std::vector<Expansion<double>> pieces;
  std::vector<bool> is_support(zero.points.size());
  double largest = 0;
  for (Index i = 0; i < std::ssize(solution); ++i) {
    if (solution[i] != 0) {
      pieces.resize(std::max(std::ssize(pieces), part_numbers[i] + 1));
      pieces[part_numbers[i]].add(i, solution[i]);
      is_support[layout_->places[i]] = true;
      largest = std::max(largest, std::abs(solution[i]));
    }
  }
  std::erase_if(pieces, [](const Expansion<double>& piece) { return piece.size() == 0; });
  std::vector<Expansion<double>> functions;
  functions.reserve(pieces.size());
  for (const Expansion<double>& piece : pieces) {
    functions.push_back(zero.change_to(weights_of(piece)));
  }

  // Every certificate will want the support vectors exact.
  const bool is_rough = settings.float32_descent && !settings.full_certificate &&
                        is_float32_close(set, functions, zero.points, settings.tol, pool);
  std::vector<Index> exact;
  std::vector<Index> rough;
  for (Index p = 0; p < std::ssize(zero.points); ++p) {
    (is_rough && !is_support[p] ? rough : exact).push_back(p);
  }
  const auto skipping = [&](double share) {  // small weights must still show in the predictions
    return Skipping{set.spatial_index.get(), share * settings.tol * std::min(largest, 1.0)};
  };
  Precedent result = without_parts();
  result.is_guide_ = true;
  for (std::size_t k = 0; k < pieces.size(); ++k) {
    KnownSums sums = zero;
    sums.add<double>(functions[k], exact, set, skipping(tuning::kCertificateSkipping), pool);
    sums.add<float>(functions[k], rough, set, skipping(tuning::kDescentSkipping), pool);
    result.parts_.push_back(
        {std::move(pieces[k]), std::move(sums.values), std::move(sums.errors), sums.rounding});
  }
  return result;
}

Seed Precedent::seed_for(std::span<const double> start, double tol) const {
  KnownSums sums = KnownSums::zero_on(layout_->points);
  for (const Part& part : parts_) {
    const double factor = common_factor(part.coefficients, start);
    for (Index i = 0; i < part.coefficients.size(); ++i) {
      sums.weights[layout_->places[part.coefficients.rows[i]]] +=
          factor * part.coefficients.weights[i];
    }
    for (std::size_t p = 0; p < sums.points.size(); ++p) {
      sums.values[p] += factor * part.values[p];
      sums.errors[p] += std::abs(factor) * part.errors[p];
    }
    sums.rounding += std::abs(factor) * part.rounding;
  }
  // Rounding grows with each scaling. Sums that go through one vector are not worth any.
  const bool is_useful =
      sums.rounding <= tuning::kMaxInheritedError * tol && !layout_->set.gram.primal();
  return {is_useful ? std::move(sums) : KnownSums::zero_on(layout_->points),
          is_guide_ && !parts_.empty() ? total_values() : std::vector<double>(), basis_};
}

Precedent Precedent::after(KnownSums seed, Solution& solution, std::span<const double> coefficients,
                           Indices left_out, ThreadPool& pool) const {
  const TrainingSet& set = layout_->set;
  const KnownSums& solved = solution.sums;
  std::vector<bool> is_left_out(seed.points.size());
  for (const Index place : gather(layout_->places, left_out)) {
    is_left_out[place] = true;
  }
  std::vector<double> weights(seed.points.size());
  for (Index s = 0; const Index place : seed.places_of(solved.points)) {
    weights[place] = solved.weights[s];
    if (!is_left_out[place]) {
      seed.values[place] = solved.values[s];
      seed.errors[place] = solved.errors[s];
    }
    ++s;
  }

  // No tile is skipped, since the least of values can rank a row that is far from all others.
  seed.round_to(weights, set);
  const Expansion<double> change = seed.change_to(weights);
  const bool may_be_rough = is_moderate_in_size(change);
  std::vector<Index> exact;
  std::vector<Index> rough;
  for (Index p = 0; p < std::ssize(seed.points); ++p) {
    if (is_left_out[p]) {
      (may_be_rough && seed.errors[p] > 0 ? rough : exact).push_back(p);
    }
  }
  solution.counters.traffic += seed.add<double>(change, exact, set, {}, pool);
  solution.counters.traffic += seed.add<float>(change, rough, set, {}, pool);

  Part whole{{}, std::move(seed.values), std::move(seed.errors), 0};
  for (Index i = 0; i < std::ssize(coefficients); ++i) {
    whole.coefficients.add(i, coefficients[i]);
  }
  // Sharing a point's weight out among its copies has rounded it.
  whole.rounding = std::max(seed.rounding, solved.rounding);
  for (Index p = 0; const double weight : weights_of(whole.coefficients)) {
    whole.rounding += std::abs(weight - weights[p]) * set.largest_entry(seed.points[p]);
    ++p;
  }
  Precedent result = without_parts();
  result.basis_ = solution.basis;
  if (whole.coefficients.size() > 0) {
    result.parts_.push_back(std::move(whole));
  }
  return result;
}

Precedent Precedent::without_parts() const {
  Precedent result;
  result.layout_ = layout_;
  return result;
}

std::vector<double> Precedent::weights_of(const Expansion<double>& coefficients) const {
  std::vector<double> weights(layout_->points.size());
  for (Index i = 0; i < coefficients.size(); ++i) {
    weights[layout_->places[coefficients.rows[i]]] += coefficients.weights[i];
  }
  return weights;
}

std::vector<double> Precedent::total_values() const {
  std::vector<double> total(layout_->points.size());
  for (const Part& part : parts_) {
    std::ranges::transform(total, part.values, total.begin(), std::plus());
  }
  return total;
}

}  // namespace gramian
