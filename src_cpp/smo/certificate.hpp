// The float64 check of a descent, after which the gap, the objective and the multipliers are true.
//
// The reference recomputes Kβ at every point. The fast way recomputes it at the support
// vectors, and wherever the descent's error could hide an end of the gap. At point j that error is
// taken to be at most
//
//     6 e_j ‖t‖₂ + 2 u m_j ‖Δ‖₁ + (the bound on skipped tiles),
//
// where e_j and m_j bound the float32 error and the size of an entry in column j, t is the length
// of each weight's path (a step counts again when a momentum step repeats it), Δ is its net change,
// and u is the unit roundoff. The first term is Hoeffding's bound on independent roundings, and the
// second covers the bias of the exponential. The recomputed points test the bound: if any was off
// by over half of it, all are recomputed. After a float64 descent, all are recomputed.
//
// A point that the last certificate recomputed needs only the change in the weights since then.
#pragma once

#include <vector>

#include "smo/context.hpp"
#include "smo/descent.hpp"
#include "smo/known_sums.hpp"

namespace gramian {

// The first two terms of that bound, given ‖t‖₂ and ‖Δ‖₁.
inline double float32_error(ColumnBounds bounds, double path_norm, double net_change) {
  return 6 * bounds.float32_error * path_norm +
         std::numeric_limits<float>::epsilon() * bounds.magnitude * net_change;
}

// Brings Kβ at these points up to date, in the descent's precision.
template <class T>
void restore(Context& context, const std::vector<StalePoints>& stale);

struct Verdict {
  PerGroup<Extremes> extremes;
  double gap_error = 0;      // how far the true gap may be from theirs
  double descent_error = 0;  // the largest that was seen in Kβ
};

class Certificate {
 public:
  explicit Certificate(Context& context);

  // Takes these sums, at the iterate's points, as if a last certificate had left them.
  void inherit(const KnownSums& known);

  // Those that the last certificate has left.
  KnownSums known_sums(const Verdict& verdict) const;

  // Follows a descent in precision T, and leaves the iterate's Kβ current.
  template <class T>
  Verdict certify(DescentResult descent);

  bool has_been_issued() const { return issued_ > 0; }

  // About how far a float32 descent has by now taken Kβ from the truth.
  double typical_error() const;

 private:
  double path_norm() const;
  void add_float32_errors();
  std::vector<Index> uncertain_points(const PerGroup<Extremes>& extremes) const;
  PerGroup<Extremes> certain_extremes() const;
  void recompute(Indices points);

  Context& context_;
  Iterate& iterate_;
  Index issued_ = 0;
  double inherited_rounding_ = 0;

  // One of each per point.
  std::vector<double> errors_;  // bounds on those of Kβ
  std::vector<bool> is_stale_;
  std::vector<bool> is_exact_;
  std::vector<bool> was_exact_;
  std::vector<double> exact_kernel_sums_;
  std::vector<double> exact_weights_;

  double descent_error_ = 0;
  bool may_use_symmetry_ = false;
  bool bound_failed_ = false;
};

}  // namespace gramian
