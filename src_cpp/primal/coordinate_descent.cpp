#include "primal/coordinate_descent.hpp"

#include <Eigen/Core>
#include <cmath>
#include <random>
#include <utility>

#include "runtime/tuning.hpp"

namespace gramian {
namespace {

class CoordinateDescent {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every solve must take the same order
  CoordinateDescent(const PrimalForm& form, std::span<const double> diagonal, Programme& programme,
                    ThreadPool& pool)
      : form_(form),
        diagonal_(diagonal),
        variables_(programme.variables),
        pool_(pool),
        excesses_{-programme.sums[0], -programme.sums[1]} {
    Expansion<double> function;
    for (const Variable& variable : variables_) {
      function.add(variable.point, variable.value);
      excesses_[variable.group] += variable.value;
      mean_diagonal_ += diagonal[variable.point] / static_cast<double>(variables_.size());
    }
    normal_ = form.normal(function, pool);
    PerGroup<double> counts{};
    for (const Variable& variable : variables_) {  // each multiplier starts at its mean gradient
      const double gradient =
          form.rows->sparse_row(variable.point).dot(normal_.data()) + variable.linear;
      double& multiplier = multipliers_[variable.group];
      multiplier += (gradient - multiplier) / ++counts[variable.group];
    }
    penalty_ = tuning::kPenaltyShare * mean_diagonal_;
  }

  bool run(double tol, const MayStep& may_step) {
    const double aim = tuning::kCoordinateAim * tol;
    const Index count = std::ssize(variables_);
    double gap = kInfinity;
    double halved_gap = kInfinity;
    Index visits_since_halving = 0;
    Index visits_since_restoring = 0;
    restore();
    while (std::isnormal(penalty_) && visits_since_halving < tuning::kSweepsToHalve * count &&
           may_step(gap)) {
      const Index visits = std::ssize(active_);
      gap = sweep();
      if (gap <= aim && visits == count) {
        return true;
      }
      visits_since_halving += visits + tuning::kSweepOverhead;
      visits_since_restoring += visits + tuning::kSweepOverhead;
      if (gap < halved_gap) {
        halved_gap = gap / 2;
        visits_since_halving = 0;
      }
      if (gap <= aim || visits_since_restoring > tuning::kSweepsPerRestore * count) {
        restore();
        visits_since_restoring = 0;
      }
    }
    return false;
  }

 private:
  void restore() { active_ = indices_of({0, std::ssize(variables_)}); }

  // std::shuffle's order would differ from one standard library to another.
  void shuffle() {
    for (std::size_t i = active_.size(); i > 1; --i) {
      std::swap(active_[i - 1], active_[random_() % i]);
    }
  }

  // Returns the gap among the gradients that it met, plus the effect of restoring the sums.
  double sweep() {
    shuffle();
    PerGroup<Extremes> extremes;
    Index kept = 0;
    for (Index place = 0; place < std::ssize(active_); ++place) {
      if (place % kPointsPerTask == 0) {
        pool_.checkpoint();
      }
      prefetch(place);
      Variable& variable = variables_[active_[place]];
      const SparseRow<double> x = form_.rows->sparse_row(variable.point);
      const double gradient = x.dot(normal_.data()) + variable.linear;
      extremes[variable.group].include(variable, gradient);
      const double change = update(variable, gradient);
      if (change != 0) {
        x.add_to(normal_.data(), form_.amplitude * change);
      }
      if (change != 0 || !is_settled(variable, gradient)) {
        active_[kept++] = active_[place];
      }
    }
    active_.resize(kept);
    double gap = largest_gap(extremes);
    settled_slack_ = tuning::kSettledShare * gap;
    for (int g = 0; g < kMaxGroups; ++g) {
      multipliers_[g] -= penalty_ * excesses_[g];
      gap += mean_diagonal_ * std::abs(excesses_[g]);
    }
    return gap;
  }

  // The processor can't foresee a random order: first the variable, and later its row.
  void prefetch(Index place) const {
    constexpr Index kAhead = 4;
    if (place + 2 * kAhead < std::ssize(active_)) {
      Eigen::internal::prefetch(&variables_[active_[place + 2 * kAhead]]);
      prefetch_point(*form_.rows, variables_[active_[place + kAhead]].point);
    }
  }

  double update(Variable& variable, double gradient) {
    double& excess = excesses_[variable.group];
    const double slope = gradient - multipliers_[variable.group] + penalty_ * excess;
    const double best = variable.value - slope / (diagonal_[variable.point] + penalty_);
    const double value = std::clamp(best, variable.low, variable.high);
    const double change = value - std::exchange(variable.value, value);
    excess += change;
    return change;
  }

  // At a bound, and pressed against it by a good share of the last sweep's gap.
  bool is_settled(const Variable& variable, double gradient) const {
    const double reduced =
        gradient - multipliers_[variable.group] + penalty_ * excesses_[variable.group];
    return (!variable.can_rise() || reduced > settled_slack_) &&
           (!variable.can_fall() || reduced < -settled_slack_);
  }

  const PrimalForm& form_;
  std::span<const double> diagonal_;
  std::vector<Variable>& variables_;
  ThreadPool& pool_;
  PerGroup<double> excesses_;
  PerGroup<double> multipliers_{};
  double settled_slack_ = kInfinity;
  std::vector<double> normal_;
  std::vector<Index> active_;
  std::minstd_rand random_;
  double mean_diagonal_ = 0;
  double penalty_ = 0;  // ρ
};

}  // namespace

double coordinate_descent_cost(Index variables, double stored) {
  return tuning::kSweeps * static_cast<double>(variables) *
         (tuning::kScatteredCost * stored + tuning::kMoverCost);
}

bool solve_by_coordinate_descent(const PrimalForm& form, std::span<const double> diagonal,
                                 Programme& programme, double tol, const MayStep& may_step,
                                 ThreadPool& pool) {
  return CoordinateDescent(form, diagonal, programme, pool).run(tol, may_step);
}

}  // namespace gramian
