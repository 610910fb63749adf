// Keeps Kβ current on the active set as weights move, with the Gram matrix in precision T.
//
// Each update adds what skipped tiles may have taken from it to the iterate's bound.
#pragma once

#include <optional>
#include <vector>

#include "cache/resident_columns.hpp"
#include "smo/active_set.hpp"
#include "smo/context.hpp"

namespace gramian {

template <class T>
class KernelSumUpdates {
 public:
  KernelSumUpdates(Context& context, ActiveSet& active) : context_(context), active_(active) {}

  // Returns the multiply-adds that it took.
  double add(const std::vector<Move>& moves);

  // The same, given the working set's block and the place in it of each move. A set that holds all
  // the active variables, in order, needs no other entries.
  double add(const std::vector<Move>& moves, Indices places, std::span<T* const> block);

  // Follows the active set's `shrink_to`.
  void narrow(Indices positions);

  // As ResidentColumns::cost_per_entry.
  double cost_per_entry() const;

 private:
  Context& context_;
  ActiveSet& active_;
  std::optional<ResidentColumns<T>> columns_;  // packed when first needed, after any first shrink
};

}  // namespace gramian
