// The start of a large programme, from the solution of a coarse copy of it.
//
// The copy joins each run of neighbouring variables into one, whose bounds are the sums of theirs.
// Its solution's gradient, taken at every point, tells which variables will end deep inside a
// bound. Those start there, shrunk, and the first descent is on the others alone. This is only a
// guess, like any shrinking, and the certificate checks it in the same way.
#pragma once

#include <vector>

#include "qp/programme.hpp"
#include "smo/solver.hpp"

namespace gramian {

// The variables must be in the set's order.
Programme coarse_copy(const Programme& programme);

// Moves the programme's start, which it leaves feasible, and marks the variables that start shrunk.
// If the copy's solution is unsound, or too few could be shrunk, it does nothing, and the result is
// empty.
std::vector<bool> start_from_coarse(const TrainingSet& set, Programme& programme,
                                    const Programme& coarse, const Solution& solution, double tol,
                                    ThreadPool& pool);

}  // namespace gramian
