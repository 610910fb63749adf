#include "smo/descent.hpp"

#include <cmath>

#include "gram/symmetric.hpp"
#include "qp/pair_updates.hpp"
#include "qp/subproblem.hpp"
#include "runtime/tuning.hpp"
#include "smo/kernel_sum_updates.hpp"
#include "smo/momentum.hpp"
#include "smo/shrink_schedule.hpp"
#include "smo/working_set.hpp"

namespace gramian {
namespace {

Index working_set_size(Index active, Index free, double entry_cost) {
  const bool is_whole = active <= std::min(tuning::kMaxWholeSet, tuning::kMaxActivePerFree * free);
  const Index per_place =
      entry_cost < tuning::kCostlyEntry ? tuning::kActivePerPlace : tuning::kActivePerCostlyPlace;
  const Index share =
      std::clamp(active / per_place, tuning::kMinWorkingSet, tuning::kMaxWorkingSet);
  return round_up(is_whole ? active + 1 : share, kPanel);
}

// Where each of `members` stands among `kept`, which is sorted, if it does.
std::vector<Index> places_among(Indices members, Indices kept) {
  std::vector<Index> places;
  for (const Index member : members) {
    if (const auto found = std::ranges::lower_bound(kept, member);
        found != kept.end() && *found == member) {
      places.push_back(found - kept.begin());
    }
  }
  return places;
}

template <class T>
class Descent {
 public:
  Descent(Context& context, Indices variables, Target target)
      : context_(context),
        iterate_(context.iterate),
        gram_(context.set.gram),
        pivoting_(context.pivoting),
        target_(target),
        active_(iterate_, variables),
        kernel_sum_updates_(context, active_),
        columns_at_start_(std::ssize(active_.kernel_sums())) {}

  DescentResult run() {
    DescentResult result;
    while (!result.stop) {
      context_.pool.checkpoint();
      const bool pivots =
          !follows_momentum_step_ && pivoting_.are_due(iterate_.free_variables(), row_cost());
      select(pivots);
      const double gap = largest_gap(working_set_.extremes);
      if (!schedule_.has_shortlist() && context_.monitor.record_gap(gap)) {
        pivoting_.record_halving();
      }
      result.reached_target = gap <= target_gap() && !schedule_.has_shortlist();
      if (is_unbounded()) {
        result.stop = Stop::kUnbounded;
      } else if (gap <= target_gap() || schedule_.is_restore_due(gap, stale_columns())) {
        break;
      } else if (const auto limit = context_.monitor.limit_reached();
                 limit && !follows_momentum_step_) {
        result.stop = limit;
      } else if (try_shrinking() || (pivots && try_shortlist(gap))) {
        continue;
      } else if (!(pivots ? improve_by_pivots(gap) : improve_by_pairs(gap))) {
        result.stop = Stop::kPrecision;
      }
    }
    result.extremes = working_set_.extremes;
    result.stale = active_.end();
    return result;
  }

 private:
  double target_gap() const {
    return std::max(target_.gap, target_.roundings * iterate_.rounding());
  }

  Index stale_columns() { return columns_at_start_ - std::ssize(active_.kernel_sums()); }

  double row_cost() {
    return kernel_sum_updates_.cost_per_entry() * static_cast<double>(active_.kernel_sums().size());
  }

  void select(bool pivots) {
    const Index size = pivots ? pivoting_.candidates()
                              : working_set_size(active_.size(), iterate_.free_variables(),
                                                 gram_.costs().per_entry);
    const Indices previous = pivots ? Indices() : Indices(working_set_.members);
    working_set_ = select_working_set(active_, previous, size, context_.pool);
  }

  // Each with its gradient for its linear term, and its row of the Gram matrix for its point.
  std::vector<Variable> subproblem_of(Indices members) const {
    std::vector<Variable> variables;
    for (const Index member : members) {
      variables.push_back(active_.variable(member));
      variables.back().linear += active_.kernel_sum(member);
      variables.back().point = iterate_.rows[variables.back().point];
    }
    return variables;
  }

