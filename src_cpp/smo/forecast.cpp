#include "smo/forecast.hpp"

#include <array>
#include <cmath>

#include "gram/evaluate.hpp"

namespace gramian {
namespace {

constexpr Index kRunLength = 8;
// On each side of the margin, so many variables stay awake for each that the copy leaves free, and
// for each that it leaves at a bound other than 0.
constexpr double kAwakePerFree = 1.5;
constexpr double kAwakePerBound = 0.25;
constexpr double kLeastAwake = 256;
constexpr double kMostAwake = 0.75;
constexpr double kMostWeight = 2;  // of the start, beside that of the copy's solution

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

// The gradient's height above the multiplier, which is positive where a variable wants to fall.
std::vector<double> pressures(const Programme& programme, const std::vector<double>& field,
                              const PerGroup<double>& multipliers) {
  std::vector<double> result(field.size());
  for (std::size_t i = 0; i < field.size(); ++i) {
    const Variable& variable = programme.variables[i];
    result[i] = field[i] + variable.linear - multipliers[variable.group];
  }
  return result;
}

// The coarse function at each variable's point.
std::vector<double> coarse_field(const TrainingSet& set, const Programme& programme,
                                 const Programme& coarse, const Solution& solution, double tol,
                                 ThreadPool& pool) {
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
    add_values(set.gram, function, points, {set.sketch.get(), tol}, at_points, pool);
  };
  solution.counters.float32_rounds > 0 ? evaluate(Expansion<float>())
                                       : evaluate(Expansion<double>());
  std::vector<double> field;
  for (std::size_t p = 0; const Variable& variable : programme.variables) {
    p += points[p] != variable.point ? 1 : 0;
    field.push_back(at_points[p]);
  }
  return field;
}

// How many variables may stay awake on each side of the margin, and about how many then will.
std::pair<double, double> awake_counts(const Programme& coarse, const Solution& solution) {
  double free = 0;
  double bound = 0;
  for (std::size_t i = 0; i < coarse.variables.size(); ++i) {
    Variable variable = coarse.variables[i];
    variable.value = solution.values[i];
    (variable.is_free() ? free : bound) += variable.value != 0 ? kRunLength : 0.0;
  }
  const double each_side = kAwakePerFree * free + kAwakePerBound * bound + kLeastAwake;
  return {each_side, each_side + std::min(each_side, free + bound)};
}

// So many of the variables at 0, and as many of the others, in order of their signed pressure.
std::vector<Index> least_pressed(const std::vector<Variable>& variables,
                                 const std::vector<double>& pressure, Index count) {
  std::array<std::vector<Index>, 2> sides;
  for (Index i = 0; i < std::ssize(variables); ++i) {
    sides[variables[i].value != 0 ? 1 : 0].push_back(i);
  }
  std::vector<Index> chosen;
  for (std::vector<Index>& side : sides) {
    const auto end = side.begin() + std::min(count, std::ssize(side));
    std::ranges::nth_element(side, end, {},
                             [&](Index i) { return std::pair(std::abs(pressure[i]), i); });
    chosen.insert(chosen.end(), side.begin(), end);
  }
  std::ranges::sort(chosen, {}, [&](Index i) { return std::pair(pressure[i], i); });
  return chosen;
}

// Raises the first of the movable variables, or lowers the last, until each group has its sum.
bool meet_sums(std::vector<Variable>& variables, PerGroup<double> missing, Indices movable) {
  for (const Variable& variable : variables) {
    missing[variable.group] -= variable.value;
  }
  for (int g = 0; g < kMaxGroups; ++g) {
    for (std::size_t place = 0; place < movable.size() && missing[g] != 0; ++place) {
      Variable& variable = variables[movable[missing[g] > 0 ? place : movable.size() - 1 - place]];
      if (variable.group == g) {
        const double wanted = variable.value + missing[g];
        variable.value = std::clamp(wanted, variable.low, variable.high);
        missing[g] = wanted - variable.value;
      }
    }
  }
  return missing == PerGroup<double>{};
}

// Bounds far beyond the copy's values are no place to start: the way back is long, and its rounding
// would be left in the sums.
bool outweighs(const std::vector<Variable>& start, const Solution& solution) {
  double excess = 0;
  for (const Variable& variable : start) {
    excess += std::abs(variable.value);
  }
  for (const double value : solution.values) {
    excess -= kMostWeight * std::abs(value);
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
    if (std::ssize(run) == kRunLength) {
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
  const auto [each_side, awake_count] = awake_counts(coarse, solution);
  if (solution.summary.stop != Stop::kConverged ||
      awake_count > kMostAwake * static_cast<double>(programme.variables.size())) {
    return {};
  }
  const std::vector<double> pressure =
      pressures(programme, coarse_field(set, programme, coarse, solution, tol, pool),
                solution.summary.multipliers);
  if (!std::ranges::all_of(pressure, [](double value) { return std::isfinite(value); })) {
    return {};
  }
  std::vector<Variable> start = programme.variables;
  for (std::size_t i = 0; i < start.size(); ++i) {
    start[i].value = pressure[i] > 0 ? start[i].low : start[i].high;
  }
  const std::vector<Index> awake = least_pressed(start, pressure, static_cast<Index>(each_side));
  std::vector<bool> is_dormant(start.size(), true);
  for (const Index i : awake) {
    start[i].value = std::clamp(0.0, start[i].low, start[i].high);
    is_dormant[i] = false;
  }
  if (!meet_sums(start, programme.sums, awake) || outweighs(start, solution)) {
    return {};
  }
  programme.variables = std::move(start);
  return is_dormant;
}

}  // namespace gramian
