#include "qp/pivoting.hpp"

#include <array>
#include <cmath>
#include <optional>

#include "gram/column_group.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

// The tableau's first places are the groups' multipliers, and its last is the Newton step's.
constexpr Index kFirstVariable = kMaxGroups;

// Appends the variables from `first` on.
void append_variables(Tableau& tableau, const Gram& gram, std::span<const Variable> variables,
                      Index first, ThreadPool& pool) {
  std::vector<Index> points(variables.size());
  std::ranges::transform(variables, points.begin(), &Variable::point);
  const Range fresh{first, std::ssize(points)};
  const Tile<double> columns(fresh.size(), kFirstVariable + fresh.end + kPanel);
  const double operations = gram.operations(static_cast<double>(fresh.size() * fresh.end));
  pool.for_each_piece(fresh.end, group_width(gram, fresh.end), operations, [&](Range piece) {
    ColumnGroup<double>(gram, slice(points, piece))
        .fill(slice(points, fresh), columns.rows(), kFirstVariable + piece.begin, pool);
  });
  for (Index c = 0; c < fresh.size(); ++c) {
    for (int g = 0; g < kMaxGroups; ++g) {
      columns[c][g] = variables[first + c].group == g ? 1 : 0;
    }
  }
  tableau.append(columns.rows());
}

// For each place, the curvature that can't be told from rounding.
std::vector<double> least_curvatures(std::span<const double> diagonal,
                                     std::span<const Variable> variables) {
  std::vector<double> sizes(kFirstVariable);
  for (const Variable& variable : variables) {
    sizes.push_back(std::abs(diagonal[variable.point]));
  }
  std::vector<double> sorted = sizes;
  const auto median = sorted.begin() + (kFirstVariable + std::ssize(sorted)) / 2;
  std::ranges::nth_element(sorted, median);
  for (double& size : sizes) {
    size = tuning::kLeastPivot * std::max(size, *median) + std::numeric_limits<double>::min();
  }
  return sizes;
}

// The steps on one working set. Its arrays have an entry for each place of the tableau.
class EdgeFollower {
 public:
  EdgeFollower(Tableau& tableau, std::span<Variable> variables,
               std::vector<double> least_curvatures)
      : tableau_(tableau),
        variables_(variables),
        least_curvatures_(std::move(least_curvatures)),
        places_{kFirstVariable, kFirstVariable + std::ssize(variables)},
        column_(round_up(places_.end + 1, kPanel)),
        edge_(column_.size()),
        values_(column_.size()),
        lows_(column_.size()),
        highs_(column_.size()),
        gradients_(column_.size()),
        basic_(column_.size()) {
    for (Index i = places_.begin; i < places_.end; ++i) {
      values_[i] = variable(i).value;
      lows_[i] = variable(i).low;
      highs_[i] = variable(i).high;
      basic_[i] = tableau.is_basic(i) ? 1 : 0;
      basic_counts_[variable(i).group] += tableau.is_basic(i) ? 1 : 0;
    }
  }

  // Gives each group a basic variable, and its multiplier, and sweeps any of the first `count`
  // variables that are not yet basic. False if a group has none to pivot on.
  bool complete_basis(Index count) {
    for (Index i = places_.begin; i < places_.end; ++i) {
      const int group = variable(i).group;
      if (basic_counts_[group] == 0 && std::abs(tableau_.diagonal(i)) > least_curvatures_[i]) {
        pivot(i);
        pivot(group);
      }
    }
    for (Index i = places_.begin; i < places_.begin + count; ++i) {
      if (!tableau_.is_basic(i) && tableau_.diagonal(i) > least_curvatures_[i] &&
          basic_counts_[variable(i).group] > 0) {
        pivot(i);
      }
    }
    return std::ranges::all_of(variables_,
                               [this](const Variable& v) { return basic_counts_[v.group] > 0; });
  }

