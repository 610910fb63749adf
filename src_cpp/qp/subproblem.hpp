// The programme on a working set, whose block of the Gram matrix is at hand.
//
// Pair updates settle which variables are at their bounds, and usually finish the job. Where the
// block is ill-conditioned they zigzag, so long runs of them alternate with conjugate gradients on
// the free variables, which are given as many operations as the run took.
#pragma once

#include <span>

#include "qp/programme.hpp"
#include "runtime/thread_pool.hpp"

namespace gramian {

// Improves the variables' values until their gap is at most `target`, and returns the number of
// pair updates. Each variable's `linear` must be its current gradient, and is overwritten. `block`
// is their square of the Gram matrix, in rows with room for whole panels.
template <class T>
Index solve_subproblem(std::span<Variable> variables, std::span<T* const> block, double target,
                       Index max_updates, ThreadPool& pool);

}  // namespace gramian
