// All that the C++ tests need of a framework. A test is a function, and main.cpp lists them.
#pragma once

#include <stdexcept>
#include <string>

namespace gramian::test {

inline void check(bool condition, const std::string& expectation) {
  if (!condition) {
    throw std::logic_error("expected that " + expectation);
  }
}

void dense_tiles_match_the_reference_at_every_edge();
void sparse_tiles_match_the_reference_at_every_edge();
void weighted_rows_match_the_reference_at_every_edge();
void exp2_is_accurate_and_never_denormal();
void cholesky_finds_a_planted_factor();
void band_offsets_have_64_bits();
void pool_runs_each_task_once();
void pool_lists_the_indices_that_pass_in_order();
void pool_forwards_an_exception_and_stays_usable();
void pool_is_cancelled_by_its_poll();
void pool_prefers_its_poll_to_a_worker_that_failed_first();
void cache_keeps_to_its_cap_and_evicts_the_oldest();
void cache_narrows_its_rows();
void cutoff_lists_exactly_the_panels_that_a_row_comes_near();
void tanimoto_keeps_to_its_float32_bound();
void tableau_matches_plain_sweeps();
void every_layout_keeps_to_its_float32_bound();
void every_packing_gives_exact_distances();
void solver_finds_known_minima();
void solver_is_certified_on_a_narrow_kernel();
void solver_is_certified_after_momentum_steps();
void pool_survives_a_failed_allocation();
void solver_survives_a_failed_allocation();
void cholesky_survives_a_failed_allocation();
void neighbour_index_survives_a_failed_allocation();

}  // namespace gramian::test
