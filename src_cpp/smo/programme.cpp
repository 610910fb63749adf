#include "smo/programme.hpp"

#include <cmath>
#include <stdexcept>

namespace gramian {

void make_feasible(Programme& programme) {
  PerGroup<double> missing = programme.sums;
  PerGroup<double> size{std::abs(missing[0]), std::abs(missing[1])};
  for (Variable& variable : programme.variables) {
    variable.value = std::clamp(variable.value, variable.low, variable.high);
    missing[variable.group] -= variable.value;
    size[variable.group] += std::abs(variable.value);
  }
  // What summing in another order might change. Chasing it would make a variable free by a hair.
  const double rounding = 4 * std::numeric_limits<double>::epsilon() *
                          std::sqrt(static_cast<double>(programme.variables.size()));
  const auto is_met = [&](int group, double slack) {
    return std::abs(missing[group]) <= slack * size[group];
  };
  const auto absorb_where = [&](auto is_eligible) {
    for (Variable& variable : programme.variables) {
      if (!is_met(variable.group, rounding) && is_eligible(variable)) {
        const double wanted = variable.value + missing[variable.group];
        const double bound = wanted > variable.value ? variable.high : variable.low;
        const bool just_reaches = std::abs(wanted - bound) <= rounding * size[variable.group];
        const double moved = just_reaches ? bound : std::clamp(wanted, variable.low, variable.high);
        missing[variable.group] -= moved - variable.value;
        variable.value = moved;
      }
    }
  };
  absorb_where([](const Variable& variable) { return variable.is_free(); });
  // Next those that it brings towards 0, which keeps the support small.
  absorb_where(
      [&](const Variable& variable) { return variable.value * missing[variable.group] < 0; });
  absorb_where([](const Variable&) { return true; });

  if (!is_met(0, 1e-10) || !is_met(1, 1e-10)) {
    throw std::invalid_argument("The programme is infeasible: its bounds don't allow its sums.");
  }
}

}  // namespace gramian
