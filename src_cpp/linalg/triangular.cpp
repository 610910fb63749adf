#include "linalg/triangular.hpp"

#include "linalg/multipliers.hpp"

namespace gramian {
namespace {

// A band of vectors on their way through the factor. It starts at a tile's first column, and the
// vectors are taken to be 0 before that.
class Passage {
 public:
  // In a triangular band, row i's first i entries start as 0, and are not wanted in the result.
  enum class Shape : std::uint8_t { kFull, kTriangular };

  Passage(const Cholesky& factor, Band& vectors, Shape shape, ThreadPool& pool)
      : factor_(factor),
        vectors_(vectors),
        shape_(shape),
        pool_(pool),
        first_(vectors.columns().begin / kBand) {}

  void solve_lower() {
    for (Index j = first_; j < factor_.bands(); ++j) {
      for (Index k = first_; k < j; ++k) {
        multipliers_.take(factor_.band(j), factor_.range(k));
        subtract(k, vectors_, j, factor_.band(j), k + 1);
      }
      multipliers_.take(factor_.band(j), factor_.range(j));
      substitute(&Multipliers::solve_lower, j);
    }
  }

  // Gives the entries of L⁻ᵀx from the band's first column on.
  void solve_upper() {
    for (Index j = factor_.bands() - 1; j >= first_; --j) {
      for (Index k = j + 1; k < factor_.bands(); ++k) {
        multipliers_.take_transposed(factor_.band(k), factor_.range(j));
        subtract(k, vectors_, j, factor_.band(k + 1 < factor_.bands() ? k + 1 : j), j);
      }
      multipliers_.take_transposed(factor_.band(j), factor_.range(j));
      substitute(&Multipliers::solve_upper, j);
    }
  }

  Band negated_product() {
    Band product(vectors_.rows(), vectors_.columns());
    for (Index j = first_; j < factor_.bands(); ++j) {
      for (Index k = first_; k <= j; ++k) {
        multipliers_.take(factor_.band(j), factor_.range(k));
        subtract(k, product, j, factor_.band(j), k + 1);
      }
    }
    return product;
  }

 private:
  // Tile j of `out` loses the multipliers times tile k of the vectors. The next multipliers will be
  // the tile `next_tile` of `next_band`.
  void subtract(Index k, Band& out, Index j, const Band& next_band, Index next_tile) {
    pool_.checkpoint();
    const Range from = factor_.range(k);
    const Range to = factor_.range(j);
    for (Index s = 0; s < vectors_.strips().end; ++s) {
      const Index unused = shape_ == Shape::kTriangular ? s * kStrip : 0;
      multipliers_.subtract_product(
          {j == first_ ? unused : 0, to.size()}, {k == first_ ? unused : 0, from.size()},
          vectors_.strip(s, from.begin), out.strip(s, to.begin),
          vectors_.strip_if_any(s + 1, from.begin), next_band.strip_if_any(s, next_tile * kBand));
    }
  }

  void substitute(void (Multipliers::*solve)(Index, double*) const, Index j) {
    const Range tile = factor_.range(j);
    for (Index s = 0; s < vectors_.strips().end; ++s) {
      (multipliers_.*solve)(tile.size(), vectors_.strip(s, tile.begin));
    }
  }

  const Cholesky& factor_;
  Band& vectors_;
  Shape shape_;
  ThreadPool& pool_;
  Index first_;
  Multipliers multipliers_;
};

// Calls use(number, band) with the vectors L⁻¹e_i for the rows i of each of the factor's bands.
// Those lie in `memory`, unless it is empty.
void for_each_inverse_band(const Cholesky& factor, std::span<const std::shared_ptr<double>> memory,
                           ThreadPool& pool, const std::function<void(Index, Band&)>& use) {
  const auto n = static_cast<double>(factor.size());
  pool.for_each(factor.bands(), n * n * n / 3, [&](Index number) {
    const Range rows = factor.range(number);
    const Range columns{rows.begin, factor.size()};
    Band band =
        memory.empty() ? Band(rows.size(), columns) : Band(rows.size(), columns, memory[number]);
    for (Index i = 0; i < rows.size(); ++i) {
      band.at(i, rows.begin + i) = 1;
    }
    Passage(factor, band, Passage::Shape::kTriangular, pool).solve_lower();
    use(number, band);
  });
}

}  // namespace

void apply_factor(const Cholesky& factor, FactorAction action, Index count,
                  const BandSource& source, std::span<double> out, ThreadPool& pool) {
  const Index n = factor.size();
  if (count == 0) {
    return;
  }
  // Equal shares for the threads. A vector's result doesn't depend on the band that it is in.
  const Index tasks = round_up(ceil_div(count, kBand), pool.threads());
  const Index height = round_up(ceil_div(count, tasks), kStrip);
  const double operations = static_cast<double>(n) * static_cast<double>(out.size());
  pool.for_each_piece(count, height, operations, [&](Range rows) {
    Band band(rows.size(), {0, n});
    source(band, {0, rows.size()}, rows.begin);
    Passage passage(factor, band, Passage::Shape::kFull, pool);
    double sign = 1;
    if (action == FactorAction::kMultiplyLower) {
      band = passage.negated_product();
      sign = -1;
    } else {
      passage.solve_lower();
    }
    if (action == FactorAction::kSolve) {
      passage.solve_upper();
    }
    for (Index i = 0; i < rows.size(); ++i) {
      for (Index j = 0; j < n; ++j) {
        out[(rows.begin + i) * n + j] = sign * band.at(i, j);
      }
    }
  });
}

std::vector<double> inverse_diagonal(const Cholesky& factor, ThreadPool& pool) {
  std::vector<double> diagonal(factor.size());
  for_each_inverse_band(factor, {}, pool, [&](Index /*number*/, const Band& band) {
    const Range columns = band.columns();
    for (Index i = 0; i < band.rows(); ++i) {
      const double* row = &band.at(i, columns.begin);
      double sum = 0;
      for (Index j = 0; j < columns.size(); ++j) {
        sum += row[j * kStrip] * row[j * kStrip];
      }
      diagonal[columns.begin + i] = sum;
    }
  });
  return diagonal;
}

SymmetricInverse::SymmetricInverse(const Cholesky& factor, ThreadPool& pool)
    : bands_(factor.bands()) {
  std::vector<Index> sizes(factor.bands());
  for (Index number = 0; number < factor.bands(); ++number) {
    const Range rows = factor.range(number);
    sizes[number] = Band::size_of(rows.size(), {rows.begin, factor.size()});
  }
  for_each_inverse_band(factor, allocate_together(sizes), pool, [&](Index number, Band& band) {
    Passage(factor, band, Passage::Shape::kTriangular, pool).solve_upper();
    bands_[number] = std::make_shared<Band>(std::move(band));
  });
}

void SymmetricInverse::read(Index row, Indices columns, double* out) const {
  const Band& own = *bands_[row / kBand];
  const double* from_diagonal = &own.at(row % kBand, row);
  const Index count = std::ssize(columns);
  for (Index c = 0; c < count;) {
    const Index column = columns[c];
    if (column >= row) {
      out[c++] = from_diagonal[(column - row) * kStrip];
      continue;
    }
    // Left of the diagonal, the entries of consecutive columns lie together within a strip.
    const double* mirrored = &bands_[column / kBand]->at(column % kBand, row);
    const Index end = std::min(row, round_up(column + 1, kStrip));
    for (Index j = column; j < end && c < count && columns[c] == j; ++j) {
      out[c++] = mirrored[j - column];
    }
  }
}

}  // namespace gramian
