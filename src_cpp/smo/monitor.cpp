#include "smo/monitor.hpp"

#include <cmath>

#include "runtime/tuning.hpp"

namespace gramian {
namespace {

// The updates of a round that come before any conjugate gradients.
Index first_run(Index working_set_size) { return tuning::kFirstRunPerPlace * working_set_size; }

double scanned_per_update(Index working_set_size) {
  return static_cast<double>(working_set_size + tuning::kPairUpdateOverhead);
}

}  // namespace

Monitor::Monitor(const Settings& settings, Index variables, ProgressReport report)
    : settings_(settings),
      report_(std::move(report)),
      patience_(tuning::kMinPatience +
                tuning::kPatiencePerVariable * static_cast<double>(variables)) {}

Index Monitor::updates_left() const {
  return settings_.max_updates.value_or(std::numeric_limits<Index>::max()) - updates_;
}

Index Monitor::affordable_updates(Index working_set_size) const {
  const double room = static_cast<double>(first_run(working_set_size)) +
                      std::max(allowed_work() - work_, 0.0) /
                          (tuning::kLateUpdateCost * scanned_per_update(working_set_size));
  return room < static_cast<double>(updates_left()) ? static_cast<Index>(room) + 1 : updates_left();
}

void Monitor::record_round(Index updates, Index working_set_size) {
  const auto size = static_cast<double>(working_set_size);
  updates_ += updates;
  const Index early = std::min(updates, first_run(working_set_size));
  work_ += scanned_per_update(working_set_size) *
           (tuning::kEarlyUpdateCost * static_cast<double>(early) +
            tuning::kLateUpdateCost * static_cast<double>(updates - early));
  effort_ += tuning::kEffortPerRound + 2 * size * size +
             static_cast<double>(updates) * (size + tuning::kPairUpdateOverhead);
}

bool Monitor::record_gap(double gap) {
  const bool has_halved = gap < halved_gap_;
  if (has_halved) {
    halved_gap_ = gap / 2;
    effort_ = 0;
  }
  first_gap_ = std::max(first_gap_, gap);
  least_gap_ = std::min(least_gap_, gap);
  if (report_ && least_gap_ > settings_.tol) {
    report_(std::log(first_gap_ / least_gap_) / std::log(first_gap_ / settings_.tol), gap);
  }
  return has_halved;
}

double Monitor::allowed_work() const {
  const double fall = least_gap_ < first_gap_ ? first_gap_ / least_gap_ : 1;
  return settings_.max_work * (1 + std::min(std::log10(fall), tuning::kTrialExtension));
}

void Monitor::record_restore() {
  record_round(0, 0);
  if (++restores_ <= tuning::kRestoresThatRenewPatience) {
    halved_gap_ = kInfinity;
  }
}

bool Monitor::is_out_of_time() const {
  return settings_.deadline && std::chrono::steady_clock::now() >= *settings_.deadline;
}

std::optional<Stop> Monitor::limit_reached() const {
  if (updates_left() <= 0) {
    return Stop::kMaxIter;
  }
  if (is_out_of_time()) {
    return Stop::kMaxTime;
  }
  const bool has_limit = settings_.max_updates || settings_.deadline;
  if (work_ > allowed_work() || (!has_limit && effort_ > patience_)) {
    return Stop::kStalled;
  }
  return std::nullopt;
}

}  // namespace gramian
