// The Python tests try the solver at length. These also run where Python can't, under an emulator.
#include "smo/solver.hpp"

#include <cmath>

#include "../check.hpp"
#include "gram/kernel_gram.hpp"
#include "gram/supplied_gram.hpp"

namespace gramian::test {
namespace {

// Solves and judges C-SVC on a 4 × 4 chequerboard, with the kernel exp(-‖scale (x - y)‖² / 2).
Counters solve_chequerboard(Index count, double scale) {
  std::vector<double> xy;
  Programme programme;
  for (Index i = 0; i < count; ++i) {
    xy.push_back(4 * std::fmod(0.7548776662 * static_cast<double>(i), 1.0));
    xy.push_back(4 * std::fmod(0.5698402910 * static_cast<double>(i), 1.0));
    const double y =
        (static_cast<int>(xy[2 * i]) + static_cast<int>(xy[2 * i + 1])) % 2 == 0 ? 1 : -1;
    programme.variables.push_back({i, 0, -y, std::min(y, 0.0), std::max(y, 0.0)});
  }
  ThreadPool pool(2);
  const Points points(MatrixView{xy.data(), count, 2, 2, 1});
  const KernelGram gram(points, {}, choose_encoding(points, {}, {scale}, pool), pool);
  Settings settings;
  settings.savings.cache = Switch::kOn;
  const Solution solution = solve(TrainingSet(gram, Switch::kOn, pool), programme, settings, pool);

  Extremes extremes;
  for (Variable variable : programme.variables) {
    const Index i = variable.point;
    double gradient = variable.linear;
    for (Index j = 0; j < count; ++j) {
      const double distance =
          scale * std::hypot(xy[2 * i] - xy[2 * j], xy[2 * i + 1] - xy[2 * j + 1]);
      gradient += solution.values[j] * std::exp(-distance * distance / 2);
    }
    variable.value = solution.values[i];
    extremes.include(variable, gradient);
  }
  check(solution.summary.stop == Stop::kConverged && extremes.gap() <= 1e-3, "the gap is closed");
  check(std::abs(extremes.gap() - solution.summary.gap) <= 1e-8,
        "the reported gap is the true one");
  return solution.counters;
}

}  // namespace

void solver_finds_known_minima() {
  const std::vector<double> identity{1, 0, 0, 1};
  const GramPtr gram = stored_gram({identity.data(), 2, 2, 2, 1});
  ThreadPool pool(1);
  const TrainingSet set(*gram, Switch::kAuto, pool);
  const auto minimum = [&](double second_low) {
    Programme programme;
    programme.variables = {{0, 0, 0, -kInfinity, kInfinity}, {1, 0, 0, second_low, kInfinity}};
    programme.sums = {1, 0};
    return solve(set, programme, {}, pool).values;
  };
  check(minimum(-kInfinity) == std::vector{0.5, 0.5}, "½‖x‖² is least at (½, ½)");
  check(minimum(0.75) == std::vector{0.25, 0.75}, "with x₂ ≥ ¾ it is least at (¼, ¾)");
}

void solver_is_certified_on_a_narrow_kernel() {
  const Counters counters = solve_chequerboard(1500, 10);
  check(counters.traffic.skipped > 0 && counters.float32_rounds > 0,
        "the descent skipped tiles, in float32");
}

void solver_is_certified_after_momentum_steps() {
  const Counters counters = solve_chequerboard(3000, 20);
  check(counters.momentum_steps > 0 && counters.traffic.cached > 0,
        "the descent took momentum steps, on cached panels");
}

}  // namespace gramian::test
