// The test program replaces operator new, so that a chosen allocation can fail.
#pragma once

#include <cstdint>

namespace gramian::test {

// Lets this many allocations succeed, on any threads, and fails the next one. A negative count
// fails none. Returns what was left of the last count, which is negative if it was reached.
std::int64_t fail_allocation_after(std::int64_t count);

// The allocations that have not been freed.
std::int64_t live_allocations();

}  // namespace gramian::test
