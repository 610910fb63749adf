#include "smo/solver.hpp"

#include <cmath>
#include <utility>

#include "runtime/tuning.hpp"
#include "smo/certificate.hpp"
#include "smo/coarse_start.hpp"
#include "smo/merging.hpp"
#include "smo/near_margin.hpp"
#include "smo/route.hpp"

namespace gramian {
namespace {

// Float32 serves if the error that one variable can bring is not far above `tol`.
bool is_float32_safe(const Context& context) {
  double error = 0;
  double magnitude = 0;
  for (const Variable& variable : context.iterate.variables) {
    const ColumnBounds bounds = context.iterate.bounds[variable.point];
    const double bound = std::max(std::abs(variable.low), std::abs(variable.high));
    error += bounds.float32_error * bound;
    magnitude = std::max({magnitude, bounds.magnitude, bound});
  }
  const auto count = static_cast<double>(context.iterate.variables.size());
  return magnitude < 1e15 && context.settings.tol > 1e-15 &&
         error <= tuning::kMaxFloat32Error * context.settings.tol * count;
}

double multiplier(const Iterate& iterate, int group, const Extremes& ends) {
  double sum = 0;
  double count = 0;
  for (const Variable& variable : iterate.variables) {
    if (variable.group == group && variable.is_free()) {
      sum += iterate.gradient(variable);
      count += 1;
    }
  }
  if (count > 0) {
    return sum / count;
  }
  if (std::isfinite(ends.gap())) {
    return std::midpoint(ends.min_rising, ends.max_falling);
  }
  if (std::isfinite(ends.min_rising)) {
    return ends.min_rising;
  }
  return std::isfinite(ends.max_falling) ? ends.max_falling : 0;
}

class Solver {
 public:
  Solver(Context& context, const std::vector<bool>& starts_shrunk, const Seed* seed)
      : context_(context),
        certificate_(context),
        starts_in_float32_(context.settings.float32_descent && is_float32_safe(context)),
        is_seeded_(seed != nullptr) {
    const Iterate& iterate = context_.iterate;
    std::vector<bool> is_active(iterate.points());
    for (Index i = 0; i < std::ssize(iterate.variables); ++i) {
      if (starts_shrunk.empty() || !starts_shrunk[iterate.origins[i]]) {
        active_variables_.push_back(i);
        is_active[iterate.variables[i].point] = true;
      }
    }
    const std::vector<Index> all = indices_of({0, iterate.points()});
    StalePoints active{{}, all, is_seeded_ ? inherit(seed->sums) : std::vector<double>(all.size())};
    StalePoints shrunk{{}, all, active.weights_then, true};
    for (const Index point : all) {
      (is_active[point] ? active : shrunk).points.push_back(point);
    }
    stale_.push_back(std::move(active));
    if (is_seeded_ && seed->basis) {
      context_.pivoting.resume(*seed->basis, iterate);
    }
    if (!starts_shrunk.empty()) {
      shrunk_at_start_ = std::move(shrunk);
    }
  }

  Solution run() {
    std::optional<Stop> stop;
    if (starts_in_float32_) {
      context_.set.gram.prepare_float32(context_.pool);
      stop = refine<float>();
    }
    if (!stop) {
      stop = refine<double>();
    }
    best_.summary.stop = stop.value_or(Stop::kPrecision);
    best_.summary.updates = context_.monitor.updates();
    best_.counters = context_.counters;
    best_.basis = is_seeded_ ? context_.pivoting.basis(context_.iterate) : nullptr;
    return std::move(best_);
  }

 private:
  // Starts from these sums, and returns the weights that they reflect.
  std::vector<double> inherit(const KnownSums& sums) {
    KnownSums known = sums.restricted_to(context_.iterate.rows);
    known.round_to(context_.iterate.weights, context_.set);
    if (!starts_in_float32_) {
      context_.counters.traffic += known.make_exact(
          context_.set, context_.skipping(tuning::kCertificateSkipping), context_.pool);
    }
    certificate_.inherit(known);
    return std::move(known.weights);
  }

  // Nothing if precision T can take the solve no further.
  template <class T>
  std::optional<Stop> refine() {
    const double tol = context_.settings.tol;
    double last_error = kInfinity;
    int setbacks = 0;
    double roundings = tuning::kFirstRoundings;
    while (true) {
      restore<T>(context_, std::exchange(stale_, {}));
      context_.monitor.record_restore();
      context_.record_pass(context_.iterate.points());
      DescentResult descent = descend<T>(context_, active_variables_, {target_gap(), roundings});
      if (!descent.stop && !descent.reached_target && !is_correction_due<T>()) {
        stale_ = std::move(descent.stale);
        continue;
      }
      unshrink(descent.stale);
      const std::optional<Stop> stop = descent.stop;
      context_.iterate.snap_to_bounds(tol / 100);
      verdict_ = certificate_.certify<T>(std::move(descent));
      const double gap = largest_gap(verdict_.extremes);
      const bool has_converged = stop != Stop::kUnbounded && gap + verdict_.gap_error <= tol;
      if (has_converged || best_.values.empty() || gap < best_.summary.gap) {
        best_ = {context_.iterate.values(),
                 summarise(),
                 {},
                 is_seeded_ ? certificate_.known_sums(verdict_) : KnownSums(),
                 nullptr};
      }
      if (has_converged) {
        return Stop::kConverged;
      }
      if (stop && stop != Stop::kPrecision) {
        return stop;
      }
      const bool is_noisy =
          verdict_.descent_error > std::max(last_error / 2, tol / tuning::kTolOverHarmlessError);
      setbacks += is_noisy || stop || gap <= tuning::kMinGapOverError * verdict_.gap_error ? 1 : 0;
      if (setbacks >= (std::is_same_v<T, float> ? 1 : tuning::kFloat64Setbacks)) {
        return std::nullopt;
      }
      last_error = verdict_.descent_error;
      roundings = std::max(roundings / 2, tuning::kLastRoundings);
      if (const auto limit = context_.monitor.limit_reached()) {
        return limit;
      }
    }
  }

