// Which methods a programme goes through. Pair updates and their certificate always come last, so
// the methods of primal/ only ever give them a start.
//
//     kernel                               method
//     linear, on many sparse rows          coordinate descent, unless the next is nearly as cheap
//     linear or polynomial, few features   the proximal-point method
//
// Nothing but trying shows whether pair updates alone will be quick. So, as in the ski-rental
// problem, they first get a trial, whose work is in proportion to what the method would cost.
#pragma once

#include <functional>

#include "smo/solver.hpp"

namespace gramian {

// The descent and its certificate. If it runs out of `Settings::max_work`, it may return its start.
using SolveByPairs = std::function<Solution(Programme, const Settings&, ProgressReport)>;

// The variables must be in the set's order.
Solution take_route(const TrainingSet& set, Programme programme, const Settings& settings,
                    const SolveByPairs& solve_by_pairs, ThreadPool& pool, ProgressReport report);

}  // namespace gramian
