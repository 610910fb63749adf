// When the descent turns from pair updates to pivoting, and what it pivots on.
//
// With f free variables a pivot costs f² operations where a pair update costs f, but the pivots are
// about as many as the support vectors, while the updates grow with C. So, as in the ski-rental
// problem, the descent turns once pair updates have cost as much as a basis of those variables
// would, and have returned to the same points many times. Each halving of the gap writes off a
// share of that cost, so a brisk descent never turns.
//
// It then stays with pivoting, whose basis outlasts certificates. If rounds keep failing, as
// rounding can make them, it makes its tableau afresh for each, and if that fails too it gives way
// to pair updates, for longer each time. Work is counted in multiply-adds.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "qp/pivoting.hpp"
#include "smo/active_set.hpp"
#include "smo/monitor.hpp"

namespace gramian {

// The basis with which a solve ended. No bound enters its tableau, so it serves the next C too.
struct Basis {
  std::vector<Variable> variables;  // each with its row of the Gram matrix for its point
  Tableau::Contents tableau;
};

class PivotingRounds {
 public:
  // Pivoting is likely to pay if a coarse copy of the programme came to it.
  PivotingRounds(const TrainingSet& set, const Settings& settings, Index variables, bool is_likely,
                 ThreadPool& pool);

  // Pivots from the first round on, if the iterate has all of this basis's variables.
  void resume(const Basis& basis, const Iterate& iterate);

  // Empty if it has yet to pivot but the next solve should, and null if that shouldn't.
  std::shared_ptr<const Basis> basis(const Iterate& iterate) const;

  // A round of pair updates, with its work on the Gram matrix.
  void record_round(Index updates, Index working_set_size, const std::vector<Move>& moves,
                    double work);
  void record_halving();

  // A round of pivoting, and whether it did narrow the true gap.
  void record_outcome(bool has_failed);

  // Whether the next round is to pivot. `row_cost` is that of a row of K at the active points.
  bool are_due(Index free_variables, double row_cost);

  // Whether pivoting stands ready to take over, as of the last `are_due`, and has not given way.
  bool stand_ready() const { return price_ < kInfinity && penalty_ == 0; }

  // The pair updates on a set of this size after which to ask again.
  Index updates_until_due(Index working_set_size) const;

  // How many violators a round takes.
  Index candidates() const;

  // Whether the next rounds should take theirs from a shortlist, and of how many.
  bool wants_shortlist(Index active, double row_cost) const;
  Index shortlist_size() const;

  // The basis, and then the other candidates.
  std::vector<Index> working_set(const ActiveSet& active, Indices candidates);

  // As Pivoting::improve, within the monitor's limits.
  Index improve(std::span<Variable> variables, Indices names, double target,
                const Monitor& monitor);

 private:
  Index basis_size() const { return method_ ? std::ssize(method_->basis()) : 0; }
  double updates_lacking() const;
  bool has_nearly_turned() const;
  void give_way();

  const TrainingSet& set_;
  ThreadPool& pool_;
  Switch switch_;
  Index variables_;
  Index capacity_;
  double discount_;
  std::optional<Pivoting> method_;

  // Of the rounds of pair updates.
  Index updates_ = 0;
  std::vector<bool> has_moved_;  // for each point
  Index movers_ = 0;
  double work_ = 0;  // less what has been written off
  double total_work_ = 0;

  double price_ = kInfinity;
  double penalty_ = 0;  // for having given way
  int failures_ = 0;    // in a row
  bool sweeps_afresh_ = false;
};

}  // namespace gramian
