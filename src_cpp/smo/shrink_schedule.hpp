// When to shrink the active set, and when to restore it before the descent has ended.
//
// Shrinking doesn't save the first computation of a support vector's row, which the restoring has
// to make up. It saves the later ones, and costs one more for each variable that is free, since
// those will move again. So, as in the ski-rental problem, the schedule waits until the work done
// would pay for that. Work is counted in multiply-adds.
//
// A round of pivoting moves the whole basis for the sake of a few violators. So while violators are
// plentiful, the set is shrunk to a shortlist of them for some rounds, as in the simplex method's
// partial pricing, and the other points follow the basis once for all those rounds.
#pragma once

#include <algorithm>
#include <optional>

#include "runtime/index.hpp"
#include "runtime/tuning.hpp"

namespace gramian {

class ShrinkSchedule {
 public:
  void record_round(double gap, Index free_variables, double work, Index columns,
                    double entry_cost) {
    widest_gap_ = has_momentum_ ? widest_gap_ : std::max(widest_gap_, gap);
    free_variables_ = free_variables;
    work_ += work;
    work_per_column_ += work / static_cast<double>(columns);
    entry_cost_ = entry_cost;
    rounds_on_shortlist_ += has_shortlist() ? 1 : 0;
  }

  // A momentum step may throw the gap open for a few rounds, which doesn't age the guesses.
  void record_momentum_step() { has_momentum_ = true; }

  void record_shortlist(double gap) { shortlisted_gap_ = gap; }
  bool has_shortlist() const { return shortlisted_gap_.has_value(); }

  bool is_shrink_due() const { return work_per_column_ >= price_per_column(); }

  // A look that found too few variables to drop is repeated sooner.
  void record_look(bool has_shrunk) {
    work_per_column_ *= has_shrunk ? 0 : tuning::kWorkKeptAfterLook;
  }

  // The guesses date from a much wider gap, and checking them is cheap beside the work since.
  bool is_restore_due(double gap, Index stale_columns) const {
    if (shortlisted_gap_) {
      return rounds_on_shortlist_ >= tuning::kRoundsOnShortlist ||
             gap <= tuning::kShortlistGapReduction * *shortlisted_gap_;
    }
    return stale_columns > 0 && tuning::kGapFallToRestore * gap < widest_gap_ &&
           work_ >
               tuning::kWorkPerRestore * price_per_column() * static_cast<double>(stale_columns);
  }

 private:
  double price_per_column() const {
    return static_cast<double>(free_variables_ + tuning::kRepackingEntries) * entry_cost_;
  }

  Index free_variables_ = 0;
  bool has_momentum_ = false;
  std::optional<double> shortlisted_gap_;
  Index rounds_on_shortlist_ = 0;
  double widest_gap_ = 0;
  double work_ = 0;
  double work_per_column_ = 0;  // since the last shrink
  double entry_cost_ = 0;       // 0 until the first round, before which shrinking costs nothing
};

}  // namespace gramian
