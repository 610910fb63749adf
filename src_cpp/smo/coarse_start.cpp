#include "smo/coarse_start.hpp"

#include <array>
#include <cmath>

#include "gram/evaluate.hpp"
#include "runtime/tuning.hpp"
#include "smo/near_margin.hpp"

namespace gramian {
namespace {

// Variables of one group that move from 0 in one direction.
int kind_of(const Variable& variable) { return 2 * variable.group + (variable.high > 0 ? 1 : 0); }

// The run's middle variable by weight, with the bounds of all.
Variable joined(const std::vector<Variable>& run) {
  double low = 0;
  double high = 0;
  for (const Variable& variable : run) {
    low += variable.low;
    high += variable.high;
  }
  auto middle = run.begin();
  double rest = (high - low) / 2;
  for (; middle + 1 != run.end() && rest > middle->high - middle->low; ++middle) {
    rest -= middle->high - middle->low;
  }
  return {middle->point, middle->group, middle->linear, low, high, 0};
}

// The coarse function at each variable's point.
std::vector<double> coarse_kernel_sums(const TrainingSet& set, const Programme& programme,
                                       const Programme& coarse, const Solution& solution,
                                       double tol, ThreadPool& pool) {
  std::vector<Index> points;
  for (const Variable& variable : programme.variables) {
    if (points.empty() || points.back() != variable.point) {
      points.push_back(variable.point);
    }
  }
  std::vector<double> at_points(points.size());
  const auto evaluate = [&]<class T>(Expansion<T> function) {
    for (std::size_t i = 0; i < coarse.variables.size(); ++i) {
      function.add(coarse.variables[i].point, solution.values[i]);
    }
    add_values(set.gram, function, points, {set.spatial_index.get(), tol}, at_points, pool);
  };
  solution.counters.float32_rounds > 0 ? evaluate(Expansion<float>())
                                       : evaluate(Expansion<double>());
  std::vector<double> kernel_sums;
  for (std::size_t p = 0; const Variable& variable : programme.variables) {
    p += points[p] != variable.point ? 1 : 0;
    kernel_sums.push_back(at_points[p]);
  }
  return kernel_sums;
}

// How many variables may stay active on each side of the margin, or nothing if too many would.
std::optional<Index> active_on_each_side(const Programme& coarse, const Solution& solution,
                                         double variables) {
  double free = 0;
  double bound = 0;
  for (std::size_t i = 0; i < coarse.variables.size(); ++i) {
    Variable variable = coarse.variables[i];
    variable.value = solution.values[i];
    (variable.is_free() ? free : bound) += variable.value != 0 ? tuning::kCoarsening : 0.0;
  }
  const bool has_pivoted = solution.counters.pivoting_rounds > 0;
  const double share = has_pivoted ? tuning::kShareActiveIfPivoted : 1;
  const double each_side =
      share * (tuning::kActivePerFree * free + tuning::kActivePerBound * bound) +
      tuning::kMinActive;
  const double active = each_side + std::min(each_side, free + bound);
  const bool saves_little = active > tuning::kMaxShareActive * variables ||
                            (!has_pivoted && free > tuning::kMaxShareFree * variables);
  return saves_little ? std::nullopt : std::optional(static_cast<Index>(each_side));
}

// Bounds far beyond the copy's values are no place to start: the way back is long, and its rounding
// would be left in the sums.
bool outweighs(const std::vector<Variable>& start, const Solution& solution) {
  double excess = 0;
  for (const Variable& variable : start) {
    excess += std::abs(variable.value);
  }
  for (const double value : solution.values) {
    excess -= tuning::kMaxStartWeight * std::abs(value);
  }
  return excess > 0;
}

}  // namespace

Programme coarse_copy(const Programme& programme) {
  Programme coarse{{}, programme.sums, std::nullopt};
  std::array<std::vector<Variable>, std::size_t{2} * kMaxGroups> runs;
  for (const Variable& variable : programme.variables) {
    std::vector<Variable>& run = runs[kind_of(variable)];
    run.push_back(variable);
    if (std::ssize(run) == tuning::kCoarsening) {
      coarse.variables.push_back(joined(run));
      run.clear();
    }
  }
  for (const std::vector<Variable>& run : runs) {
    if (!run.empty()) {
      coarse.variables.push_back(joined(run));
    }
  }
  return coarse;
}

std::vector<bool> start_from_coarse(const TrainingSet& set, Programme& programme,
                                    const Programme& coarse, const Solution& solution, double tol,
                                    ThreadPool& pool) {
  const std::optional<Index> each_side =
      active_on_each_side(coarse, solution, static_cast<double>(programme.variables.size()));
  if (solution.summary.stop != Stop::kConverged || !each_side) {
    return {};
  }
  const std::vector<double> reduced =
      reduced_gradients(programme, coarse_kernel_sums(set, programme, coarse, solution, tol, pool),
                        solution.summary.multipliers);
  if (!std::ranges::all_of(reduced, [](double value) { return std::isfinite(value); })) {
    return {};
  }
  std::vector<Variable> start = programme.variables;
  for (std::size_t i = 0; i < start.size(); ++i) {
    start[i].value = reduced[i] > 0 ? start[i].low : start[i].high;
  }
  const std::vector<Index> active = nearest_the_margin(start, reduced, *each_side);
  std::vector<bool> starts_shrunk(start.size(), true);
  for (const Index i : active) {
    start[i].value = std::clamp(0.0, start[i].low, start[i].high);
    starts_shrunk[i] = false;
  }
  if (!meet_sums(start, programme.sums, active) || outweighs(start, solution)) {
    return {};
  }
  programme.variables = std::move(start);
  return starts_shrunk;
}

}  // namespace gramian
