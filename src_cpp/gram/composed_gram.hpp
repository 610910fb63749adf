// Constants, and entrywise sums and products of Gram matrices of one shape.
#pragma once

#include "gram/gram.hpp"

namespace gramian {

GramPtr constant_gram(double value, Index rows, Index columns);
GramPtr sum_gram(GramPtr left, GramPtr right);
GramPtr product_gram(GramPtr left, GramPtr right);

}  // namespace gramian
