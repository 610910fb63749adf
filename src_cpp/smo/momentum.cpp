#include "smo/momentum.hpp"

#include <cmath>

namespace gramian {
namespace {

constexpr double kLongestLeap = 0.9;
constexpr double kMovesPerFreeVariable = 0.4;
constexpr Index kLeastFreePerPlace = 2;
constexpr Index kMostToShareASum = 128;

}  // namespace

Momentum::Momentum(ActiveSet& active, Iterate& iterate)
    : active_(active),
      iterate_(iterate),
      strides_(active.size()),
      field_then_(active.field().begin(), active.field().end()),
      skipped_error_then_(iterate.skipped_error) {}

bool Momentum::pays(const Iterate& iterate, Index working_set_size) {
  return iterate.free_variables() >= kLeastFreePerPlace * working_set_size;
}

void Momentum::record(Index member, double step) {
  strides_[member].net += step;
  strides_[member].length += std::abs(step);
  ++moves_;
}

bool Momentum::is_due() const {
  return static_cast<double>(moves_) >=
         kMovesPerFreeVariable * static_cast<double>(iterate_.free_variables());
}

std::optional<std::vector<Move>> Momentum::leap(ThreadPool& pool) {
  const std::vector<Index> movers = pool.indices_where(
      active_.size(), [this](Index member) { return strides_[member].length > 0; });
  const double length = best_length(movers);
  const std::vector<double> values = feasible_values(movers, length);
  moves_ = 0;
  if (values.empty()) {
    extend_field(0, pool);
    for (const Index member : movers) {
      strides_[member] = {};
    }
    return std::nullopt;
  }

  objective_change_ = 0;
  extend_field(length, pool);
  std::vector<Move> corrections;
  for (std::size_t i = 0; i < movers.size(); ++i) {
    const Variable& variable = active_.variable(movers[i]);
    Stride& stride = strides_[movers[i]];
    const double correction = values[i] - (variable.value + length * stride.net);
    stride = {values[i] - variable.value, length * stride.length + std::abs(correction)};
    iterate_.travel[variable.point] += stride.length;
    active_.set_value(movers[i], values[i]);
    if (correction != 0) {
      corrections.push_back({variable.point, correction, false});
    }
  }
  return corrections;
}

// Repeats this share of the stretch's change, and starts the next stretch from before it.
void Momentum::extend_field(double length, ThreadPool& pool) {
  const auto extend = [length](double& now, double& then) {
    const double change = now - then;
    then = now;
    now += length * change;
  };
  const std::span<double> field = active_.field();
  pool.scan(std::ssize(field), [&](Range piece) {
    for (Index column = piece.begin; column < piece.end; ++column) {
      extend(field[column], field_then_[column]);
    }
  });
  extend(iterate_.skipped_error, skipped_error_then_);
}

// 0 if no leap is to be made.
double Momentum::best_length(Indices movers) {
  double slope = 0;
  double curvature = 0;
  for (const Index member : movers) {
    const double field = active_.field_at(member);
    slope += strides_[member].net * (field + active_.variable(member).linear);
    curvature += strides_[member].net * (field - field_then_[active_.column(member)]);
  }
  objective_change_ += slope - curvature / 2;
  const bool gains = slope < 0 && curvature > 0 && objective_change_ < 0;
  return gains ? std::min(-slope / curvature, kLongestLeap) : 0;
}

// None if the length is 0, or if too few variables have room to keep the sums.
std::vector<double> Momentum::feasible_values(Indices movers, double length) const {
  if (length == 0) {
    return {};
  }
  std::vector<double> values;
  PerGroup<double> missing{};
  for (const Index member : movers) {
    const Variable& variable = active_.variable(member);
    const double wanted = variable.value + length * strides_[member].net;
    values.push_back(variable.is_free() ? std::clamp(wanted, variable.low, variable.high)
                                        : variable.value);
    missing[variable.group] += variable.value - values.back();
  }
  for (int g = 0; g < kMaxGroups; ++g) {
    const double share = missing[g] / kMostToShareASum;
    std::vector<Index> roomy;
    for (Index i = 0; share != 0 && i < std::ssize(movers); ++i) {
      const Variable& variable = active_.variable(movers[i]);
      if (variable.group == g &&
          std::min(variable.high - values[i], values[i] - variable.low) > 2 * std::abs(share)) {
        roomy.push_back(i);
      }
    }
    if (share != 0 && std::ssize(roomy) < kMostToShareASum) {
      return {};
    }
    for (const Index i : evenly_spaced(roomy, kMostToShareASum)) {
      values[i] += share;
    }
  }
  return values;
}

}  // namespace gramian
