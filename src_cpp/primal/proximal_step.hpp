// One proximal step on a linear kernel's programme, taken by a semismooth Newton method.
//
// The step adds Σ (β_i - c_i)² / 2σ_i to the objective, for the present values c. Given a normal w
// and multipliers λ, with the reduced gradients r_i = w·x_i + p_i - λ_g, each variable's best value
// is
//
//     β_i = clamp(c_i - σ_i r_i, low_i, high_i).
//
// So the step's primal function has only d + 2 unknowns. It is convex and piecewise quadratic, and
// its gradient is (w / amplitude - Σ β_i x_i, Σ_g β_i - s_g). Newton's method with a line search
// reaches its minimum exactly, once the free variables stop changing.
//
// c - σr is updated and never recomputed, since σ would magnify the rounding of r. So further
// Newton steps refine the result, down to the rounding of β itself.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "gram/primal.hpp"
#include "qp/programme.hpp"

namespace gramian {

// A variable that the step may move.
struct Mover {
  double low;
  double high;
  double sigma;   // positive
  double centre;  // c
  double target;  // c - σr
  int group;
  int known_side = -1;  // as the Hessian last saw it

  double value_at(double some_target) const { return std::min(std::max(some_target, low), high); }
  double value() const { return value_at(target); }
  int side() const { return (target >= high ? 1 : 0) - (target <= low ? 1 : 0); }  // 0 if free
};

// A step ends once Kβ is within `error` of w·x at a point of this squared norm, or as near as
// float64 allows. A rough one may end sooner, and then β is a fit centre for the next step, but no
// model.
struct Accuracy {
  double error;
  double squared_norm;
  bool is_rough;
};

struct ProximalStep {
  std::vector<Mover> movers;
  std::vector<Index> rows;       // one for each mover
  std::vector<double> unknowns;  // w, and then λ
  std::vector<double> gradient;  // of the primal function, were every β_i still c_i

  // Brings the targets and the unknowns to the step's end. False if `may_step` or an overflow ended
  // it before that.
  bool take(const PrimalForm& form, Accuracy accuracy, const std::function<bool()>& may_step,
            ThreadPool& pool);
};

}  // namespace gramian
