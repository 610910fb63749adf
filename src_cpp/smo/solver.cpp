#include "smo/solver.hpp"

#include <cmath>
#include <utility>

#include "smo/certificate.hpp"

namespace gramian {
namespace {

// The search aims below `tol`, so that its own error seldom costs another certificate.
constexpr double kAim = 0.9;

// Float32 serves if the error that one variable can bring is not far above `tol`.
bool is_float32_safe(const Context& context) {
  double error = 0;
  double magnitude = 0;
  for (const Variable& variable : context.iterate.variables) {
    const ColumnBounds bounds = context.set.gram.bounds(context.iterate.rows[variable.point]);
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
  explicit Solver(Context& context) : context_(context), certificate_(context) {
    const Iterate& iterate = context_.iterate;
    const std::vector<Index> all = indices_of({0, iterate.points()});
    stale_.push_back({all, all, std::vector<double>(all.size())});
  }

  Summary run() {
    std::optional<Stop> stop;
    if (context_.settings.float32_search && is_float32_safe(context_)) {
      context_.set.gram.prepare_float32(context_.pool);
      stop = refine<float>();
    }
    if (!stop) {
      stop = refine<double>();
    }
    return summarise(stop.value_or(Stop::kPrecision));
  }

 private:
  // Nothing if precision T can take the solve no further.
  template <class T>
  std::optional<Stop> refine() {
    const double tol = context_.settings.tol;
    double last_error = kInfinity;
    int setbacks = 0;
    while (true) {
      restore<T>(context_, std::exchange(stale_, {}));
      context_.monitor.record_restore();
      SearchResult searched = search<T>(context_, kAim * tol - verdict_.doubt);
      if (!searched.stop && !searched.reached_target) {
        stale_ = std::move(searched.stale);
        continue;
      }
      const std::optional<Stop> stop = searched.stop;
      context_.iterate.snap_to_bounds(tol / 100);
      verdict_ = certificate_.certify<T>(std::move(searched));
      const double gap = largest_gap(verdict_.extremes);
      if (stop != Stop::kUnbounded && gap + verdict_.doubt <= tol) {
        return Stop::kConverged;
      }
      if (stop && stop != Stop::kPrecision) {
        return stop;
      }
      const bool is_noisy = verdict_.search_error > std::max(last_error / 2, tol / 20);
      setbacks += is_noisy || stop || gap <= 4 * verdict_.doubt ? 1 : 0;
      if (setbacks >= (std::is_same_v<T, float> ? 1 : 4)) {
        return std::nullopt;
      }
      last_error = verdict_.search_error;
      if (const auto limit = context_.monitor.limit_reached()) {
        return limit;
      }
    }
  }

  Summary summarise(Stop stop) const {
    const Iterate& iterate = context_.iterate;
    Summary summary{stop, context_.monitor.updates(), largest_gap(verdict_.extremes)};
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
  std::vector<StalePoints> stale_;
};

}  // namespace

Solution solve(const TrainingSet& set, Programme programme, const Settings& settings,
               ThreadPool& pool, ProgressReport report) {
  make_feasible(programme);
  Context context{.set = set,
                  .settings = settings,
                  .pool = pool,
                  .min_margin = programme.min_margin,
                  .iterate = Iterate(set, programme),
                  .monitor = Monitor(settings, std::ssize(programme.variables), std::move(report)),
                  .counters = {}};
  programme = {};
  const Summary summary = Solver(context).run();
  return {context.iterate.values(), summary, context.counters};
}

}  // namespace gramian
