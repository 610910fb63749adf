#include "smo/route.hpp"

#include <cmath>

#include "primal/coordinate_descent.hpp"
#include "primal/monomials.hpp"
#include "primal/proximal_point.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

double switched(Switch choice, double cost) {
  if (choice == Switch::kAuto) {
    return cost;
  }
  return choice == Switch::kOn ? 0 : kInfinity;
}

class Route {
 public:
  Route(const TrainingSet& set, Programme programme, const Settings& settings,
        const SolveByPairs& solve_by_pairs, ThreadPool& pool, ProgressReport report)
      : set_(set),
        programme_(std::move(programme)),
        settings_(settings),
        solve_by_pairs_(solve_by_pairs),
        pool_(pool),
        report_(std::move(report)),
        count_(std::ssize(programme_.variables)),
        linear_(set.gram.primal()),
        polynomial_(set.gram.polynomial()) {}

  Solution run() {
    // So low a limit is meant to cut the solve short, which only pair updates do gracefully.
    if (count_ == 0 || settings_.max_updates.value_or(count_) < count_) {
      return finish();
    }
    const double by_newton = newton_cost();
    const double by_coordinates = coordinates_cost();
    const bool coordinates_first =
        std::isfinite(by_coordinates) && tuning::kNewtonPreference * by_coordinates <= by_newton;
    const double cost = coordinates_first ? by_coordinates : by_newton;
    if (!std::isfinite(cost)) {
      return finish();
    }
    if (std::optional<Solution> solution = cost > 0 ? try_pairs(cost) : std::nullopt) {
      return *std::move(solution);
    }
    make_feasible(programme_);
    bool is_solved = coordinates_first && linear_ && descend_by_coordinates(*linear_);
    if (!is_solved && std::isfinite(by_newton)) {
      make_feasible(programme_);
      is_solved = linear_ ? take_proximal_steps(*linear_, set_.diagonal)
                          : polynomial_ && take_proximal_steps(*polynomial_);
    }
    if (is_solved) {  // float32's rounding, or a guess at what is settled, would spoil this start
      settings_.float32_descent = settings_.shrinking = false;
    }
    return finish();
  }

 private:
  double stored_features(const PrimalForm& form) const {
    if (!form.rows->is_sparse()) {
      return static_cast<double>(form.dimension());
    }
    double total = 0;
    for (const Variable& variable : programme_.variables) {
      total += static_cast<double>(form.rows->sparse_row(variable.point).size);
    }
    return total / static_cast<double>(count_);
  }

  // A method's cost is infinite where it is not on offer, and 0 where the settings force it.
  double coordinates_cost() const {
    if (!linear_ || !linear_->rows->is_sparse()) {
      return kInfinity;
    }
    const double cost = coordinate_descent_cost(count_, stored_features(*linear_));
    return switched(settings_.coordinate_descent,
                    count_ < tuning::kMinSizeForCoordinates ? kInfinity : cost);
  }

  double newton_cost() const {
    if (linear_ && linear_->dimension() <= tuning::kMaxNewtonFeatures) {
      return switched(settings_.newton,
                      proximal_point_cost(count_, linear_->dimension(), stored_features(*linear_),
                                          linear_->rows->is_sparse()));
    }
    // The monomials, and their copy, take the cache's place.
    const Index room = settings_.savings.cache_bytes / (2 * count_ * Index{sizeof(double)});
    const Index most = std::min({tuning::kMaxNewtonFeatures, count_ / 2, room});
    if (const auto width = polynomial_ ? count_monomials(*polynomial_, most) : std::nullopt) {
      const auto entries = static_cast<double>(count_) * static_cast<double>(count_);
      return switched(settings_.newton,
                      proximal_point_cost(count_, *width, static_cast<double>(*width), false) +
                          tuning::kCertificateShare * set_.gram.operations(entries));
    }
    return kInfinity;
  }

  bool descend_by_coordinates(const PrimalForm& form) {
    return run_counted(counters_.sweeps, [&](const MayStep& may_step) {
      return solve_by_coordinate_descent(form, set_.diagonal, programme_, settings_.tol, may_step,
                                         pool_);
    });
  }

