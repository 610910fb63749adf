// The proximal-point method, for a linear kernel on few features. It is the augmented Lagrangian
// method on the primal problem, as in Li, Sun and Toh (2018).
//
// Pair updates crawl where K has low rank, since the objective is flat in most directions. Each of
// these steps (proximal_step.hpp) moves all variables at once, and σ grows from one to the next. A
// variable is free in a step only while |r| is within its range over σ, so the free variables soon
// become few, and the others lie exactly on their bounds. Some tens of Newton steps do, whatever C
// is.
//
// A step leaves out the variables whose r is further from 0 than it is likely to move. Like any
// shrinking, that is a guess, which the next step checks.
#pragma once

#include <span>

#include "gram/primal.hpp"
#include "primal/observer.hpp"
#include "qp/programme.hpp"

namespace gramian {

// About what a solve costs, in multiply-adds, on rows that store so many features on average.
double proximal_point_cost(Index variables, Index dimension, double stored, bool is_sparse);

// Moves the values, which must be feasible, towards a gap of `tol`, and tells whether they got as
// far as is possible. However it ends, they are those of its last whole step. If it may be cut
// short, no step is rough. `diagonal` is K's, by point.
bool solve_by_proximal_point(const PrimalForm& form, std::span<const double> diagonal,
                             Programme& programme, double tol, bool may_be_cut_short,
                             const MayStep& may_step, ThreadPool& pool);

}  // namespace gramian
