// Coordinate descent, for a linear kernel on wide sparse rows (Hsieh et al. 2008).
//
// With the normal w at hand, one variable's gradient and its update each cost its row's entries. A
// variable can't move alone and keep its group's sum, so the sums go into an augmented Lagrangian.
// With the excess e = Σ_g β_i - s_g, a sweep visits the variables in a random order, and sets
//
//     β_i ← clamp(β_i - (w·x_i + p_i - λ + ρe) / (K_ii + ρ), low_i, high_i).
//
// After each sweep λ falls by ρe. Variables that seem settled at a bound are left out for a while.
// Each update needs the last, so it runs on one thread.
#pragma once

#include <span>

#include "gram/primal.hpp"
#include "primal/observer.hpp"
#include "qp/programme.hpp"

namespace gramian {

// About what a solve costs if it goes well, in multiply-adds.
double coordinate_descent_cost(Index variables, double stored);

// Moves the values towards a gap of `tol`, and tells whether they got there. It gives up once the
// gap falls too slowly, and then the sums may be off. The rows must be sparse, and `diagonal` is
// K's.
bool solve_by_coordinate_descent(const PrimalForm& form, std::span<const double> diagonal,
                                 Programme& programme, double tol, const MayStep& may_step,
                                 ThreadPool& pool);

}  // namespace gramian
