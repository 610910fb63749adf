// A square Gram matrix computed once, for solves that would each compute the same entries again.
#pragma once

#include "gram/gram.hpp"

namespace gramian {

// It takes 8 bytes an entry, and no float32 form. The symmetric `gram` must outlive it.
GramPtr stored_copy(const Gram& gram, ThreadPool& pool);

}  // namespace gramian
