// The descent: rounds of the working-set method, with the Gram matrix in precision T.
//
// A round selects a working set, solves its sub-problem until the gap there has fallen some times,
// and updates Kβ at the active points from the rows whose weight changed. Between rounds the active
// set shrinks, and among many free variables there are momentum steps. Sub-problems are solved by
// pair updates, or by pivoting once those have proved slow.
#pragma once

#include <optional>
#include <vector>

#include "smo/context.hpp"

namespace gramian {

// A descent ends at this gap, or at this multiple of the gradients' rounding error if that is more.
struct Target {
  double gap;
  double roundings;
};

struct DescentResult {
  std::optional<Stop> stop;        // a reason to go no further, other than convergence
  bool reached_target = false;     // on the active set. With neither, it is time to restore.
  PerGroup<Extremes> extremes;     // of the active set
  std::vector<StalePoints> stale;  // where shrinking has left the iterate's Kβ behind
};

// Moves these variables, given in order. The iterate's Kβ must be current at their points.
template <class T>
DescentResult descend(Context& context, Indices variables, Target target);

}  // namespace gramian
