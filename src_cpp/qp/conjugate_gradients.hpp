// Conjugate gradients on the free variables of a working set, with the others held at their bounds.
//
// Directions are projected so that each group's sum stays as it is. A step that would cross a bound
// stops there, fixes that variable, and restarts the method (Polyak 1969). On a kernel of rank r it
// takes about r steps to reach the face's minimum or its edge, however badly the kernel is scaled.
#pragma once

#include <span>

#include "qp/programme.hpp"
#include "runtime/thread_pool.hpp"

namespace gramian {

// Stops when the free variables' gap is well below `target`, or after about `budget` multiply-adds.
// The arguments are as for update_pairs.
template <class T>
void minimise_on_face(std::span<Variable> variables, std::span<T* const> block, double target,
                      double budget, ThreadPool& pool);

}  // namespace gramian
