#include "gram/symmetric.hpp"

#include "gram/column_group.hpp"
#include "linalg/simd.hpp"

namespace gramian {
namespace {

// out[c][r] = out[r][c] for these columns, which start at a whole panel, and for the packets of
// rows before them that hold any of `rows`.
template <class T>
void mirror(std::span<T* const> out, Indices rows, Range columns) {
  constexpr Index kSide = kLanes<T>;
  std::vector<Index> tops;
  for (const Index r : rows) {
    if (r < columns.begin && (tops.empty() || r >= tops.back() + kSide)) {
      tops.push_back(r / kSide * kSide);
    }
  }
  const Index whole = columns.begin + columns.size() / kSide * kSide;
  for (Index c = columns.begin; c < whole; c += kSide) {
    for (const Index r : tops) {
      Eigen::internal::PacketBlock<Packet<T>, kSide> square;
      GRAMIAN_UNROLL
      for (Index i = 0; i < kSide; ++i) {
        square.packet[i] = load(out[r + i] + c);
      }
      Eigen::internal::ptranspose(square);
      GRAMIAN_UNROLL
      for (Index i = 0; i < kSide; ++i) {
        store(out[c + i] + r, square.packet[i]);
      }
    }
  }
  for (Index c = whole; c < columns.end; ++c) {
    for (Index r = 0; r < columns.begin; ++r) {
      out[c][r] = out[r][c];
    }
  }
}

// sums[r] += rows[r] · weights, of which there are a whole number of panels.
void add_row_products(std::span<double* const> rows, std::span<const double> weights,
                      std::span<double> sums) {
  constexpr Index kSide = kLanes<double>;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    Packet<double> even = broadcast(0.0);
    Packet<double> odd = even;
    for (std::size_t c = 0; c < weights.size(); c += 2 * kSide) {
      even = pmadd(load(rows[r] + c), load(&weights[c]), even);
      odd = pmadd(load(rows[r] + c + kSide), load(&weights[c + kSide]), odd);
    }
    sums[r] += predux(padd(even, odd));
  }
}

}  // namespace

template <class T>
void fill_square(const Gram& gram, Indices points, const SpatialIndex* spatial_index,
                 double negligible, std::span<T* const> out, ThreadPool& pool) {
  const Range all{0, std::ssize(points)};
  const Index width = gram.costs().block_width;
  const Index blocks = ceil_div(all.end, width);
  const double operations = gram.operations(static_cast<double>(all.end * all.end) / 2);
  std::optional<Cutoff> cutoff;
  if (spatial_index != nullptr) {
    cutoff.emplace(*spatial_index, points, negligible, pool);
    pool.for_each_piece(all.end, kPanel, operations, [&](Range rows) {
      for (T* row : slice(out, rows)) {
        std::fill_n(row, all.end, T{0});
      }
    });
  }
  pool.for_each(blocks, operations, [&](Index task) {
    const Range columns = all.piece((blocks - 1 - task) * width, width);  // the longest first
    const std::vector<Index> near =
        cutoff ? cutoff->places_near(spatial_index->box_around(slice(points, columns)), columns.end)
               : indices_of({0, columns.end});
    ColumnGroup<T>(gram, slice(points, columns))
        .fill(gather(points, near), gather(out, near), columns.begin, pool);
    mirror(out, near, columns);
  });
}

template void fill_square(const Gram&, Indices, const SpatialIndex*, double,
                          std::span<float* const>, ThreadPool&);
template void fill_square(const Gram&, Indices, const SpatialIndex*, double,
                          std::span<double* const>, ThreadPool&);

std::vector<double> own_values(const Gram& gram, const Expansion<double>& function,
                               ThreadPool& pool) {
  constexpr Index kMostTasks = 32;
  constexpr Index kHeight = 4 * kRowChunk;
  const Range all{0, function.size()};
  const Index width = gram.costs().block_width;
  const Index length = group_width(gram, all.end);
  // Each task takes every so many groups of columns, and keeps sums of its own.
  std::vector<std::vector<double>> shares(std::min(kMostTasks, ceil_div(all.end, length)));
  const double operations = gram.operations(static_cast<double>(all.end * all.end) / 2);
  pool.for_each(std::ssize(shares), operations, [&](Index task) {
    std::vector<double>& sums = shares[task] = std::vector<double>(all.end);
    const Tile<double> tile(kHeight, width);
    for (Index left = task * length; left < all.end; left += std::ssize(shares) * length) {
      const Range own = all.piece(left, length);
      const ColumnGroup<double> group(gram, slice(function.rows, own));
      Expansion<double> square;
      for (Index i = own.begin; i < own.end; ++i) {
        square.add(function.rows[i], function.weights[i]);
      }
      group.accumulate(square, slice(sums, own), pool);
      for (Index top = own.end; top < all.end; top += kHeight) {
        const Range rows = all.piece(top, kHeight);
        const auto values = tile.rows().first(rows.size());
        for (Index b = 0; b < group.blocks(); ++b) {
          pool.checkpoint();
          const Range columns = own.piece(left + b * width, width);
          group.block(b).fill(slice(function.rows, rows), values, 0);
          add_weighted_rows<double>(values, slice(function.weights, rows), 0, slice(sums, columns));
          add_row_products(values, slice(function.weights, columns), slice(sums, rows));
        }
      }
    }
  });
  std::vector<double> total(all.end);
  for (const std::vector<double>& share : shares) {
    std::ranges::transform(total, share, total.begin(), std::plus());
  }
  return total;
}

}  // namespace gramian
