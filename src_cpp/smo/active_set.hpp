// The variables that the descent still looks at, and Kβ at their points, stored compactly.
//
// Shrinking drops a variable that sits at a bound with a gradient that pushes it outwards. That is
// a guess, which the solver checks when it restores the dropped points.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "smo/iterate.hpp"

namespace gramian {

// A change in a point's weight. A variable that is left free will move again.
struct Move {
  Index point;
  double step;
  bool will_recur;
};

class ActiveSet {
 public:
  // The linear term, or an infinity where the variable can't move that way, so that scanning for
  // the extremes takes no branch.
  struct Member {
    std::int32_t variable;
    std::int32_t column;
    double rising_term;
    double falling_term;
  };

  // Starts with these variables, given in order. The iterate's Kβ must be current at their
  // points, and is not again until `end`.
  ActiveSet(Iterate& iterate, Indices variables);

  Index size() const { return std::ssize(members_); }
  Range group(int g) const { return g == 0 ? Range{0, split_} : Range{split_, size()}; }

  const Variable& variable(Index member) const {
    return iterate_.variables[members_[member].variable];
  }
  // A member's place among the iterate's variables, which shrinking doesn't change, and back.
  Index name(Index member) const { return members_[member].variable; }
  std::optional<Index> member_of(Index name) const;

  Index column(Index member) const { return members_[member].column; }
  double kernel_sum(Index member) const { return kernel_sums_[column(member)]; }
  double rising_gradient(Index member) const {
    return kernel_sum(member) + members_[member].rising_term;
  }
  double falling_gradient(Index member) const {
    return kernel_sum(member) + members_[member].falling_term;
  }

  // The Gram matrix's column for each of the kernel sums.
  std::vector<Index> columns() const { return gather(iterate_.rows, points_); }
  std::span<double> kernel_sums() { return kernel_sums_; }

  void set_value(Index member, double value);

  // Takes a change for each member, which is the same for those that share a point.
  void add_to_kernel_sums(std::span<const double> changes);

  // The members that shrinking would keep.
  std::vector<Index> members_to_keep(const PerGroup<Extremes>& extremes, ThreadPool& pool) const;

  // Keeps these members, given in order, and returns the old positions of the columns that remain.
  std::vector<Index> shrink_to(Indices kept);

  // Writes Kβ back to the iterate, and returns the points where it is stale.
  std::vector<StalePoints> end();

 private:
  std::vector<Index> drop_unused_columns();
  void update_terms(Member& member) const;

  Iterate& iterate_;
  std::vector<Member> members_;
  Index split_ = 0;
  std::vector<Index> points_;
  std::vector<double> kernel_sums_;
  std::vector<StalePoints> stale_;
};

}  // namespace gramian
