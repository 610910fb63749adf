#include "primal/proximal_point.hpp"

#include <cmath>
#include <utility>

#include "linalg/compensated.hpp"
#include "primal/proximal_step.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

double range_of(const Variable& variable) { return variable.high - variable.low; }

// How far the reduced gradient may move before the variable does. Negative if it should move now.
double slack(const Variable& variable, double reduced) {
  return std::min(variable.can_rise() ? reduced : kInfinity,
                  variable.can_fall() ? -reduced : kInfinity);
}

class ProximalPoint {
 public:
  ProximalPoint(const PrimalForm& form, std::span<const double> diagonal, Programme& programme,
                ThreadPool& pool)
      : form_(form),
        diagonal_(diagonal),
        programme_(programme),
        variables_(programme.variables),
        pool_(pool),
        count_(std::ssize(variables_)),
        unknowns_(form.dimension() + kMaxGroups),
        rows_(count_),
        movements_(count_) {
    double bounded = 0;
    PerGroup<double> group_sizes{};  // each multiplier starts at its group's mean linear term
    for (Index i = 0; i < count_; ++i) {
      const Variable& variable = variables_[i];
      rows_[i] = variable.point;
      double& multiplier = unknowns_[form.dimension() + variable.group];
      multiplier += (variable.linear - multiplier) / ++group_sizes[variable.group];
      mean_diagonal_ += diagonal[variable.point] / static_cast<double>(count_);
      max_diagonal_ = std::max(max_diagonal_, diagonal[variable.point]);
      if (std::isfinite(range_of(variable))) {
        mean_range_ += (range_of(variable) - mean_range_) / ++bounded;
      }
    }
    reduced_ = reduced_gradients(unknowns_);
    violation_ = largest_violation();
  }

  bool run(double tol, bool may_be_cut_short, const MayStep& may_step) {
    const Index most_steps =
        tuning::kMaxNewtonSteps + tuning::kMaxStepsPerFeature * form_.dimension();
    std::vector<Index> members = pool_.indices_where(
        count_, [this](Index i) { return variables_[i].low < variables_[i].high; });
    std::vector<double> gradient = primal_gradient();
    double sigma = first_sigma(gradient);
    Index steps = 0;
    const auto may_go_on = [&] { return ++steps <= most_steps && may_step(2 * violation_); };
    for (int round = 0; round < tuning::kMaxProximalSteps && std::isnormal(sigma); ++round) {
      const Index steps_before = steps;
      const double aim = std::max(tuning::kPrimalAim * tol / 2, rounding());  // on each side of λ
      const bool is_rough = !may_be_cut_short && violation_ > aim &&
                            std::ssize(members) > tuning::kRoughOverFewest * fewest_movers();
      ProximalStep step{movers_of(members, sigma), gather(rows_, members), unknowns_, gradient};
      if (!step.take(form_, {aim / 2, max_diagonal_, is_rough}, may_go_on, pool_)) {
        return false;
      }
      std::vector<double> reduced = reduced_gradients(step.unknowns);
      if (add_missed_movers(members, reduced)) {
        continue;
      }
      adopt(members, std::move(step), std::move(reduced));
      gradient = primal_gradient();
      if (!is_rough && (violation_ <= aim || is_unbounded())) {
        return true;
      }
      const bool was_easy = steps - steps_before <= tuning::kEasyNewtonSteps;
      sigma *= was_easy ? tuning::kEasySigmaGrowth : tuning::kSigmaGrowth;
      members = likely_movers();
    }
    return false;
  }

