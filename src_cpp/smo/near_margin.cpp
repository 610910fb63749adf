#include "smo/near_margin.hpp"

#include <array>
#include <cmath>

#include "runtime/tuning.hpp"

namespace gramian {

std::vector<double> reduced_gradients(const Programme& programme,
                                      const std::vector<double>& kernel_sums,
                                      const PerGroup<double>& multipliers) {
  std::vector<double> result(kernel_sums.size());
  for (std::size_t i = 0; i < kernel_sums.size(); ++i) {
    const Variable& variable = programme.variables[i];
    result[i] = kernel_sums[i] + variable.linear - multipliers[variable.group];
  }
  return result;
}

std::vector<Index> nearest_the_margin(const std::vector<Variable>& variables,
                                      const std::vector<double>& reduced, Index count) {
  std::array<std::vector<Index>, 2> sides;
  for (Index i = 0; i < std::ssize(variables); ++i) {
    sides[variables[i].value != 0 ? 1 : 0].push_back(i);
  }
  std::vector<Index> chosen;
  for (std::vector<Index>& side : sides) {
    const auto end = side.begin() + std::min(count, std::ssize(side));
    std::ranges::nth_element(side, end, {},
                             [&](Index i) { return std::pair(std::abs(reduced[i]), i); });
    chosen.insert(chosen.end(), side.begin(), end);
  }
  std::ranges::sort(chosen, {}, [&](Index i) { return std::pair(reduced[i], i); });
  return chosen;
}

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

std::vector<bool> start_from_guide(Programme& programme, const std::vector<double>& guide) {
  std::vector<Variable>& variables = programme.variables;
  PerGroup<Extremes> ends;
  double each_side = tuning::kMinActive;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    Variable& variable = variables[i];
    variable.value = std::clamp(variable.value, variable.low, variable.high);
    ends[variable.group].include(variable, guide[i] + variable.linear);
    if (variable.value != 0) {
      each_side += variable.is_free() ? tuning::kActivePerFree : tuning::kGuidedActivePerBound;
    }
  }
  const auto level = [&](int g) { return std::midpoint(ends[g].min_rising, ends[g].max_falling); };
  const std::vector<double> reduced = reduced_gradients(programme, guide, {level(0), level(1)});
  if (!std::ranges::all_of(reduced, [](double value) { return std::isfinite(value); })) {
    return {};
  }
  const std::vector<Index> active =
      nearest_the_margin(variables, reduced, static_cast<Index>(each_side));
  if (!meet_sums(variables, programme.sums, active) ||
      static_cast<double>(active.size()) >
          tuning::kMaxShareActive * static_cast<double>(variables.size())) {
    return {};
  }
  std::vector<bool> starts_shrunk(variables.size(), true);
  for (const Index i : active) {
    starts_shrunk[i] = false;
  }
  return starts_shrunk;
}

}  // namespace gramian
