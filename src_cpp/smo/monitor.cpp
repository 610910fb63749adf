#include "smo/monitor.hpp"

#include <cmath>

#include "runtime/tuning.hpp"

namespace gramian {

Monitor::Monitor(const Settings& settings, Index variables, ProgressReport report)
    : settings_(settings),
      report_(std::move(report)),
      patience_(tuning::kMinPatience +
                tuning::kPatiencePerVariable * static_cast<double>(variables)) {}

Index Monitor::updates_left() const {
  return settings_.max_updates.value_or(std::numeric_limits<Index>::max()) - updates_;
}

void Monitor::record_round(Index updates, Index working_set_size) {
  const auto size = static_cast<double>(working_set_size);
  updates_ += updates;
  effort_ += tuning::kEffortPerRound + 2 * size * size +
             static_cast<double>(updates) * (size + tuning::kPairUpdateOverhead);
}

void Monitor::record_gap(double gap) {
  if (gap < halved_gap_) {
    halved_gap_ = gap / 2;
    effort_ = 0;
  }
  first_gap_ = std::max(first_gap_, gap);
  least_gap_ = std::min(least_gap_, gap);
  if (report_ && least_gap_ > settings_.tol) {
    report_(std::log(first_gap_ / least_gap_) / std::log(first_gap_ / settings_.tol), gap);
  }
}

void Monitor::record_restore() {
  record_round(0, 0);
  if (++restores_ <= tuning::kRestoresThatRenewPatience) {
    halved_gap_ = kInfinity;
  }
}

std::optional<Stop> Monitor::limit_reached() const {
  if (updates_left() <= 0) {
    return Stop::kMaxIter;
  }
  if (settings_.deadline && std::chrono::steady_clock::now() >= *settings_.deadline) {
    return Stop::kMaxTime;
  }
  if (!settings_.max_updates && !settings_.deadline && effort_ > patience_) {
    return Stop::kStalled;
  }
  return std::nullopt;
}

}  // namespace gramian
