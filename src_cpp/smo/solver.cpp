#include "smo/solver.hpp"

#include <cmath>
#include <utility>

#include "smo/certificate.hpp"
#include "smo/forecast.hpp"
#include "smo/merging.hpp"

namespace gramian {
namespace {

// The search aims below `tol`, so that its own error seldom costs another certificate.
constexpr double kAim = 0.9;
// A search whose result is bound to be revised aims at this multiple of `tol`.
constexpr double kRoughness = 30;
constexpr Index kLeastToForecast = 16000;
// Near the gradients' rounding error a search wanders, and may pass its best point unseen. So it
// stops for a certificate at these multiples of that error, and at each halving between them.
constexpr double kFirstRoundings = 32;
constexpr double kLastRoundings = 1;

// Float32 serves if the error that one variable can bring is not far above `tol`.
bool is_float32_safe(const Context& context) {
  double error = 0;
  double magnitude = 0;
  for (const Variable& variable : context.iterate.variables) {
    const ColumnBounds bounds = context.iterate.bounds[variable.point];
    const double reach = std::max(std::abs(variable.low), std::abs(variable.high));
    error += bounds.float32_error * reach;
    magnitude = std::max({magnitude, bounds.magnitude, reach});
  }
  const auto count = static_cast<double>(context.iterate.variables.size());
  return magnitude < 1e15 && context.settings.tol > 1e-15 &&
         error <= 10 * context.settings.tol * count;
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
  Solver(Context& context, const std::vector<bool>& is_dormant)
      : context_(context), certificate_(context) {
    const Iterate& iterate = context_.iterate;
    std::vector<bool> is_awake(iterate.points());
    for (Index i = 0; i < std::ssize(iterate.variables); ++i) {
      if (is_dormant.empty() || !is_dormant[iterate.origins[i]]) {
        searched_variables_.push_back(i);
        is_awake[iterate.variables[i].point] = true;
      }
    }
    const std::vector<Index> all = indices_of({0, iterate.points()});
    StalePoints awake{{}, all, std::vector<double>(all.size())};
    StalePoints dormant{{}, all, awake.weights_then, true};
    for (const Index point : all) {
      (is_awake[point] ? awake : dormant).points.push_back(point);
    }
    stale_.push_back(std::move(awake));
    if (!is_dormant.empty()) {
      dormant_ = std::move(dormant);
    }
  }

  Solution run() {
    std::optional<Stop> stop;
    if (context_.settings.float32_descent && is_float32_safe(context_)) {
      context_.set.gram.prepare_float32(context_.pool);
      stop = refine<float>();
    }
    if (!stop) {
      stop = refine<double>();
    }
    best_.summary.stop = stop.value_or(Stop::kPrecision);
    best_.summary.updates = context_.monitor.updates();
    best_.counters = context_.counters;
    return std::move(best_);
  }

 private:
  // Nothing if precision T can take the solve no further.
  template <class T>
  std::optional<Stop> refine() {
    const double tol = context_.settings.tol;
    double last_error = kInfinity;
    int setbacks = 0;
    double roundings = kFirstRoundings;
    while (true) {
      restore<T>(context_, std::exchange(stale_, {}));
      context_.monitor.record_restore();
      SearchResult searched = search<T>(context_, searched_variables_, {target_gap(), roundings});
      if (!searched.stop && !searched.reached_target && !is_correction_due<T>()) {
        stale_ = std::move(searched.stale);
        continue;
      }
      wake_dormant(searched.stale);
      const std::optional<Stop> stop = searched.stop;
      context_.iterate.snap_to_bounds(tol / 100);
      verdict_ = certificate_.certify<T>(std::move(searched));
      const double gap = largest_gap(verdict_.extremes);
      const bool has_converged = stop != Stop::kUnbounded && gap + verdict_.gap_error <= tol;
      if (has_converged || best_.values.empty() || gap < best_.summary.gap) {
        best_ = {context_.iterate.values(), summarise(), {}};
      }
      if (has_converged) {
        return Stop::kConverged;
      }
      if (stop && stop != Stop::kPrecision) {
        return stop;
      }
      const bool is_noisy = verdict_.search_error > std::max(last_error / 2, tol / 20);
      setbacks += is_noisy || stop || gap <= 4 * verdict_.gap_error ? 1 : 0;
      if (setbacks >= (std::is_same_v<T, float> ? 1 : 4)) {
        return std::nullopt;
      }
      last_error = verdict_.search_error;
      roundings = std::max(roundings / 2, kLastRoundings);
      if (const auto limit = context_.monitor.limit_reached()) {
        return limit;
      }
    }
  }

  double target_gap() const {
    const double tol = context_.settings.tol;
    return dormant_ ? kRoughness * tol : kAim * tol - verdict_.gap_error;
  }

  // Past this much rounding, the rest of the first search would chase digits that are wrong.
  template <class T>
  bool is_correction_due() const {
    return std::is_same_v<T, float> && !dormant_ && !certificate_.has_been_issued() &&
           certificate_.typical_error() > kRoughness * context_.settings.tol;
  }

  void wake_dormant(std::vector<StalePoints>& stale) {
    if (dormant_) {
      stale.push_back(std::move(*dormant_));
      dormant_.reset();
      searched_variables_ = indices_of({0, std::ssize(context_.iterate.variables)});
    }
  }

  Summary summarise() const {
    const Iterate& iterate = context_.iterate;
    Summary summary{.gap = largest_gap(verdict_.extremes), .gap_error = verdict_.gap_error};
    for (const Variable& variable : iterate.variables) {
      summary.squared_norm += variable.value * iterate.field[variable.point];
      summary.objective += variable.value * (iterate.field[variable.point] / 2 + variable.linear);
    }
    for (int g = 0; g < kMaxGroups; ++g) {
      summary.multipliers[g] = multiplier(iterate, g, verdict_.extremes[g]);
    }
    return summary;
  }

  Context& context_;
  Certificate certificate_;
  Verdict verdict_;
  Solution best_;  // of the points that were certified
  std::vector<Index> searched_variables_;
  std::vector<StalePoints> stale_;
  std::optional<StalePoints> dormant_;  // until the first certificate
};

// A coarse copy pays on a large cold start. A limit would risk ending on its unrefined guess.
bool wants_forecast(const Programme& programme, const Settings& settings) {
  const auto is_cold = [](const Variable& variable) {
    return variable.value == 0 && std::isfinite(variable.high - variable.low);
  };
  return std::ssize(programme.variables) >= kLeastToForecast && settings.shrinking &&
         !settings.max_updates && !settings.deadline &&
         std::ranges::all_of(programme.variables, is_cold);
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): a coarse copy has an eighth of the variables
Solution solve(const TrainingSet& set, Programme programme, const Settings& settings,
               ThreadPool& pool, ProgressReport report) {
  const Merger merger(set, programme, pool);
  std::vector<bool> is_dormant;
  Solution rough;
  if (wants_forecast(programme, settings)) {
    const Programme coarse = coarse_copy(programme);
    Settings lenient = settings;
    lenient.tol *= kRoughness;
    rough = solve(set, coarse, lenient, pool);
    is_dormant = start_from_coarse(set, programme, coarse, rough, lenient.tol, pool);
  }
  make_feasible(programme);
  Monitor monitor(settings, std::ssize(programme.variables), std::move(report));
  Context context{.set = set,
                  .settings = settings,
                  .pool = pool,
                  .min_margin = programme.min_margin,
                  .iterate = Iterate(set, std::move(programme.variables), pool),
                  .monitor = std::move(monitor),
                  .counters = rough.counters};
  Solution solution = Solver(context, is_dormant).run();
  solution.values = merger.spread(solution.values);
  solution.summary.updates += rough.summary.updates;
  return solution;
}

}  // namespace gramian
