// Which ways of saving kernel values a solve may use, and how much each of them served.
#pragma once

#include <cstdint>

#include "runtime/index.hpp"

namespace gramian {

enum class Switch : std::uint8_t { kAuto, kOn, kOff };

struct Savings {
  Switch cache = Switch::kAuto;
  Switch skipping = Switch::kAuto;
  Index cache_bytes = Index{1000} << 20U;
};

// Counts of entries.
struct Traffic {
  Index computed = 0;
  Index skipped = 0;
  Index cached = 0;

  Traffic& operator+=(const Traffic& other) {
    computed += other.computed;
    skipped += other.skipped;
    cached += other.cached;
    return *this;
  }
};

}  // namespace gramian