  // The differences among the basic gradients are a column of their own, which goes from 0 to 1.
  void take_newton_step(double target) {
    PerGroup<double> multipliers{};
    for (Index i = places_.begin; i < places_.end; ++i) {
      const int group = variable(i).group;
      multipliers[group] +=
          basic_[i] * variable(i).linear / static_cast<double>(basic_counts_[group]);
    }
    std::ranges::fill(edge_, 0.0);
    for (Index i = places_.begin; i < places_.end; ++i) {
      (tableau_.is_basic(i) ? edge_ : gradients_)[i] =
          variable(i).linear - multipliers[variable(i).group];
    }
    const double negligible = tuning::kNegligibleResidual * target;
    if (std::ranges::all_of(edge_, [=](double x) { return std::abs(x) <= negligible; })) {
      return;
    }
    tableau_.append(std::array{edge_.data()});
    tableau_.read_column(places_.end, edge_);
    for (double rest = 1; rest > 0;) {
      const Stride stride = longest_stride(rest, -1);
      advance(stride);
      rest -= stride.length;
      if (stride.blocker && !leave(*stride.blocker)) {
        return;
      }
    }
  }

  // The violator with the steepest edge, unless the gap is within `target`.
  std::optional<Index> choose(double target) const {
    std::optional<Index> chosen;
    double steepest = 0;
    for (Index i = places_.begin; i < places_.end; ++i) {
      const double gradient = gradients_[i];
      if (2 * std::abs(gradient) > target && values_[i] != (gradient < 0 ? highs_[i] : lows_[i])) {
        const double curvature = std::max(tableau_.diagonal(i), least_curvatures_[i]);
        if (gradient * gradient > steepest * curvature) {
          steepest = gradient * gradient / curvature;
          chosen = i;
        }
      }
    }
    return chosen;
  }

  // Moves j until it is basic or at a bound. False if that would need a pivot without curvature.
  bool follow(Index j) {
    const double sign = gradients_[j] < 0 ? 1 : -1;
    const double bound = sign > 0 ? highs_[j] : lows_[j];
    const int group = variable(j).group;
    tableau_.read_column(j, edge_);
    while (true) {
      const bool is_curved = edge_[j] > least_curvatures_[j];
      const double to_rest = std::abs(gradients_[j]) / std::max(edge_[j], least_curvatures_[j]);
      const double room = std::abs(bound - values_[j]);
      const Stride stride = longest_stride(sign * std::min(to_rest, room), group);
      if (!std::isfinite(stride.length)) {
        return false;
      }
      advance(stride);
      values_[j] = std::clamp(values_[j] + stride.length, lows_[j], highs_[j]);
      if (!stride.blocker && room <= to_rest) {
        values_[j] = bound;
        return true;
      }
      if (!stride.blocker || basic_counts_[variable(*stride.blocker).group] == 1) {
        return is_curved && enter(j, stride.blocker);
      }
      if (!leave(*stride.blocker)) {
        return false;
      }
    }
  }

  // Rounding in the tableau lets the sums drift, so they are restored.
  void store_values() {
    Programme programme{{variables_.begin(), variables_.end()}, {}, std::nullopt};
    for (Index i = 0; i < std::ssize(variables_); ++i) {
      programme.sums[variables_[i].group] += variables_[i].value;
      programme.variables[i].value = values_[kFirstVariable + i];
    }
    make_feasible(programme);
    std::ranges::copy(programme.variables, variables_.begin());
  }

 private:
  struct Stride {
    double length;                 // with a sign
    std::optional<Index> blocker;  // the basic variable that then meets a bound
  };

  const Variable& variable(Index place) const { return variables_[place - kFirstVariable]; }

  // A group's only basic variable moves with its own group alone. Otherwise its rate is rounding.
  Stride longest_stride(double length, int group) const {
    Stride stride{length, std::nullopt};
    for (Index i = places_.begin; i < places_.end; ++i) {
      const double reached = values_[i] - stride.length * (basic_[i] * edge_[i]);
      if ((reached < lows_[i] || reached > highs_[i]) &&
          (variable(i).group == group || basic_counts_[variable(i).group] > 1)) {
        stride = {(values_[i] - std::clamp(reached, lows_[i], highs_[i])) / edge_[i], i};
      }
    }
    return stride;
  }

