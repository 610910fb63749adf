// Follows a solve: reports its progress, and says when it must stop short.
//
// Left without limits, SMO can crawl for years on a badly scaled problem. So the solve is then
// given a budget of effort, counted in operations and not in time, which is renewed whenever the
// gap has halved.
#pragma once

#include <functional>
#include <optional>

#include "qp/settings.hpp"
#include "qp/summary.hpp"

namespace gramian {

// Takes the share of the way to `tol` that is done, on a logarithmic scale, and the gap.
using ProgressReport = std::function<void(double share_done, double gap)>;

class Monitor {
 public:
  Monitor(const Settings& settings, Index variables, ProgressReport report);

  Index updates() const { return updates_; }
  Index updates_left() const;

  // Those of them that `max_work` leaves room for, in a working set of this size.
  Index affordable_updates(Index working_set_size) const;

  void record_round(Index updates, Index working_set_size);

  // Returns whether the gap has halved.
  bool record_gap(double gap);

  // Multiply-adds, other than those of pair updates.
  void record_work(double work) { work_ += work; }

  // Restored points reopen the gap, and closing it again is progress. A few times, at least.
  void record_restore();

  bool is_out_of_time() const;
  std::optional<Stop> limit_reached() const;

 private:
  double allowed_work() const;

  const Settings& settings_;
  ProgressReport report_;
  double patience_;
  double effort_ = 0;
  double work_ = 0;
  Index updates_ = 0;
  Index restores_ = 0;
  double first_gap_ = 0;
  double halved_gap_ = kInfinity;
  double least_gap_ = kInfinity;
};

}  // namespace gramian
