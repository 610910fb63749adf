// Momentum steps, along the way that the descent has been going.
//
// Among far more free variables than a working set holds, rounds converge as Gauss-Seidel does:
// slowly, and by much the same step d in one stretch of rounds after another. The change in Kβ over
// a stretch is Kd, so both the best length t = -Gᵀd / dᵀKd and K(β + td) come without a kernel
// value. Each stretch includes the last momentum step, as in Nesterov's method.
//
// A variable that the step would take out of its bounds, or off one, is held back, and some free
// ones make up its group's sum. Only the rows of those two kinds are computed. That may raise the
// objective, so the next momentum step waits until it is lower than before the last.
//
// The errors of Kβ are repeated too, and t < 1 keeps them bounded. The iterate's bounds on them
// follow.
#pragma once

#include <optional>
#include <vector>

#include "smo/active_set.hpp"

namespace gramian {

class Momentum {
 public:
  // Starts from rest, as it must whenever the active set has shrunk.
  Momentum(ActiveSet& active, Iterate& iterate);

  // Whether momentum steps pay, with working sets of this size.
  static bool pays(const Iterate& iterate, Index working_set_size);

  void record(Index member, double step);
  bool is_due() const;

  // Ends the stretch, and takes a momentum step if that gains. If so, returns the moves that Kβ has
  // yet to follow.
  std::optional<std::vector<Move>> take_step(ThreadPool& pool);

 private:
  // One member's part in the stretch.
  struct Displacement {
    double net = 0;
    double length = 0;  // of all its steps, each times the factor by which momentum has repeated it
  };

  void extend_kernel_sums(double length, ThreadPool& pool);
  double best_length(Indices movers);
  std::vector<double> feasible_values(Indices movers, double length) const;

  ActiveSet& active_;
  Iterate& iterate_;
  std::vector<Displacement> displacements_;
  std::vector<double> kernel_sums_then_;
  double skipped_error_then_;
  double objective_change_ = 0;  // since just before the last momentum step
  Index moves_ = 0;
};

}  // namespace gramian
