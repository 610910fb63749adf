// How the methods of this folder answer to their caller.
#pragma once

#include <functional>

namespace gramian {

// Is asked before each step, with the gap as far as it is known. False ends the method.
using MayStep = std::function<bool(double gap)>;

}  // namespace gramian
