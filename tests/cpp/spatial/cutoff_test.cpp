#include "spatial/cutoff.hpp"

#include <cmath>

#include "../check.hpp"
#include "gram/kernel_gram.hpp"

namespace gramian::test {

// Points along a line, with an indicator of each stretch of it, and the kernel exp(-‖x - y‖² / 2).
void cutoff_lists_exactly_the_panels_that_a_row_comes_near() {
  constexpr Index kCount = 3000;
  constexpr double kSpacing = 0.0371;
  constexpr double kNegligible = 1e-6;
  std::vector<double> values;
  for (Index i = 0; i < kCount; ++i) {
    values.insert(values.end(), {kSpacing * static_cast<double>(i), i < 1024 ? 0.0 : 4.0});
  }
  ThreadPool pool(2);
  const Points points(MatrixView{values.data(), kCount, 2, 2, 1});
  const auto spatial_index =
      KernelGram(points, {}, choose_encoding(points, {}, {1}, pool), pool).spatial_index(pool);
  const std::vector<Index> rows = indices_of({0, kCount});
  const Cutoff cutoff(*spatial_index, rows, kNegligible, pool);

  for (const Range columns : {Range{0, 1024}, Range{512, 1400}, Range{1024, 1025}}) {
    std::vector<std::uint32_t> listed(kCount);
    for (const NearRow& row : PanelBoxes(*spatial_index, slice(rows, columns)).near(cutoff)) {
      listed[row.place] = row.panels;
    }
    for (Index i = 0; i < kCount; ++i) {
      std::uint32_t needed = 0;
      std::uint32_t allowed = 0;
      for (Index j = columns.begin; j < columns.end; ++j) {
        const double distance =
            std::hypot(values[2 * i] - values[2 * j], values[2 * i + 1] - values[2 * j + 1]);
        const double entry = std::exp(-distance * distance / 2);
        const std::uint32_t bit = 1U << static_cast<unsigned>((j - columns.begin) / kPanel);
        needed |= entry > kNegligible ? bit : 0;
        allowed |= entry > kNegligible / 2 ? bit : 0;
      }
      check((needed & ~listed[i]) == 0, "no entry that counts is left out");
      check((listed[i] & ~allowed) == 0, "no panel beyond the radius is listed");
    }
  }
}

}  // namespace gramian::test