  // False if it fails in float32, whose errors in Kβ are then the likely cause.
  bool improve_by_pivots(double gap) {
    const std::vector<Index> members = pivoting_.working_set(active_, working_set_.members);
    std::vector<Variable> variables = subproblem_of(members);
    std::vector<Index> names(members.size());
    std::ranges::transform(members, names.begin(), [this](Index m) { return active_.name(m); });
    const double target =
        std::max(gap * tuning::kPivotingGapReduction, tuning::kSubproblemAim * target_gap());
    const Index steps = pivoting_.improve(variables, names, target, context_.monitor);
    record_round(steps, std::ssize(members));
    context_.monitor.record_work(work_of_pivoting(steps, std::ssize(members)));
    ++context_.counters.pivoting_rounds;
    momentum_.reset();
    record_work(gap, kernel_sum_updates_.add(adopt(members, variables).first));

    const bool has_failed =
        gap_among(members) > std::max(gap * tuning::kFailedGapShare, target_gap()) &&
        !context_.monitor.limit_reached();
    pivoting_.record_outcome(has_failed);
    return !has_failed || std::is_same_v<T, double>;
  }

  // A candidate costs its kernel values, and then about as much as a step to join the tableau.
  double work_of_pivoting(Index steps, Index size) const {
    const Index candidates = std::ssize(working_set_.members);
    const Index entries = (steps + candidates) * iterate_.free_variables() * size;
    return tuning::kTrialPivotCost * static_cast<double>(entries) +
           gram_.operations(static_cast<double>(candidates * size));
  }

  double gap_among(Indices members) const {
    PerGroup<Extremes> extremes;
    for (const Variable& variable : subproblem_of(members)) {
      extremes[variable.group].include(variable, variable.linear);
    }
    return largest_gap(extremes);
  }

  // False if no variable could move.
  bool improve_by_pairs(double gap) {
    std::vector<Index> members = working_set_.members;
    std::ranges::sort(members);  // into spatial order, so that the block has tiles to skip
    std::vector<Variable> variables = subproblem_of(members);
    std::vector<Index> rows(variables.size());
    std::ranges::transform(variables, rows.begin(), &Variable::point);
    const Index size = std::ssize(rows);
    if (std::ssize(block_.rows()) < size) {
      block_ = Tile<T>(size, size);
    }
    const auto block = block_.rows().first(size);
    const Skipping skipping = context_.skipping(tuning::kDescentSkipping);
    fill_square(gram_, rows, skipping.spatial_index, skipping.negligible(), block, context_.pool);

    const bool is_whole = size == active_.size();
    const double of_a_part =
        Momentum::pays(iterate_, size) ? tuning::kGapReductionAmongMany : tuning::kGapReduction;
    const double reduction = is_whole ? tuning::kWholeGapReduction : of_a_part;
    const double target = std::max(gap * reduction, tuning::kSubproblemAim * target_gap());
    const Index limit =
        std::min({is_whole ? tuning::kMaxUpdatesOfWholeSet : tuning::kMaxUpdatesPerPlace * size,
                  pivoting_.updates_until_due(size), context_.monitor.affordable_updates(size)});
    // But for a linear kernel's low rank, conjugate gradients would only put off the better cure.
    const Index updates = pivoting_.stand_ready() && !gram_.primal()
                              ? update_pairs<T>(variables, block, target, limit)
                              : solve_subproblem<T>(variables, block, target, limit, context_.pool);
    record_round(updates, size);

    if (!Momentum::pays(iterate_, size)) {
      momentum_.reset();
    } else if (!momentum_) {
      momentum_.emplace(active_, iterate_);
    }
    const auto [moves, places] = adopt(members, variables);
    const double work = static_cast<double>(size * size) * gram_.costs().per_entry +
                        kernel_sum_updates_.add(moves, places, block);
    record_work(gap, work);
    pivoting_.record_round(updates, size, moves, work);
    follows_momentum_step_ = try_momentum_step(size);
    return !moves.empty();
  }

  // Returns the moves that Kβ has yet to follow, and the place of each among the members.
  std::pair<std::vector<Move>, std::vector<Index>> adopt(Indices members,
                                                         const std::vector<Variable>& solved) {
    std::vector<Move> moves;
    std::vector<Index> places;
    for (Index i = 0; i < std::ssize(solved); ++i) {
      const Variable& before = active_.variable(members[i]);
      if (solved[i].value != before.value) {
        moves.push_back({before.point, solved[i].value - before.value, solved[i].is_free()});
        places.push_back(i);
        active_.set_value(members[i], solved[i].value);
        if (momentum_) {
          momentum_->record(members[i], moves.back().step);
        }
      }
    }
    return {moves, places};
  }

