#include "smo/merging.hpp"

#include <cmath>

namespace gramian {
namespace {

// The positions of the variables, sorted by their points' ranks, and otherwise in order.
std::vector<Index> in_order_of_rank(const TrainingSet& set,
                                    const std::vector<Variable>& variables) {
  const auto rank = [&](Index i) { return set.ranks[set.originals[variables[i].point]]; };
  std::vector<Index> order = indices_of({0, std::ssize(variables)});
  if (64 * order.size() < set.ranks.size()) {
    std::ranges::stable_sort(order, {}, rank);
    return order;
  }
  std::vector<Index> starts(set.ranks.size() + 1);  // a counting sort
  for (const Index i : order) {
    ++starts[rank(i) + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (Index i = 0; i < std::ssize(order); ++i) {
    order[starts[rank(i)]++] = i;
  }
  return order;
}

}  // namespace

Merger::Merger(const TrainingSet& set, Programme& programme)
    : members_(programme.variables.size()) {
  // A regression may have a different target on each copy, so the search for a twin is kept short.
  constexpr Index kMostTried = 8;
  std::vector<Variable> merged;
  merged.reserve(programme.variables.size());
  for (const Index i : in_order_of_rank(set, programme.variables)) {
    Variable variable = programme.variables[i];
    variable.point = set.originals[variable.point];
    members_[i] = {std::ssize(merged), variable.low, variable.high};
    const Index first = std::max<Index>(std::ssize(merged) - kMostTried, 0);
    for (Index m = std::ssize(merged) - 1; m >= first && merged[m].point == variable.point; --m) {
      if (merged[m].group == variable.group && merged[m].linear == variable.linear) {
        merged[m].low += variable.low;
        merged[m].high += variable.high;
        merged[m].value += variable.value;
        members_[i].owner = m;
        break;
      }
    }
    if (members_[i].owner == std::ssize(merged)) {
      merged.push_back(variable);
    }
  }
  for (const Variable& variable : merged) {
    bounds_.emplace_back(variable.low, variable.high);
  }
  programme.variables = std::move(merged);
}

std::vector<double> Merger::spread(const std::vector<double>& merged_values) const {
  constexpr double kRounding = 64 * std::numeric_limits<double>::epsilon();
  std::vector<double> values;
  std::vector<double> left = merged_values;
  for (const Member& member : members_) {
    values.push_back(std::clamp(0.0, member.low, member.high));
    left[member.owner] -= values.back();
  }
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const auto [owner, low, high] = members_[i];
    const double whole = merged_values[owner];
    const double before = values[i];
    if (whole <= bounds_[owner].first || whole >= bounds_[owner].second) {
      values[i] = whole <= bounds_[owner].first ? low : high;
    } else {
      values[i] = std::clamp(before + left[owner], low, high);
    }
    left[owner] -= values[i] - before;
    if (std::abs(left[owner]) <= kRounding * std::abs(whole)) {  // no reason for a support vector
      left[owner] = 0;
    }
  }
  return values;
}

}  // namespace gramian