  void advance(Stride stride) {
    for (Index i = places_.begin; i < places_.end; ++i) {
      const double change = stride.length * edge_[i];
      values_[i] = std::min(std::max(values_[i] - basic_[i] * change, lows_[i]), highs_[i]);
      gradients_[i] += (1 - basic_[i]) * change;
    }
    if (const auto i = stride.blocker) {
      values_[*i] = highs_[*i] - values_[*i] < values_[*i] - lows_[*i] ? highs_[*i] : lows_[*i];
    }
  }

  void pivot(Index i, std::span<const double> column) {
    tableau_.pivot(i, column);
    if (i >= kFirstVariable) {
      basic_[i] = 1 - basic_[i];
      basic_counts_[variable(i).group] += tableau_.is_basic(i) ? 1 : -1;
      gradients_[i] = 0;
    }
  }

  void pivot(Index i) {
    tableau_.read_column(i, column_);
    pivot(i, column_);
  }

  // Also bends the edge. False if rounding has taken the pivot's sign.
  bool leave(Index i) {
    if (!(tableau_.diagonal(i) < 0)) {
      return false;
    }
    pivot(i);
    const double share = edge_[i] / column_[i];
    for (Index k = 0; k < tableau_.size(); ++k) {
      edge_[k] -= share * column_[k];
    }
    edge_[i] = -share;
    return true;
  }

  // If j takes over from its group's only basic variable, its gradient becomes the multiplier.
  bool enter(Index j, std::optional<Index> predecessor) {
    const double shift = gradients_[j];
    pivot(j, edge_);
    if (predecessor && !leave(*predecessor)) {
      return false;
    }
    for (Index k = places_.begin; predecessor && k < places_.end; ++k) {
      gradients_[k] -= k != j && variable(k).group == variable(j).group ? shift : 0;
    }
    return true;
  }

  Tableau& tableau_;
  std::span<Variable> variables_;
  std::vector<double> least_curvatures_;
  Range places_;  // of the variables
  PerGroup<Index> basic_counts_{};
  std::vector<double> column_;
  std::vector<double> edge_;  // how fast basic values fall, and the others' gradients rise
  std::vector<double> values_;
  std::vector<double> lows_;
  std::vector<double> highs_;
  std::vector<double> gradients_;  // less the multiplier, and so 0 where basic
  std::vector<double> basic_;      // 1 or 0, so that the updates take no branch
};

}  // namespace

Pivoting::Pivoting(const Gram& gram, std::span<const double> diagonal, Index capacity,
                   ThreadPool& pool)
    : gram_(gram), diagonal_(diagonal), pool_(pool), tableau_(kFirstVariable + capacity + 1, pool) {
  forget_tableau();
}

void Pivoting::forget_tableau() {
  tableau_.clear();
  const Tile<double> border(kMaxGroups, kMaxGroups);
  for (double* column : border.rows()) {
    std::fill_n(column, kMaxGroups, 0.0);
  }
  tableau_.append(border.rows());
}

Index Pivoting::improve(std::span<Variable> variables, Indices names, double target,
                        const std::function<bool(Index steps)>& must_stop) {
  while (tableau_.size() < kFirstVariable + std::ssize(variables)) {
    const Range fresh = Range{0, std::ssize(variables)}.piece(tableau_.size() - kFirstVariable,
                                                              tuning::kColumnsAtOnce);
    append_variables(tableau_, gram_, variables.first(fresh.end), fresh.begin, pool_);
  }
  EdgeFollower follower(tableau_, variables, least_curvatures(diagonal_, variables));
  Index steps = 0;
  if (follower.complete_basis(std::ssize(basis_))) {
    follower.take_newton_step(target);
    while (!must_stop(++steps)) {
      const std::optional<Index> violator = follower.choose(target);
      if (!violator || !follower.follow(*violator)) {
        break;
      }
    }
    follower.store_values();
  }
  basis_.clear();
  for (const Index place : tableau_.keep_basic(kFirstVariable)) {
    if (place >= kFirstVariable) {
      basis_.push_back(names[place - kFirstVariable]);
    }
  }
  return steps;
}

}  // namespace gramian
