// What one solution tells the solves of similar programmes on the same rows: another C, or a fold.
//
// It keeps the solution as parts with no row in common, each with its values at all the rows. A
// later start is mostly a sum of multiples of the parts: the next C scales the weights that are at
// their bounds, and a fold drops its own parts and rescales each class. The same sum of their
// values then seeds the solve. A poor match costs time, and never correctness.
//
// Rows that a solve leaves out get their values too, which are held-out predictions. Those are in
// float64, unless float32 was found to be within `tol` times the spread of the values.
#pragma once

#include <memory>
#include <vector>

#include "smo/solver.hpp"

namespace gramian {

// Its arguments and results have one entry for each of its rows. The set must outlive it.
class Precedent {
 public:
  Precedent() = default;

  // Knows nothing yet.
  Precedent(const TrainingSet& set, std::vector<Index> rows);

  const std::vector<Index>& rows() const { return layout_->rows; }
  std::vector<double> kernel_sums() const;

  // That of a solution that is cut into these numbered parts, for about the price of one pass.
  Precedent in_parts(std::span<const double> solution, Indices part_numbers,
                     const Settings& settings, ThreadPool& pool) const;

  Seed seed_for(std::span<const double> start, double tol) const;

  // That of the `coefficients` that a solve found from the seed. Its work goes to the counters.
  Precedent after(KnownSums seed, Solution& solution, std::span<const double> coefficients,
                  Indices left_out, ThreadPool& pool) const;

 private:
  struct Layout {
    const TrainingSet& set;
    std::vector<Index> rows;
    std::vector<Index> points;  // the rows' originals, once each, in the set's order
    std::vector<Index> places;  // of each row among the points
  };

  struct Part {
    Expansion<double> coefficients;  // on positions among the rows
    std::vector<double> values;      // these three as in KnownSums
    std::vector<double> errors;
    double rounding;
  };

  Precedent without_parts() const;
  std::vector<double> weights_of(const Expansion<double>& coefficients) const;
  std::vector<double> total_values() const;

  std::shared_ptr<const Layout> layout_;
  std::vector<Part> parts_;
  std::shared_ptr<const Basis> basis_;
  bool is_guide_ = false;
};

}  // namespace gramian
