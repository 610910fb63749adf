#include "smo/active_set.hpp"

namespace gramian {

ActiveSet::ActiveSet(Iterate& iterate, Indices variables)
    : iterate_(iterate),
      members_(variables.size()),
      points_(indices_of({0, iterate.points()})),
      kernel_sums_(iterate.kernel_sums) {
  for (Index i = 0; i < size(); ++i) {
    members_[i].variable = static_cast<std::int32_t>(variables[i]);
    members_[i].column = static_cast<std::int32_t>(variable(i).point);
    update_terms(members_[i]);
    split_ += variable(i).group == 0 ? 1 : 0;
  }
  if (size() < std::ssize(iterate.variables)) {
    drop_unused_columns();
    stale_.clear();  // which the caller knows more about
  }
}

std::optional<Index> ActiveSet::member_of(Index name) const {
  const auto found = std::ranges::lower_bound(members_, name, {}, &Member::variable);
  const bool is_active = found != members_.end() && found->variable == name;
  return is_active ? std::optional(found - members_.begin()) : std::nullopt;
}

void ActiveSet::set_value(Index member, double value) {
  iterate_.set_value(members_[member].variable, value);
  update_terms(members_[member]);
}

void ActiveSet::add_to_kernel_sums(std::span<const double> changes) {
  const std::vector<double> before = kernel_sums_;
  for (Index member = 0; member < size(); ++member) {
    kernel_sums_[column(member)] = before[column(member)] + changes[member];
  }
}

void ActiveSet::update_terms(Member& member) const {
  const Variable& variable = iterate_.variables[member.variable];
  member.rising_term = variable.can_rise() ? variable.linear : kInfinity;
  member.falling_term = variable.can_fall() ? variable.linear : -kInfinity;
}

std::vector<Index> ActiveSet::members_to_keep(const PerGroup<Extremes>& extremes,
                                              ThreadPool& pool) const {
  return pool.indices_where(size(), [&](Index member) {
    const Extremes& ends = extremes[member < split_ ? 0 : 1];
    return rising_gradient(member) <= ends.max_falling ||
           falling_gradient(member) >= ends.min_rising;
  });
}

std::vector<Index> ActiveSet::shrink_to(Indices kept) {
  members_ = gather(members_, kept);
  split_ = std::ranges::lower_bound(kept, split_) - kept.begin();
  return drop_unused_columns();
}

std::vector<Index> ActiveSet::drop_unused_columns() {
  std::vector<bool> is_used(points_.size());
  for (const Member& member : members_) {
    is_used[member.column] = true;
  }
  std::vector<Index> positions;
  std::vector<std::int32_t> new_columns(points_.size());
  StalePoints dropped;
  for (Index column = 0; column < std::ssize(points_); ++column) {
    if (is_used[column]) {
      new_columns[column] = static_cast<std::int32_t>(positions.size());
      positions.push_back(column);
    } else {
      dropped.points.push_back(points_[column]);
      iterate_.kernel_sums[points_[column]] = kernel_sums_[column];
    }
  }
  for (Member& member : members_) {
    member.column = new_columns[member.column];
  }
  points_ = gather(points_, positions);
  kernel_sums_ = gather(kernel_sums_, positions);
  dropped.movers = points_;
  dropped.weights_then = gather(iterate_.weights, points_);
  stale_.push_back(std::move(dropped));
  return positions;
}

std::vector<StalePoints> ActiveSet::end() {
  for (std::size_t column = 0; column < points_.size(); ++column) {
    iterate_.kernel_sums[points_[column]] = kernel_sums_[column];
  }
  return std::move(stale_);
}

}  // namespace gramian