  double target_gap() const {
    const double tol = context_.settings.tol;
    return shrunk_at_start_ ? tuning::kRoughAim * tol : tuning::kAim * tol - verdict_.gap_error;
  }

  // Past this much rounding, the rest of the first descent would chase digits that are wrong.
  template <class T>
  bool is_correction_due() const {
    return std::is_same_v<T, float> && !shrunk_at_start_ && !certificate_.has_been_issued() &&
           certificate_.typical_error() > tuning::kRoughAim * context_.settings.tol;
  }

  void unshrink(std::vector<StalePoints>& stale) {
    if (shrunk_at_start_) {
      stale.push_back(std::move(*shrunk_at_start_));
      shrunk_at_start_.reset();
      active_variables_ = indices_of({0, std::ssize(context_.iterate.variables)});
    }
  }

  Summary summarise() const {
    const Iterate& iterate = context_.iterate;
    Summary summary{.gap = largest_gap(verdict_.extremes), .gap_error = verdict_.gap_error};
    for (const Variable& variable : iterate.variables) {
      summary.squared_norm += variable.value * iterate.kernel_sums[variable.point];
      summary.objective +=
          variable.value * (iterate.kernel_sums[variable.point] / 2 + variable.linear);
    }
    for (int g = 0; g < kMaxGroups; ++g) {
      summary.multipliers[g] = multiplier(iterate, g, verdict_.extremes[g]);
    }
    return summary;
  }

  Context& context_;
  Certificate certificate_;
  bool starts_in_float32_;
  bool is_seeded_;
  Verdict verdict_;
  Solution best_;  // of the points that were certified
  std::vector<Index> active_variables_;
  std::vector<StalePoints> stale_;
  std::optional<StalePoints> shrunk_at_start_;  // until the first certificate
};

// A limit would risk ending on an unrefined guess at which variables are settled.
bool may_start_shrunk(const Settings& settings) {
  return settings.shrinking && !settings.max_updates && !settings.deadline;
}

// A coarse copy pays on a large cold start.
bool wants_coarse_start(const Programme& programme, const Settings& settings) {
  const auto is_cold = [](const Variable& variable) {
    return variable.value == 0 && std::isfinite(variable.high - variable.low);
  };
  return std::ssize(programme.variables) >= tuning::kMinSizeForCoarseStart &&
         may_start_shrunk(settings) && std::ranges::all_of(programme.variables, is_cold);
}

std::vector<double> guide_at_variables(const Seed& seed, const Programme& programme) {
  std::vector<Index> points(programme.variables.size());
  std::ranges::transform(programme.variables, points.begin(), &Variable::point);
  return gather(seed.guide, seed.sums.places_of(points));
}

Solution solve_by_pairs(const TrainingSet& set, Programme programme, const Settings& settings,
                        ThreadPool& pool, ProgressReport report, const Seed* seed) {
  std::vector<bool> starts_shrunk;
  Solution coarse_solution;
  if (wants_coarse_start(programme, settings)) {
    const Programme coarse = coarse_copy(programme);
    Settings lenient = settings;
    lenient.tol *= tuning::kRoughAim;
    lenient.max_work /= tuning::kCoarsening;
    lenient.newton = lenient.coordinate_descent = Switch::kOff;
    coarse_solution = solve(set, coarse, lenient, pool);
    if (std::isfinite(settings.max_work) && coarse_solution.summary.stop == Stop::kStalled) {
      // The copy has failed the trial for it, and it stays at its start.
      coarse_solution.values.assign(programme.variables.size(), 0.0);
      coarse_solution.summary.gap = kInfinity;
      return coarse_solution;
    }
    starts_shrunk = start_from_coarse(set, programme, coarse, coarse_solution, lenient.tol, pool);
  } else if (seed != nullptr && !seed->guide.empty() && may_start_shrunk(settings)) {
    starts_shrunk = start_from_guide(programme, guide_at_variables(*seed, programme));
  }
  make_feasible(programme);
  Monitor monitor(settings, std::ssize(programme.variables), std::move(report));
  Context context{.set = set,
                  .settings = settings,
                  .pool = pool,
                  .min_margin = programme.min_margin,
                  .iterate = Iterate(set, std::move(programme.variables), pool),
                  .monitor = std::move(monitor),
                  .counters = coarse_solution.counters};
  Solution solution = Solver(context, starts_shrunk, seed).run();
  solution.summary.updates += coarse_solution.summary.updates;
  return solution;
}

}  // namespace

Solution solve(const TrainingSet& set, Programme programme, const Settings& settings,
               ThreadPool& pool, ProgressReport report, const Seed* seed) {
  const Merger merger(set, programme, pool);
  const auto by_pairs = [&](Programme merged, const Settings& own, ProgressReport own_report) {
    return solve_by_pairs(set, std::move(merged), own, pool, std::move(own_report), seed);
  };
  Solution solution =
      take_route(set, std::move(programme), settings, by_pairs, pool, std::move(report));
  solution.values = merger.spread(solution.values);
  return solution;
}

}  // namespace gramian
