#include "smo/momentum.hpp"

#include <cmath>

#include "runtime/tuning.hpp"

namespace gramian {

Momentum::Momentum(ActiveSet& active, Iterate& iterate)
    : active_(active),
      iterate_(iterate),
      displacements_(active.size()),
      kernel_sums_then_(active.kernel_sums().begin(), active.kernel_sums().end()),
      skipped_error_then_(iterate.skipped_error) {}

bool Momentum::pays(const Iterate& iterate, Index working_set_size) {
  return iterate.free_variables() >= tuning::kMinFreePerPlace * working_set_size;
}

void Momentum::record(Index member, double step) {
  displacements_[member].net += step;
  displacements_[member].length += std::abs(step);
  ++moves_;
}

bool Momentum::is_due() const {
  return static_cast<double>(moves_) >=
         tuning::kMovesPerFreeVariable * static_cast<double>(iterate_.free_variables());
}

std::optional<std::vector<Move>> Momentum::take_step(ThreadPool& pool) {
  const std::vector<Index> movers = pool.indices_where(
      active_.size(), [this](Index member) { return displacements_[member].length > 0; });
  const double length = best_length(movers);
  const std::vector<double> values = feasible_values(movers, length);
  moves_ = 0;
  if (values.empty()) {
    extend_kernel_sums(0, pool);
    for (const Index member : movers) {
      displacements_[member] = {};
    }
    return std::nullopt;
  }

  objective_change_ = 0;
  extend_kernel_sums(length, pool);
  std::vector<Move> corrections;
  for (std::size_t i = 0; i < movers.size(); ++i) {
    const Variable& variable = active_.variable(movers[i]);
    Displacement& moved = displacements_[movers[i]];
    const double correction = values[i] - (variable.value + length * moved.net);
    moved = {values[i] - variable.value, length * moved.length + std::abs(correction)};
    iterate_.path_lengths[variable.point] += moved.length;
    active_.set_value(movers[i], values[i]);
    if (correction != 0) {
      corrections.push_back({variable.point, correction, false});
    }
  }
  return corrections;
}

// Repeats this share of the stretch's change, and starts the next stretch from before it.
void Momentum::extend_kernel_sums(double length, ThreadPool& pool) {
  const auto extend = [length](double& now, double& then) {
    const double change = now - then;
    then = now;
    now += length * change;
  };
  const std::span<double> kernel_sums = active_.kernel_sums();
  pool.scan(std::ssize(kernel_sums), [&](Range piece) {
    for (Index column = piece.begin; column < piece.end; ++column) {
      extend(kernel_sums[column], kernel_sums_then_[column]);
    }
  });
  extend(iterate_.skipped_error, skipped_error_then_);
}

// 0 if no momentum step is to be taken.
double Momentum::best_length(Indices movers) {
  double slope = 0;
  double curvature = 0;
  for (const Index member : movers) {
    const double sum = active_.kernel_sum(member);
    slope += displacements_[member].net * (sum + active_.variable(member).linear);
    curvature += displacements_[member].net * (sum - kernel_sums_then_[active_.column(member)]);
  }
  objective_change_ += slope - curvature / 2;
  const bool gains = slope < 0 && curvature > 0 && objective_change_ < 0;
  return gains ? std::min(-slope / curvature, tuning::kMaxMomentum) : 0;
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
    const double wanted = variable.value + length * displacements_[member].net;
    values.push_back(variable.is_free() ? std::clamp(wanted, variable.low, variable.high)
                                        : variable.value);
    missing[variable.group] += variable.value - values.back();
  }
  for (int g = 0; g < kMaxGroups; ++g) {
    const double share = missing[g] / tuning::kVariablesToShareASum;
    std::vector<Index> roomy;
    for (Index i = 0; share != 0 && i < std::ssize(movers); ++i) {
      const Variable& variable = active_.variable(movers[i]);
      if (variable.group == g &&
          std::min(variable.high - values[i], values[i] - variable.low) > 2 * std::abs(share)) {
        roomy.push_back(i);
      }
    }
    if (share != 0 && std::ssize(roomy) < tuning::kVariablesToShareASum) {
      return {};
    }
    for (const Index i : evenly_spaced(roomy, tuning::kVariablesToShareASum)) {
      values[i] += share;
    }
  }
  return values;
}

}  // namespace gramian
