#include "gram/evaluate.hpp"

#include "gram/column_group.hpp"
#include "linalg/micro_kernel.hpp"
#include "runtime/table.hpp"

namespace gramian {
namespace {

void for_each_group(const Gram& gram, Index rows, Index columns, ThreadPool& pool,
                    const std::function<void(Range)>& task) {
  const double operations = gram.operations(static_cast<double>(rows * columns));
  pool.for_each_piece(columns, group_width(gram, columns), operations, task);
}

// The weighted sums of rows for many functions at once, as a matrix product on the micro-kernel.
class ManySums {
 public:
  ManySums(Table weights, Index width)
      : weights_(weights), width_(width), sums_(round_up(width, kWidth) * weights.rows) {}

  void add(Range rows, std::span<double* const> tile) {
    std::vector<const double*> functions(weights_.rows);
    for (Index f = 0; f < weights_.rows; ++f) {
      functions[f] = weights_[f] + rows.begin;
    }
    Buffer<double> strip(rows.size() * kWidth);
    for (Index left = 0; left < width_; left += kWidth) {
      for (Index r = 0; r < rows.size(); ++r) {
        store(&strip[r * kWidth], load(tile[r] + left));
        store(&strip[r * kWidth + kLanes<double>], load(tile[r] + left + kLanes<double>));
      }
      double* sums = &sums_[left * weights_.rows];
      dense_tiles<double>(
          functions, strip.data(), rows.size(), MultiplyAdd(),
          [sums](Index f, Index c) { return load(sums + f * kWidth + c); },
          [sums](Index f, Index c, Packet<double> sum) { store(sums + f * kWidth + c, sum); });
    }
  }

  double at(Index function, Index column) const {
    return sums_[(column / kWidth * weights_.rows + function) * kWidth + column % kWidth];
  }

 private:
  static constexpr Index kWidth = kNR<double>;

  Table weights_;
  Index width_;
  std::vector<double> sums_;  // strip by strip
};

}  // namespace

void for_each_tile(const Gram& gram, Range rows, Range columns, ThreadPool& pool,
                   const TileUser& use) {
  const ColumnGroup<double> group(gram, indices_of(columns));
  const Index height = std::min(gram.costs().block_width, rows.size());
  const Tile<double> tile(height, columns.size());
  for (Index top = rows.begin; top < rows.end; top += height) {
    const Range piece = rows.piece(top, height);
    const auto values = tile.rows().first(piece.size());
    group.fill(indices_of(piece), values, 0, pool);
    use(piece, values);
  }
}

template <class T>
Index add_values(const Gram& gram, const Expansion<T>& function, Indices columns, Skipping skipping,
                 std::span<double> sums, ThreadPool& pool) {
  if (const auto primal = gram.primal()) {
    primal->add_values(function, columns, sums, pool);
    return function.size() + std::ssize(columns);
  }
  if (function.size() == 0 || columns.empty()) {
    return 0;
  }
  const std::optional<Cutoff> cutoff = skipping.cutoff_of(function, pool);
  std::atomic<Index> entries = 0;
  for_each_group(gram, function.size(), std::ssize(columns), pool, [&](Range piece) {
    const Indices own = slice(columns, piece);
    if (!cutoff) {
      entries += ColumnGroup<T>(gram, own).accumulate(function, slice(sums, piece), pool);
    } else if (const auto near = PanelBoxes(*skipping.spatial_index, own).near(*cutoff);
               !near.empty()) {
      entries += ColumnGroup<T>(gram, own).accumulate(function, near, slice(sums, piece), pool);
    }
  });
  return entries;
}

template Index add_values(const Gram&, const Expansion<float>&, Indices, Skipping,
                          std::span<double>, ThreadPool&);
template Index add_values(const Gram&, const Expansion<double>&, Indices, Skipping,
                          std::span<double>, ThreadPool&);

void fill_matrix(const Gram& gram, std::span<double> out, ThreadPool& pool) {
  for_each_group(gram, gram.rows(), gram.columns(), pool, [&](Range columns) {
    for_each_tile(
        gram, {0, gram.rows()}, columns, pool, [&](Range rows, std::span<double* const> tile) {
          for (Index r = 0; r < rows.size(); ++r) {
            const std::span<const double> row(tile[r], columns.size());
            require_finite(row);
            std::ranges::copy(row, &out[(rows.begin + r) * gram.columns() + columns.begin]);
          }
        });
  });
}

std::vector<double> diagonal_of(const Gram& gram, ThreadPool& pool) {
  const Index side = gram.costs().block_width / 4;  // all but the square's diagonal is waste
  const std::optional<double> constant = gram.constant_diagonal();
  std::vector<double> diagonal(gram.rows(), constant.value_or(0));
  for_each_group(gram, side, constant ? 0 : gram.rows(), pool, [&](Range group) {
    const Tile<double> tile(side, side);
    for (Index first = group.begin; first < group.end; first += side) {
      const std::vector<Index> points = indices_of(group.piece(first, side));
      gram.pack<double>(points)->fill(points, tile.rows().first(points.size()), 0);
      for (Index i = 0; i < std::ssize(points); ++i) {
        diagonal[first + i] = tile[i][i];
      }
    }
  });
  require_finite(diagonal);
  return diagonal;
}

void combine_rows(const Gram& gram, std::span<const double> weights, Index m, std::span<double> out,
                  ThreadPool& pool) {
  std::ranges::fill(out, 0.0);
  if (m == 1) {
    const Expansion<double> function{indices_of({0, gram.rows()}),
                                     {weights.begin(), weights.end()}};
    add_values(gram, function, indices_of({0, gram.columns()}), {}, out, pool);
  } else if (m > 1) {
    for_each_group(gram, gram.rows() * (1 + m / 16), gram.columns(), pool, [&](Range columns) {
      ManySums sums({weights.data(), m, gram.rows()}, columns.size());
      for_each_tile(gram, {0, gram.rows()}, columns, pool,
                    [&](Range rows, std::span<double* const> tile) { sums.add(rows, tile); });
      for (Index i = 0; i < m * columns.size(); ++i) {
        out[columns.begin * m + i] = sums.at(i % m, i / m);
      }
    });
  }
  require_finite(out);
}

}  // namespace gramian
