// The decision values of a one-against-one classifier, in libsvm's layout.
//
// The rows of the Gram matrix are the support vectors, sorted by class. For classes a < b, the
// coefficients of a's vectors are in row b - 1 of `dual_coef`, and those of b's vectors in row a.
// Pairs are numbered (0, 1), (0, 2), ..., (1, 2), ..., and a positive value is a vote for a.
#pragma once

#include <span>
#include <vector>

#include "gram/gram.hpp"

namespace gramian {

struct ClassPair {
  Index number;
  Index first;
  Index second;
};

struct PairModel {
  std::vector<Range> classes;         // each one's rows; together they cover the matrix
  std::span<const double> dual_coef;  // (classes - 1) × rows
  std::span<const double> intercept;  // one per pair
};

// `out` is columns × pairs.
void pair_decisions(const Gram& gram, const PairModel& model, std::span<double> out,
                    ThreadPool& pool);

// Each class's votes and its summed decision values, both columns × classes. Memory doesn't grow
// with the number of pairs. A value of exactly 0 is a vote for the pair's first class if
// `first_wins_draws`, and otherwise for its second.
void pair_votes(const Gram& gram, const PairModel& model, bool first_wins_draws,
                std::span<double> votes, std::span<double> confidences, ThreadPool& pool);

}  // namespace gramian
