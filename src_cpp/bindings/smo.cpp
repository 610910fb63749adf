// The SMO solver: its settings, its results, and the two ways to call it.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include <cmath>
#include <string>

#include "bindings/common.hpp"
#include "smo/one_against_one.hpp"

namespace gramian::bindings {
namespace {

using py::literals::operator""_a;

// The clock starts with the solve, and not when the settings are made.
struct TimedSettings {
  Settings settings;
  double max_time;

  Settings starting_now() const {
    Settings started = settings;
    if (std::isfinite(max_time)) {
      started.deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(max_time);
    }
    return started;
  }
};

Switch switch_named(const std::string& name) {
  if (name == "auto") {
    return Switch::kAuto;
  }
  require(name == "on" || name == "off", "A switch must be auto, on or off.");
  return name == "on" ? Switch::kOn : Switch::kOff;
}

TimedSettings make_settings(double tol, Index max_iter, double max_time, double max_work,
                            Index cache_bytes, bool shrinking, const std::string& cache,
                            const std::string& skipping, const std::string& pivoting,
                            bool float32_descent, bool full_certificate, const std::string& newton,
                            const std::string& coordinate_descent) {
  require(tol > 0 && cache_bytes >= 0, "tol must be positive, and cache_bytes not negative.");
  return {{.tol = tol,
           .max_updates = max_iter >= 0 ? std::optional(max_iter) : std::nullopt,
           .deadline = std::nullopt,
           .max_work = max_work,
           .savings = {switch_named(cache), switch_named(skipping), cache_bytes},
           .pivoting = switch_named(pivoting),
           .shrinking = shrinking,
           .float32_descent = float32_descent,
           .full_certificate = full_certificate,
           .newton = switch_named(newton),
           .coordinate_descent = switch_named(coordinate_descent)},
          max_time};
}

// The Python class Precedent.
struct HeldPrecedents {
  GramPtr gram;
  PairPrecedents precedents;
};

struct Solutions {
  Array<double> coefficients;
  std::vector<Summary> summaries;
  Counters counters;
  double serial_share;
  std::optional<HeldPrecedents> precedent;
};

// A property that gives one member of every summary as an array.
template <class T, class Member>
auto column(Member Summary::* member) {
  return [member](const Solutions& solutions) {
    Array<T> values(std::ssize(solutions.summaries));
    std::ranges::transform(
        solutions.summaries, values.mutable_data(),
        [member](const Summary& summary) { return static_cast<T>(summary.*member); });
    return values;
  };
}

Array<double> multipliers(const Solutions& solutions) {
  Array<double> values({std::ssize(solutions.summaries), Index{kMaxGroups}});
  double* out = values.mutable_data();
  for (const Summary& summary : solutions.summaries) {
    out = std::ranges::copy(summary.multipliers, out).out;
  }
  return values;
}

py::dict counters(const Solutions& solutions) {
  const Counters& c = solutions.counters;
  return py::dict("computed_entries"_a = c.traffic.computed,
                  "skipped_entries"_a = c.traffic.skipped, "cached_entries"_a = c.traffic.cached,
                  "rounds"_a = c.rounds, "float32_rounds"_a = c.float32_rounds,
                  "pivoting_rounds"_a = c.pivoting_rounds, "momentum_steps"_a = c.momentum_steps,
                  "shrinks"_a = c.shrinks, "certificates"_a = c.certificates,
                  "certified_points"_a = c.certified_points, "newton_steps"_a = c.newton_steps,
                  "sweeps"_a = c.sweeps);
}

const Gram& square(const HeldGram& held) {
  require(held.gram->rows() == held.gram->columns(), "Training needs a square Gram matrix.");
  require(held.gram->rows() < Index{1} << 30U, "Training takes fewer than 2^30 rows.");
  return *held.gram;
}

Programme make_programme(Index points, const Array<double>& linear, const Array<double>& low,
                         const Array<double>& high, const Array<double>& sums,
                         const std::optional<Array<double>>& start,
                         const std::optional<Array<Index>>& point,
                         const std::optional<Array<Index>>& group) {
  const Index count = linear.size();
  const auto fits = [count](const auto& array) { return !array || array->size() == count; };
  require(fits(&low) && fits(&high) && fits(start) && fits(point) && fits(group) &&
              sums.size() <= kMaxGroups,
          "Each array needs one entry per variable, and there are at most two sums.");
  Programme programme;
  programme.variables.reserve(count);
  std::ranges::copy(view(sums), programme.sums.begin());
  require(std::isfinite(programme.sums[0] + programme.sums[1]), "The sums must be finite.");
  for (Index i = 0; i < count; ++i) {
    const Variable variable{
        point ? point->data()[i] : i,
        static_cast<int>(group ? std::clamp<Index>(group->data()[i], -1, kMaxGroups) : 0),
        linear.data()[i],
        low.data()[i],
        high.data()[i],
        start ? start->data()[i] : 0};
    require(variable.point >= 0 && variable.point < points && variable.group >= 0 &&
                variable.group < sums.size(),
            "A variable's point or group is out of range.");
    require(std::isfinite(variable.linear) && std::isfinite(variable.value) &&
                variable.low <= variable.high && variable.low < kInfinity &&
                variable.high > -kInfinity,
            "A variable needs a finite linear term and start, and low <= high.");
    programme.variables.push_back(variable);
  }
  return programme;
}

Solutions solve_one(const HeldGram& held, const Array<double>& linear, const Array<double>& low,
                    const Array<double>& high, const Array<double>& sums,
                    const std::optional<Array<double>>& start,
                    const std::optional<Array<Index>>& point,
                    const std::optional<Array<Index>>& group, const TimedSettings& timed,
                    int threads, const py::object& observer) {
  const Settings settings = timed.starting_now();
  const Gram& gram = square(held);
  Programme programme = make_programme(gram.rows(), linear, low, high, sums, start, point, group);
  Solution solution;
  const double serial_share =
      run_observed(threads, observer, [&](ThreadPool& pool, Progress& progress) {
        const TrainingSet set(gram, settings.savings.skipping, pool);
        solution = solve(set, std::move(programme), settings, pool, [&](double share, double gap) {
          progress.share_done = share;
          progress.gap = gap;
        });
        return pool.serial_share();
      });
  return {to_array(solution.values), {solution.summary}, solution.counters, serial_share, {}};
}

void check_classes(const Gram& gram, const Array<Index>& labels, Index classes,
                   const std::optional<Array<double>>& coefficients) {
  require(classes >= 2 && labels.size() == gram.rows() &&
              (!coefficients || has_shape(*coefficients, {classes - 1, gram.rows()})),
          "There must be two or more classes, and a label and a start for each row.");
  require(std::ranges::all_of(view(labels),
                              [&](Index label) { return label >= 0 && label < classes; }) &&
              (!coefficients ||
               std::ranges::all_of(view(*coefficients), [](double x) { return std::isfinite(x); })),
          "A label or a start is out of range.");
}

HeldPrecedents make_precedents(const HeldGram& held, const Array<Index>& labels, Index classes,
                               const Array<Index>& folds,
                               const std::optional<Array<double>>& coefficients,
                               const TimedSettings& timed, int threads,
                               const py::object& observer) {
  const Gram& gram = square(held);
  check_classes(gram, labels, classes, coefficients);
  require(folds.size() == gram.rows() &&
              std::ranges::all_of(view(folds), [&](Index fold) { return fold < gram.rows(); }),
          "Each row needs a fold, and there are no more folds than rows.");
  const auto solution = coefficients ? view(*coefficients) : std::span<const double>();
  return {held.gram, run_observed(threads, observer, [&](ThreadPool& pool, Progress&) {
            return precedents_by_fold(gram, classes, view(labels), view(folds), solution,
                                      timed.settings, pool);
          })};
}

Array<double> kernel_sums(const HeldPrecedents& held) {
  return computed(held.precedents.classes - 1, held.gram->rows(), 1,
                  [&](std::span<double> out, ThreadPool&) {
                    std::ranges::fill(out, 0.0);
                    held.precedents.write_kernel_sums(out);
                  });
}

bool covers(const PairPrecedents& precedents, const Classification& task) {
  for (std::size_t i = 0; i < task.labels.size(); ++i) {
    if (precedents.labels[i] != task.labels[i] &&
        (precedents.labels[i] >= 0 || task.upper[i] > 0)) {
      return false;
    }
  }
  return precedents.classes == task.classes;
}

Solutions solve_all_pairs(const HeldGram& held, const Array<Index>& labels, Index classes,
                          const Array<double>& upper, std::optional<double> nu,
                          const std::optional<Array<double>>& start, const HeldPrecedents* known,
                          const TimedSettings& timed, int threads, const py::object& observer) {
  const Settings settings = timed.starting_now();
  const Gram& gram = square(held);
  check_classes(gram, labels, classes, start);
  const Classification task{classes,     view(labels),
                            view(upper), start ? view(*start) : std::span<const double>(),
                            nu,          known != nullptr ? &known->precedents : nullptr};
  const auto is_bound = [&](double bound) {
    return bound >= 0 && (!nu || std::isfinite(*nu * bound));
  };
  require(upper.size() == gram.rows(), "There must be a bound for each row.");
  require(std::ranges::all_of(task.upper, is_bound), "A bound is out of range.");
  require(known == nullptr || (known->gram == held.gram && covers(known->precedents, task)),
          "The precedent must have the same Gram and labels, and cover every row that takes part.");
  Array<double> coefficients({classes - 1, gram.rows()});
  const std::span<double> out = mutable_view(coefficients);
  PairSolutions solved;
  const double serial_share =
      run_observed(threads, observer, [&](ThreadPool& pool, Progress& progress) {
        std::ranges::fill(out, 0.0);
        solved = solve_pairs(gram, task, settings, out, pool, progress);
        return pool.serial_share();
      });
  Solutions solutions{coefficients, std::move(solved.summaries), solved.counters, serial_share, {}};
  if (solved.precedents) {
    solutions.precedent = {held.gram, std::move(*solved.precedents)};
  }
  return solutions;
}

}  // namespace

void bind_smo(py::module_& module) {
  module.attr("min_relative_margin") = kMinRelativeMargin;

  py::native_enum<Stop>(module, "Stop", "enum.IntEnum")
      .value("CONVERGED", Stop::kConverged)
      .value("MAX_ITER", Stop::kMaxIter)
      .value("MAX_TIME", Stop::kMaxTime)
      .value("STALLED", Stop::kStalled)
      .value("PRECISION", Stop::kPrecision)
      .value("UNBOUNDED", Stop::kUnbounded)
      .finalize();

  py::class_<TimedSettings>(module, "Settings", py::module_local())
      .def(py::init(&make_settings), py::kw_only(), "tol"_a = 1e-3, "max_iter"_a = -1,
           "max_time"_a = kInfinity, "max_work"_a = kInfinity,
           "cache_bytes"_a = Savings().cache_bytes, "shrinking"_a = true, "cache"_a = "auto",
           "skipping"_a = "auto", "pivoting"_a = "auto", "float32_descent"_a = true,
           "full_certificate"_a = false, "newton"_a = "auto", "coordinate_descent"_a = "auto");

  py::class_<HeldPrecedents>(module, "Precedent", py::module_local())
      .def(py::init(&make_precedents), "gram"_a, py::kw_only(), "labels"_a, "n_classes"_a,
           "folds"_a, "coefficients"_a = py::none(), "settings"_a, "threads"_a,
           "progress"_a = py::none())
      .def_property_readonly("kernel_sums", &kernel_sums);

  py::class_<Solutions>(module, "Solutions", py::module_local())
      .def_readonly("coefficients", &Solutions::coefficients)
      .def_readonly("serial_share", &Solutions::serial_share)
      .def_readonly("precedent", &Solutions::precedent)
      .def_property_readonly("multipliers", &multipliers)
      .def_property_readonly("gap", column<double>(&Summary::gap))
      .def_property_readonly("gap_error", column<double>(&Summary::gap_error))
      .def_property_readonly("objective", column<double>(&Summary::objective))
      .def_property_readonly("squared_norm", column<double>(&Summary::squared_norm))
      .def_property_readonly("iterations", column<std::int64_t>(&Summary::updates))
      .def_property_readonly("stop", column<std::int64_t>(&Summary::stop))
      .def_property_readonly("counters", &counters);

  module.def("solve", &solve_one, "gram"_a, py::kw_only(), "linear"_a, "low"_a, "high"_a, "sums"_a,
             "start"_a = py::none(), "point"_a = py::none(), "group"_a = py::none(), "settings"_a,
             "threads"_a, "progress"_a = py::none());
  module.def("solve_pairs", &solve_all_pairs, "gram"_a, py::kw_only(), "labels"_a, "n_classes"_a,
             "upper"_a, "nu"_a = py::none(), "start"_a = py::none(), "precedent"_a = py::none(),
             "settings"_a, "threads"_a, "progress"_a = py::none());
}

}  // namespace gramian::bindings