  void record_round(Index updates, Index working_set_size) {
    context_.monitor.record_round(updates, working_set_size);
    ++context_.counters.rounds;
    context_.counters.float32_rounds += std::is_same_v<T, float> ? 1 : 0;
  }

  void record_work(double gap, double work) {
    context_.monitor.record_work(work);
    context_.record_pass(active_.size());
    schedule_.record_round(gap, iterate_.free_variables(), work, std::ssize(active_.kernel_sums()),
                           kernel_sum_updates_.cost_per_entry());
  }

  // A momentum step needs a whole round after it to settle, which no limit may cut short.
  bool try_momentum_step(Index working_set_size) {
    if (!momentum_ || !momentum_->is_due() || context_.monitor.limit_reached() ||
        context_.monitor.updates_left() <= 2 * working_set_size) {
      return false;
    }
    const std::optional<std::vector<Move>> corrections = momentum_->take_step(context_.pool);
    if (corrections) {
      kernel_sum_updates_.add(*corrections);
      schedule_.record_momentum_step();
      ++context_.counters.momentum_steps;
    }
    return corrections.has_value();
  }

  bool try_shrinking() {
    if (!context_.settings.shrinking || active_.size() <= tuning::kMinSizeToShrink ||
        !schedule_.is_shrink_due()) {
      return false;
    }
    const std::vector<Index> kept = active_.members_to_keep(working_set_.extremes, context_.pool);
    const bool is_worthwhile = static_cast<double>(kept.size()) <=
                               tuning::kMaxShareKept * static_cast<double>(active_.size());
    schedule_.record_look(is_worthwhile);
    if (is_worthwhile) {
      shrink_to(kept);
    }
    return is_worthwhile;
  }

  // Not if rows are cached, since the cache ends with the descent.
  bool try_shortlist(double gap) {
    if (!context_.settings.shrinking || schedule_.has_shortlist() ||
        kernel_sum_updates_.cost_per_entry() >= tuning::kMinCostToCache ||
        !pivoting_.wants_shortlist(active_.size(), row_cost())) {
      return false;
    }
    const WorkingSet worst =
        select_working_set(active_, {}, pivoting_.shortlist_size(), context_.pool);
    std::vector<Index> kept = pivoting_.working_set(active_, worst.members);
    std::ranges::sort(kept);
    shrink_to(kept);
    schedule_.record_shortlist(gap);
    return true;
  }

  void shrink_to(Indices kept) {
    kernel_sum_updates_.narrow(active_.shrink_to(kept));
    working_set_.members = places_among(working_set_.members, kept);
    momentum_.reset();
    ++context_.counters.shrinks;
  }

  // In a cone the only finite bound is 0, so the variables that were shrunk add nothing. Those off
  // a shortlist may.
  bool is_unbounded() const {
    if (!context_.min_margin || schedule_.has_shortlist()) {
      return false;
    }
    double quadratic = 0;
    double linear = 0;
    for (Index member = 0; member < active_.size(); ++member) {
      const Variable& variable = active_.variable(member);
      quadratic += variable.value * active_.kernel_sum(member);
      linear += variable.value * variable.linear;
    }
    return linear < 0 && std::sqrt(std::max(quadratic, 0.0)) <= -linear * *context_.min_margin;
  }

  Context& context_;
  Iterate& iterate_;
  const Gram& gram_;
  PivotingRounds& pivoting_;
  Target target_;
  ActiveSet active_;
  KernelSumUpdates<T> kernel_sum_updates_;
  Index columns_at_start_;
  ShrinkSchedule schedule_;
  WorkingSet working_set_;
  std::optional<Momentum> momentum_;
  bool follows_momentum_step_ = false;
  Tile<T> block_{0, 0};
};

}  // namespace

template <class T>
DescentResult descend(Context& context, Indices variables, Target target) {
  return Descent<T>(context, variables, target).run();
}

template DescentResult descend<float>(Context&, Indices, Target);
template DescentResult descend<double>(Context&, Indices, Target);

}  // namespace gramian
