// The choice of a few features to store dense, beside a sparse rest, for a squared distance.
//
// There are two reasons to. A *common* feature, which many points have, takes fewer operations
// dense. A *large* one, such as a price or a timestamp, would cost the expansion its digits, and
// so put all features through the slow merging of sparse differences. Dense, it can take
// differences by itself while the rest is expanded.
#pragma once

#include "points/encoding.hpp"

namespace gramian {

// Changes a complete encoding of the points to a split one, if that is better.
void split_if_better(const Points& points, const Profile& profile, Encoding& encoding,
                     ThreadPool& pool);

}  // namespace gramian
