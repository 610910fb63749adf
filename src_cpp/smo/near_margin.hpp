// Which variables are near the margin, by the gradient of a solution that is about right.
//
// The others are taken to be settled at a bound, and start shrunk. This is only a guess, like any
// shrinking, and the certificate checks it in the same way.
#pragma once

#include <vector>

#include "qp/programme.hpp"

namespace gramian {

// The gradient's height above the multiplier, which is positive where a variable wants to fall.
std::vector<double> reduced_gradients(const Programme& programme,
                                      const std::vector<double>& kernel_sums,
                                      const PerGroup<double>& multipliers);

// So many of the variables at 0, and as many of the others, in order of their reduced gradients.
std::vector<Index> nearest_the_margin(const std::vector<Variable>& variables,
                                      const std::vector<double>& reduced, Index count);

// Raises the first of the movable variables, or lowers the last, until each group has its sum.
bool meet_sums(std::vector<Variable>& variables, PerGroup<double> missing, Indices movable);

// For a start that is a larger programme's solution, whose Kβ at each variable's point is `guide`.
// Restores the sums with variables near the margin, and marks the others as starting shrunk. If too
// few could be shrunk, the result is empty.
std::vector<bool> start_from_guide(Programme& programme, const std::vector<double>& guide);

}  // namespace gramian
