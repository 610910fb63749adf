#include "gp/gram_factor.hpp"

#include "gram/evaluate.hpp"
#include "gram/supplied_gram.hpp"
#include "linalg/band.hpp"
#include "linalg/triangular.hpp"

namespace gramian {

BandSource columns_as_bands(const Gram& gram, std::span<const double> diagonal, ThreadPool& pool) {
  return [&gram, diagonal, &pool](Band& band, Range rows, Index first) {
    const auto copy = [&](Range entries, std::span<double* const> tile) {
      for (Index j = 0; j < entries.size(); ++j) {
        require_finite(std::span(tile[j], rows.size()));
      }
      for (Index i = 0; i < rows.size(); ++i) {
        double* row = &band.at(rows.begin + i, entries.begin);
        for (Index j = 0; j < entries.size(); ++j) {
          row[j * kStrip] = tile[j][i];
        }
      }
    };
    for_each_tile(gram, band.columns(), {first + rows.begin, first + rows.end}, pool, copy);
    for (Index i = rows.begin; i < rows.end && !diagonal.empty(); ++i) {
      band.at(i, first + i) += diagonal[first + i];
    }
  };
}

GramPtr inverse_gram(const Cholesky& factor, ThreadPool& pool) {
  const auto source = [inverse = SymmetricInverse(factor, pool)](Indices rows, Indices columns,
                                                                 std::span<double* const> out,
                                                                 Index first) {
    for (std::size_t r = 0; r < rows.size(); ++r) {
      inverse.read(rows[r], columns, out[r] + first);
    }
  };
  return lookup_gram(source, factor.size(), factor.size());
}

}  // namespace gramian