 private:
  // Small enough that most variables are free, and that a row's own curvature still counts.
  double first_sigma(std::span<const double> gradient) const {
    double spread = 0;
    for (const double reduced : reduced_) {
      spread += std::abs(reduced) / static_cast<double>(count_);
    }
    if (spread <= rounding()) {  // then the start's own function is the only scale
      const double squared =
          std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0);
      spread = std::sqrt(form_.amplitude * squared * mean_diagonal_ /
                         static_cast<double>(form_.dimension()));
    }
    return std::min(tuning::kMaxFirstSigma / mean_diagonal_,
                    mean_range_ > 0 ? mean_range_ / (2 * spread) : kInfinity);
  }

  // A weight means repetition, so σ is in proportion to a variable's range.
  std::vector<Mover> movers_of(Indices members, double sigma) const {
    std::vector<Mover> movers(members.size());
    pool_.scan(std::ssize(members), [&](Range piece) {
      for (Index m = piece.begin; m < piece.end; ++m) {
        const Variable& variable = variables_[members[m]];
        const double range = range_of(variable);
        const double own = std::isfinite(range) ? sigma * (range / mean_range_) : sigma;
        movers[m] = {.low = variable.low,
                     .high = variable.high,
                     .sigma = own,
                     .centre = variable.value,
                     .target = variable.value - own * reduced_[members[m]],
                     .group = variable.group};
      }
    });
    return movers;
  }

  std::vector<double> reduced_gradients(std::span<const double> unknowns) const {
    std::vector<double> reduced(count_);
    pool_.scan(count_, [&](Range piece) {
      for (Index i = piece.begin; i < piece.end; ++i) {
        reduced[i] = variables_[i].linear - unknowns[form_.dimension() + variables_[i].group];
      }
    });
    form_.add_products(unknowns.first(form_.dimension()), rows_, reduced, pool_);
    return reduced;
  }

  // With none of a rare feature's rows among the members, its weight may run far off. So if the
  // step would widen the gap at one that was left out, it must be taken again, with all that it
  // upset.
  bool add_missed_movers(std::vector<Index>& members, std::span<const double> reduced) const {
    std::vector<bool> is_member(count_);
    for (const Index i : members) {
      is_member[i] = true;
    }
    const auto is_upset = [&](Index i, double by) {
      return slack(variables_[i], reduced[i]) < -by;
    };
    const auto is_missed = [&](Index i) { return !is_member[i] && is_upset(i, violation_); };
    if (pool_.indices_where(count_, is_missed).empty()) {
      return false;
    }
    members = pool_.indices_where(count_, [&](Index i) { return is_member[i] || is_upset(i, 0); });
    return true;
  }

  void adopt(Indices members, ProximalStep step, std::vector<double> reduced) {
    pool_.scan(std::ssize(members), [&](Range piece) {
      for (Index m = piece.begin; m < piece.end; ++m) {
        variables_[members[m]].value = step.movers[m].value();
      }
    });
    unknowns_ = std::move(step.unknowns);
    std::ranges::transform(reduced, reduced_, movements_.begin(),
                           [](double now, double before) { return std::abs(now - before); });
    reduced_ = std::move(reduced);
    const double last_violation = std::exchange(violation_, largest_violation());
    contraction_ = violation_ < last_violation
                       ? std::max(violation_ / last_violation, tuning::kLeastContraction)
                       : 1;
  }

  // That of r: from the values, as the certificate reckons it, and from r's own terms.
  double rounding() const {
    double squared_terms = 0;
    double largest = 0;
    for (Index i = 0; i < count_; ++i) {
      squared_terms += variables_[i].value * variables_[i].value * diagonal_[rows_[i]];
      largest = std::max(largest, std::abs(reduced_[i]));
    }
    for (const double multiplier : std::span(unknowns_).last(kMaxGroups)) {
      largest += std::abs(multiplier);
    }
    return std::numeric_limits<double>::epsilon() *
           (std::sqrt(max_diagonal_ * squared_terms) + 16 * largest);
  }

  double largest_violation() const {
    double violation = 0;
    for (Index i = 0; i < count_; ++i) {
      violation = std::max(violation, -slack(variables_[i], reduced_[i]));
    }
    return violation;
  }

  // From the values themselves, so that no rounding is carried from step to step.
  std::vector<double> primal_gradient() const {
    Expansion<double> function;
    PerGroup<double> sums{};
    PerGroup<double> lost{};
    for (const Variable& variable : variables_) {
      function.add(variable.point, variable.value);
      add_compensated(variable.value, sums[variable.group], lost[variable.group]);
    }
    std::vector<double> gradient = form_.normal(function, pool_);
    for (Index k = 0; k < form_.dimension(); ++k) {
      gradient[k] = (unknowns_[k] - gradient[k]) / form_.amplitude;
    }
    for (int g = 0; g < kMaxGroups; ++g) {
      gradient.push_back((sums[g] - programme_.sums[g]) + lost[g]);
    }
    return gradient;
  }

  Index fewest_movers() const {
    return std::min(count_, tuning::kMinMovers + tuning::kMoversPerFeature * form_.dimension());
  }

  // Each r is expected to move less than last time, in proportion to the violation.
  std::vector<Index> likely_movers() const {
    const double typical =
        std::accumulate(movements_.begin(), movements_.end(), 0.0) / static_cast<double>(count_);
    std::vector<Index> members;
    double reach = contraction_;
    while (std::ssize(members) < fewest_movers() && reach < 1e6) {
      members = pool_.indices_where(count_, [&](Index i) {
        return slack(variables_[i], reduced_[i]) <= reach * (movements_[i] + typical);
      });
      reach *= 4;
    }
    return members;
  }

  // With room to spare, so that the descent will find the same.
  bool is_unbounded() const {
    if (!programme_.min_margin) {
      return false;
    }
    double linear = 0;
    for (const Variable& variable : variables_) {
      linear += variable.linear * variable.value;
    }
    const auto normal = slice(unknowns_, {0, form_.dimension()});
    const double squared = std::inner_product(normal.begin(), normal.end(), normal.begin(), 0.0);
    return 2 * std::sqrt(squared / form_.amplitude) < -linear * *programme_.min_margin;
  }

  const PrimalForm& form_;
  std::span<const double> diagonal_;
  const Programme& programme_;
  std::vector<Variable>& variables_;
  ThreadPool& pool_;
  Index count_;
  std::vector<double> unknowns_;  // w, and then λ

  // One of each per variable.
  std::vector<Index> rows_;
  std::vector<double> reduced_;    // r
  std::vector<double> movements_;  // of r, in the last step

  double mean_diagonal_ = 0;
  double max_diagonal_ = 0;
  double mean_range_ = 0;  // of the variables that have one
  double violation_ = 0;
  double contraction_ = 1;  // of the violation, in the last step
};

}  // namespace

double proximal_point_cost(Index variables, Index dimension, double stored, bool is_sparse) {
  const auto d = static_cast<double>(dimension);
  const double term = stored * stored * (is_sparse ? tuning::kScatteredCost / 2 : 2);
  const double pass = tuning::kStreamingCost * stored + tuning::kMoverCost;
  const double factor = d * d * (d / 2 + tuning::kFactorEntryCost) + tuning::kNewtonStepOverhead;
  return static_cast<double>(variables) * (tuning::kHessians * term + tuning::kPasses * pass) +
         tuning::kNewtonSteps * factor;
}

bool solve_by_proximal_point(const PrimalForm& form, std::span<const double> diagonal,
                             Programme& programme, double tol, bool may_be_cut_short,
                             const MayStep& may_step, ThreadPool& pool) {
  return ProximalPoint(form, diagonal, programme, pool).run(tol, may_be_cut_short, may_step);
}

}  // namespace gramian
