#include "qp/programme.hpp"

#include <cmath>
#include <stdexcept>

namespace gramian {
namespace {

// What each group's sum lacks, beside the size of the numbers that it is made of.
struct Shortfall {
  explicit Shortfall(const Programme& programme)
      : missing(programme.sums), size{std::abs(missing[0]), std::abs(missing[1])} {
    for (const Variable& variable : programme.variables) {
      missing[variable.group] -= variable.value;
      size[variable.group] += std::abs(variable.value);
    }
  }

  bool is_within(double share, int group) const {
    return std::abs(missing[group]) <= share * size[group];
  }
  bool is_within(double share) const { return is_within(share, 0) && is_within(share, 1); }

  PerGroup<double> missing;
  PerGroup<double> size;
};

void absorb(std::vector<Variable>& variables, Shortfall shortfall, double rounding) {
  PerGroup<double>& missing = shortfall.missing;
  const auto absorb_where = [&](auto is_eligible) {
    for (Variable& variable : variables) {
      if (!shortfall.is_within(rounding, variable.group) && is_eligible(variable)) {
        const double wanted = variable.value + missing[variable.group];
        const double bound = wanted > variable.value ? variable.high : variable.low;
        const bool just_reaches =
            std::abs(wanted - bound) <= rounding * shortfall.size[variable.group];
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
}

}  // namespace

void make_feasible(Programme& programme) {
  for (Variable& variable : programme.variables) {
    variable.value = std::clamp(variable.value, variable.low, variable.high);
  }
  // What summing in another order might change. Chasing it would make a variable free by a hair.
  const double rounding = 4 * std::numeric_limits<double>::epsilon() *
                          std::sqrt(static_cast<double>(programme.variables.size()));
  // A pass is only as exact as the values that it starts from are small.
  for (int pass = 0; pass < 3; ++pass) {
    const Shortfall shortfall(programme);
    if (shortfall.is_within(rounding)) {
      return;
    }
    absorb(programme.variables, shortfall, rounding);
  }
  if (!Shortfall(programme).is_within(1e-10)) {
    throw std::invalid_argument("The programme is infeasible: its bounds don't allow its sums.");
  }
}

}  // namespace gramian