  // Nothing if they prove too slow beside a method of this cost.
  std::optional<Solution> try_pairs(double cost) {
    const double work = tuning::kLeastTrial + tuning::kTrialShare * cost;
    const auto support = std::ranges::count_if(
        programme_.variables, [](const Variable& variable) { return variable.value != 0; });
    if (static_cast<double>(support) * tuning::kWorkPerSupportVector >= work) {
      return std::nullopt;
    }
    Settings trial = settings_;
    trial.max_work = work;
    Solution solution = solve_by_pairs_(programme_, trial, reporter());
    if (solution.summary.stop != Stop::kStalled) {
      return with_earlier_work(std::move(solution));
    }
    for (std::size_t i = 0; i < solution.values.size(); ++i) {
      programme_.variables[i].value = solution.values[i];
    }
    counters_ += solution.counters;
    spend(solution.summary.updates);
    trial_ = std::move(solution);
    return std::nullopt;
  }

  bool take_proximal_steps(const PolynomialForm& form) {
    std::vector<Index> points;
    for (Variable& variable : programme_.variables) {
      if (points.empty() || points.back() != variable.point) {
        points.push_back(variable.point);
      }
      variable.point = std::ssize(points) - 1;
    }
    const Features<double> features = monomials_of(form, points, pool_);
    const bool is_solved = take_proximal_steps(
        {&features, &features, form.profile.amplitude, static_cast<double>(features.dimension())},
        gather(set_.diagonal, points));
    for (Variable& variable : programme_.variables) {
      variable.point = points[variable.point];
    }
    return is_solved;
  }

  bool take_proximal_steps(const PrimalForm& form, std::span<const double> diagonal) {
    return run_counted(counters_.newton_steps, [&](const MayStep& may_step) {
      return solve_by_proximal_point(form, diagonal, programme_, settings_.tol,
                                     settings_.deadline.has_value(), may_step, pool_);
    });
  }

  // Runs a method within the caller's limits, for which each of its steps counts as an update.
  bool run_counted(Index& counter, const std::function<bool(const MayStep&)>& method) {
    Monitor monitor(settings_, count_, reporter());
    const bool is_solved = method([&](double gap) {
      if (std::isfinite(gap)) {
        monitor.record_gap(gap);
      }
      if (monitor.limit_reached()) {
        return false;
      }
      monitor.record_round(1, 0);
      return true;
    });
    spend(monitor.updates());
    counter += monitor.updates();
    return is_solved;
  }

  void spend(Index updates) {
    updates_ += updates;
    if (settings_.max_updates) {
      *settings_.max_updates -= updates;
    }
  }

  // Each method measures its progress from its own start, but the share done must never fall.
  ProgressReport reporter() {
    return [this](double share_done, double gap) {
      share_done_ = std::max(share_done_, share_done);
      if (report_) {
        report_(share_done_, gap);
      }
    };
  }

  // Short of convergence, the result is the point with the least certified gap.
  Solution finish() {
    Solution solution =
        with_earlier_work(solve_by_pairs_(std::move(programme_), settings_, reporter()));
    const Summary last = solution.summary;
    if (last.stop == Stop::kConverged || !trial_ || last.gap <= trial_->summary.gap) {
      return solution;
    }
    trial_->summary.stop = last.stop;
    trial_->summary.updates = last.updates;
    trial_->counters = solution.counters;
    return *std::move(trial_);
  }

  Solution with_earlier_work(Solution solution) const {
    solution.counters += counters_;
    solution.summary.updates += updates_;
    return solution;
  }

  const TrainingSet& set_;
  Programme programme_;
  Settings settings_;
  const SolveByPairs& solve_by_pairs_;
  ThreadPool& pool_;
  ProgressReport report_;
  Index count_;
  std::optional<PrimalForm> linear_;
  std::optional<PolynomialForm> polynomial_;
  std::optional<Solution> trial_;  // if it stalled
  Counters counters_;
  Index updates_ = 0;
  double share_done_ = 0;
};

}  // namespace

Solution take_route(const TrainingSet& set, Programme programme, const Settings& settings,
                    const SolveByPairs& solve_by_pairs, ThreadPool& pool, ProgressReport report) {
  return Route(set, std::move(programme), settings, solve_by_pairs, pool, std::move(report)).run();
}

}  // namespace gramian
