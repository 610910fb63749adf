// The float64 check of a search, after which the gap, the objective and the multipliers are true.
//
// The reference recomputes the field at every point. The fast way recomputes it at the support
// vectors, and wherever the search's error could hide an end of the gap. At point j that error is
// taken to be at most
//
//     6 e_j ‖t‖₂ + 2 u m_j ‖Δ‖₁ + (the bound on skipped tiles),
//
// where e_j and m_j bound the float32 error and the size of an entry in column j, t is how far each
// weight has travelled (a step counts again when a leap repeats it), Δ is its net change, and u is
// the unit roundoff. The first term is Hoeffding's bound on independent roundings, and the second
// covers the bias of the exponential. The recomputed points test the bound: if any was off by over
// half of it, all are recomputed. After a float64 search, all are recomputed.
//
// A point that the last certificate recomputed needs only the change in the weights since then.
#pragma once

#include <vector>

#include "smo/context.hpp"
#include "smo/search.hpp"

namespace gramian {

// Brings the field of these points up to date, in the search's precision.
template <class T>
void restore(Context& context, const std::vector<StalePoints>& stale);

struct Verdict {
  PerGroup<Extremes> extremes;
  double gap_error = 0;     // how far the true gap may be from theirs
  double search_error = 0;  // the largest that was seen in the field
};

class Certificate {
 public:
  explicit Certificate(Context& context);

  // Follows a search in precision T, and leaves the iterate's field current.
  template <class T>
  Verdict certify(SearchResult searched);

  bool has_been_issued() const { return issued_ > 0; }

  // About how far a float32 search has by now taken the field from the truth.
  double typical_error() const;

 private:
  double total_travel() const;
  void add_float32_errors();
  std::vector<Index> doubtful_points(const PerGroup<Extremes>& extremes) const;
  PerGroup<Extremes> certain_extremes() const;
  void recompute(Indices points);

  Context& context_;
  Iterate& iterate_;
  Index issued_ = 0;

  // One of each per point.
  std::vector<double> errors_;  // bounds on the field's
  std::vector<bool> is_stale_;
  std::vector<bool> is_exact_;
  std::vector<bool> was_exact_;
  std::vector<double> exact_field_;
  std::vector<double> exact_weights_;

  double search_error_ = 0;
  bool may_use_symmetry_ = false;
  bool bound_failed_ = false;
};

}  // namespace gramian
