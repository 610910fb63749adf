#include "smo/merging.hpp"

#include <cmath>

namespace gramian {
namespace {

// The positions of the variables, sorted by their points' ranks, and otherwise in order.
std::vector<Index> in_order_of_rank(const TrainingSet& set, const std::vector<Variable>& variables,
                                    ThreadPool& pool) {
  std::vector<Index> ranks(variables.size());
  pool.scan(std::ssize(ranks), [&](Range piece) {
    for (Index i = piece.begin; i < piece.end; ++i) {
      ranks[i] = set.ranks[set.originals[variables[i].point]];
    }
  });
  std::vector<Index> order = indices_of({0, std::ssize(variables)});
  if (64 * order.size() < set.ranks.size()) {
    std::ranges::stable_sort(order, {}, [&](Index i) { return ranks[i]; });
    return order;
  }
  std::vector<Index> starts(set.ranks.size() + 1);  // a counting sort
  for (const Index rank : ranks) {
    ++starts[rank + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (Index i = 0; i < std::ssize(order); ++i) {
    order[starts[ranks[i]]++] = i;
  }
  return order;
}

// The place of the variable's duplicate among the last of these, or else their number. A regression
// may have a different target on each copy, so only a few are tried.
Index duplicate_among(const std::vector<Variable>& merged, const Variable& variable) {
  constexpr Index kMostTried = 8;
  const Index first = std::max<Index>(std::ssize(merged) - kMostTried, 0);
  for (Index m = std::ssize(merged) - 1; m >= first && merged[m].point == variable.point; --m) {
    if (merged[m].group == variable.group && merged[m].linear == variable.linear) {
      return m;
    }
  }
  return std::ssize(merged);
}

}  // namespace

Merger::Merger(const TrainingSet& set, Programme& programme, ThreadPool& pool)
    : members_(std::ssize(programme.variables)) {
  std::vector<Variable>& variables = programme.variables;
  const std::vector<Index> order = in_order_of_rank(set, variables, pool);
  Buffer<Variable> sorted(members_.size());
  pool.scan(sorted.size(), [&](Range piece) {
    for (Index place = piece.begin; place < piece.end; ++place) {
      sorted[place] = variables[order[place]];
      sorted[place].point = set.originals[sorted[place].point];
    }
  });

  variables.clear();
  for (Index place = 0; place < sorted.size(); ++place) {
    const Variable& variable = sorted[place];
    const Index owner = duplicate_among(variables, variable);
    if (owner == std::ssize(variables)) {
      variables.push_back(variable);
    } else {
      variables[owner].low += variable.low;
      variables[owner].high += variable.high;
      variables[owner].value += variable.value;
    }
    members_[place] = {order[place], owner, variable.low, variable.high};
  }
  bounds_.reserve(variables.size());
  for (const Variable& variable : variables) {
    bounds_.emplace_back(variable.low, variable.high);
  }
}

std::vector<double> Merger::spread(const std::vector<double>& merged_values) const {
  constexpr double kRounding = 64 * std::numeric_limits<double>::epsilon();
  std::vector<double> values(members_.size());
  std::vector<double> left = merged_values;
  const std::span members(members_.data(), members_.size());
  for (const Member& member : members) {
    left[member.owner] -= std::clamp(0.0, member.low, member.high);
  }
  for (const auto [i, owner, low, high] : members) {
    const double whole = merged_values[owner];
    const double before = std::clamp(0.0, low, high);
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
