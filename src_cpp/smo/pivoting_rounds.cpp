#include "smo/pivoting_rounds.hpp"

#include <cmath>
#include <map>
#include <tuple>

#include "runtime/tuning.hpp"

namespace gramian {
namespace {

double update_cost(Index working_set_size) {
  return tuning::kScannedVariableCost *
         static_cast<double>(working_set_size + tuning::kPairUpdateOverhead);
}

// The places of a tableau, at 4n² bytes, that take half as much as the cache may.
Index tableau_capacity(const Settings& settings) {
  const double places = std::sqrt(static_cast<double>(settings.savings.cache_bytes) / 8);
  return std::clamp(static_cast<Index>(places), tuning::kMaxWholeSet, tuning::kMaxTableau);
}

// The share of the price that is asked.
double discount(Switch pivoting, bool is_likely) {
  if (pivoting == Switch::kOn) {
    return 0;
  }
  return is_likely ? tuning::kPriceIfLikely : 1;
}

}  // namespace

PivotingRounds::PivotingRounds(const TrainingSet& set, const Settings& settings, Index variables,
                               bool is_likely, ThreadPool& pool)
    : set_(set),
      pool_(pool),
      switch_(settings.pivoting),
      variables_(variables),
      capacity_(tableau_capacity(settings)),
      discount_(discount(switch_, is_likely)),
      has_moved_(variables) {}

void PivotingRounds::resume(const Basis& basis, const Iterate& iterate) {
  std::map<std::tuple<Index, int, double>, Index> places;
  for (Index place = 0; const Variable& variable : basis.variables) {
    places[{variable.point, variable.group, variable.linear}] = place++;
  }
  std::vector<Index> names(basis.variables.size(), -1);
  for (Index name = 0; const Variable& variable : iterate.variables) {
    const auto found = places.find({iterate.rows[variable.point], variable.group, variable.linear});
    if (found != places.end()) {
      names[found->second] = name;
    }
    ++name;
  }
  if (switch_ != Switch::kOff && std::ssize(names) <= capacity_ &&
      std::ranges::count(names, -1) == 0) {
    method_.emplace(set_.gram, set_.diagonal, std::min(capacity_, variables_), pool_);
    if (!names.empty()) {
      method_->resume(basis.tableau, std::move(names));
    }
  }
}

std::shared_ptr<const Basis> PivotingRounds::basis(const Iterate& iterate) const {
  if (!method_) {
    return has_nearly_turned() ? std::make_shared<Basis>() : nullptr;
  }
  std::vector<Variable> variables = gather(iterate.variables, method_->basis());
  for (Variable& variable : variables) {
    variable.point = iterate.rows[variable.point];
  }
  return std::make_shared<Basis>(Basis{std::move(variables), method_->tableau().contents()});
}

void PivotingRounds::record_round(Index updates, Index working_set_size,
                                  const std::vector<Move>& moves, double work) {
  for (const Move& move : moves) {
    movers_ += has_moved_[move.point] ? 0 : 1;
    has_moved_[move.point] = true;
  }
  updates_ += updates;
  work += static_cast<double>(updates) * update_cost(working_set_size);
  work_ += work;
  total_work_ += work;
}

void PivotingRounds::record_halving() { work_ *= tuning::kWorkKeptAfterHalving; }

void PivotingRounds::record_outcome(bool has_failed) {
  failures_ = has_failed ? failures_ + 1 : 0;
  sweeps_afresh_ = sweeps_afresh_ || failures_ == tuning::kFailuresToSweepAfresh;
  if (failures_ == tuning::kFailuresToGiveWay) {
    give_way();
  }
}

void PivotingRounds::give_way() {
  penalty_ = 2 * penalty_ + tuning::kMinCandidates * update_cost(tuning::kMinCandidates);
  failures_ = 0;
  work_ = 0;
  method_.reset();
}

bool PivotingRounds::are_due(Index free_variables, double row_cost) {
  if (method_ && basis_size() + candidates() > capacity_) {
    give_way();
  }
  if (method_) {
    return true;
  }
  const auto f = static_cast<double>(std::max(free_variables, tuning::kMinCandidates));
  const double step_cost =
      tuning::kBasisCost * f * f + tuning::kScansPerBasicVariable * update_cost(free_variables);
  price_ = discount_ * f * (step_cost + tuning::kRowsPerBasicVariable * row_cost);
  if (switch_ == Switch::kOff || free_variables > capacity_) {
    price_ = kInfinity;
  }
  return work_ >= price_ + penalty_ && updates_lacking() <= 0;
}

double PivotingRounds::updates_lacking() const {
  return discount_ * tuning::kUpdatesPerMover * static_cast<double>(movers_) -
         static_cast<double>(updates_);
}

bool PivotingRounds::has_nearly_turned() const {
  return penalty_ == 0 && total_work_ >= tuning::kShareToPivotNext * price_ &&
         static_cast<double>(updates_) >
             tuning::kShareToPivotNext * tuning::kUpdatesPerMover * static_cast<double>(movers_);
}

Index PivotingRounds::updates_until_due(Index working_set_size) const {
  const double updates =
      std::max((price_ + penalty_ - work_) / update_cost(working_set_size), updates_lacking());
  return static_cast<Index>(
      std::clamp(updates, static_cast<double>(tuning::kMinUpdatesPerPlace * working_set_size),
                 static_cast<double>(tuning::kMaxUpdatesOfWholeSet)));
}

Index PivotingRounds::candidates() const {
  return std::max<Index>(basis_size() / tuning::kBasicPerCandidate, tuning::kMinCandidates);
}

// It must leave out most points, and their rows must count beside the tableau's work.
bool PivotingRounds::wants_shortlist(Index active, double row_cost) const {
  return active >= tuning::kActivePerShortlisted * (shortlist_size() + basis_size()) &&
         row_cost >= static_cast<double>(candidates() * basis_size());
}

Index PivotingRounds::shortlist_size() const {
  return tuning::kShortlistPerCandidate * candidates();
}

std::vector<Index> PivotingRounds::working_set(const ActiveSet& active, Indices candidates) {
  std::vector<Index> members;
  std::vector<bool> is_basic(active.size());
  for (const Index name : method_ ? Indices(method_->basis()) : Indices()) {
    const std::optional<Index> member = active.member_of(name);
    if (!member) {  // it rested on a bound, and was shrunk
      method_.reset();
      return {candidates.begin(), candidates.end()};
    }
    members.push_back(*member);
    is_basic[*member] = true;
  }
  std::ranges::copy_if(candidates, std::back_inserter(members),
                       [&](Index member) { return !is_basic[member]; });
  return members;
}

Index PivotingRounds::improve(std::span<Variable> variables, Indices names, double target,
                              const Monitor& monitor) {
  if (!method_) {
    method_.emplace(set_.gram, set_.diagonal, std::min(capacity_, variables_), pool_);
  } else if (sweeps_afresh_) {
    method_->forget_tableau();
  }
  const Index most =
      std::min(monitor.updates_left(), tuning::kMaxUpdatesPerPlace * std::ssize(variables));
  return method_->improve(variables, names, target,
                          [&](Index steps) { return steps >= most || monitor.is_out_of_time(); });
}

}  // namespace gramian
