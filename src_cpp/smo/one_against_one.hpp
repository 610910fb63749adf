// A classifier for every pair of classes. With y = +1 for the pair's first class and -1 for its
// second, β = yα and 0 ≤ α ≤ upper, a pair's programme is
//
//     C-SVC   p = -y, and Σβ = 0. The decision function is Σ β_i k(x_i, ·) minus the multiplier.
//     ν-SVC   p = 0, and each class is a group whose α sum to ½ ν Σ upper. The two multipliers are
//             the values of Σ β_i k(x_i, ·) on the two margins.
//
// Coefficients are in libsvm's layout, (classes - 1) × points: for classes a < b, those of a's
// points are in row b - 1, and those of b's points in row a.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/progress.hpp"
#include "smo/precedent.hpp"
#include "smo/solver.hpp"

namespace gramian {

// A hard margin is given up below this share of the spread of the pair's points.
inline constexpr double kMinRelativeMargin = 1e-6;

// A precedent for each pair, and the set that all later solves share. The Gram must outlive them.
struct PairPrecedents {
  std::shared_ptr<const TrainingSet> set;
  Index classes = 0;
  std::vector<Index> labels;  // one per point, and -1 for a point that they don't cover
  std::vector<Precedent> pairs;

  // Each point's Σ β_i k(x_i, ·) in its own pairs, laid out as coefficients. `out` must be zeros.
  void write_kernel_sums(std::span<double> out) const;
};

// Those of a solution, in parts by fold and class, or with no coefficients, those of none yet.
// They cover the points whose fold is not negative.
PairPrecedents precedents_by_fold(const Gram& gram, Index classes, Indices labels, Indices folds,
                                  std::span<const double> coefficients, const Settings& settings,
                                  ThreadPool& pool);

struct Classification {
  Index classes = 0;
  Indices labels;                 // one per point, each below `classes`
  std::span<const double> upper;  // one per point: 0 leaves it out, and infinity is the hard margin
  std::span<const double> start;  // coefficients, or empty
  std::optional<double> nu;
  const PairPrecedents* precedents = nullptr;  // on the same Gram, covering all that take part
};

struct PairSolutions {
  std::vector<Summary> summaries;  // for the pairs (0, 1), (0, 2), ..., (1, 2), ...
  Counters counters;
  std::optional<PairPrecedents> precedents;  // of these solutions, if the task had some
};

// `coefficients` must be zeros. A class without points loses to any that has some.
PairSolutions solve_pairs(const Gram& gram, const Classification& task, const Settings& settings,
                          std::span<double> coefficients, ThreadPool& pool, Progress& progress);

}  // namespace gramian
