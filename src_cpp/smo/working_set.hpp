// The choice of the variables for the next sub-problem.
//
// The worst violators overall tend to be neighbours, of which moving one satisfies the rest. So the
// active set, which is in spatial order, is cut into runs, each run names its worst violator at
// either end of the gap, and the worst of those are taken. The maximal pair is always among them.
// Up to half the places go to the last set's free variables, which keeps the descent from
// zigzagging.
#pragma once

#include <vector>

#include "smo/active_set.hpp"

namespace gramian {

struct WorkingSet {
  std::vector<Index> members;   // of the active set, newest first
  PerGroup<Extremes> extremes;  // over the whole active set
};

// At most `size` members, which must be at least 8.
WorkingSet select_working_set(const ActiveSet& active, Indices previous, Index size,
                              ThreadPool& pool);

}  // namespace gramian
