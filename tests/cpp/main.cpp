// Runs the C++ tests. Its argument names the instruction set that they were built for.
#include <algorithm>
#include <array>
#include <iostream>
#include <string_view>

#include "check.hpp"
#include "runtime/instruction_sets.hpp"

namespace {

constexpr int kSkipped = 77;

namespace test = gramian::test;
constexpr std::array kTests{
    &test::dense_tiles_match_the_reference_at_every_edge,
    &test::sparse_tiles_match_the_reference_at_every_edge,
    &test::weighted_rows_match_the_reference_at_every_edge,
    &test::exp2_is_accurate_and_never_denormal,
    &test::cholesky_finds_a_planted_factor,
    &test::band_offsets_have_64_bits,
    &test::pool_runs_each_task_once,
    &test::pool_lists_the_indices_that_pass_in_order,
    &test::pool_forwards_an_exception_and_stays_usable,
    &test::pool_is_cancelled_by_its_poll,
    &test::pool_prefers_its_poll_to_a_worker_that_failed_first,
    &test::cache_keeps_to_its_cap_and_evicts_the_oldest,
    &test::cache_narrows_its_rows,
    &test::cutoff_lists_exactly_the_panels_that_a_row_comes_near,
    &test::tanimoto_keeps_to_its_float32_bound,
    &test::tableau_matches_plain_sweeps,
    &test::every_layout_keeps_to_its_float32_bound,
    &test::every_packing_gives_exact_distances,
    &test::solver_finds_known_minima,
    &test::solver_is_certified_on_a_narrow_kernel,
    &test::solver_is_certified_after_momentum_steps,
    &test::pool_survives_a_failed_allocation,
    &test::solver_survives_a_failed_allocation,
    &test::cholesky_survives_a_failed_allocation,
    &test::neighbour_index_survives_a_failed_allocation,
};

}  // namespace

// NOLINTNEXTLINE(misc-const-correctness): the standard fixes the signature
int main(int argc, char** argv) {
  const auto supported = gramian::supported_instruction_sets();
  if (argc > 1 && std::ranges::find(supported, std::string_view(argv[1])) == supported.end()) {
    std::cout << "This processor lacks " << argv[1] << ".\n";
    return kSkipped;
  }
  std::size_t failed = 0;
  for (const auto run : kTests) {
    try {
      run();
    } catch (const std::exception& error) {
      std::cout << "FAILED: " << error.what() << '\n';
      ++failed;
    }
  }
  std::cout << kTests.size() - failed << " passed, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}
