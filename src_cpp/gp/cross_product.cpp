#include "gp/cross_product.hpp"

#include "gp/gram_factor.hpp"
#include "linalg/multipliers.hpp"

namespace gramian {
namespace {

// The transpose of some rows of a Gram, in square tiles.
class TransposedRows {
 public:
  TransposedRows(const Gram& gram, Range rows, ThreadPool& pool)
      : depth_(ceil_div(rows.size(), kBand)), tiles_(ceil_div(gram.columns(), kBand) * depth_) {
    const BandSource source = columns_as_bands(gram, {}, pool);
    const double operations = gram.operations(static_cast<double>(rows.size() * gram.columns()));
    pool.for_each(std::ssize(tiles_), operations, [&](Index i) {
      const Range columns = Range{0, gram.columns()}.piece(i / depth_ * kBand, kBand);
      tiles_[i] = std::make_unique<Band>(columns.size(),
                                         rows.piece(rows.begin + i % depth_ * kBand, kBand));
      source(*tiles_[i], {0, columns.size()}, columns.begin);
    });
  }

  Index depth() const { return depth_; }
  const Band& tile(Index band, Index k) const { return *tiles_[band * depth_ + k]; }

 private:
  Index depth_;
  std::vector<std::unique_ptr<Band>> tiles_;
};

// Adds to the tile (i, j) of the product, which has rows of this length.
void add_tile(const TransposedRows& left, Index i, const TransposedRows& right, Index j,
              std::span<double> out, Index length) {
  const Range rows{0, left.tile(i, 0).rows()};
  Band negated(right.tile(j, 0).rows(), rows);
  Multipliers multipliers;
  for (Index k = 0; k < left.depth(); ++k) {
    const Band& operand = right.tile(j, k);
    const Range depth = operand.columns();
    multipliers.take(left.tile(i, k), depth);
    for (Index s = 0; s < operand.strips().end; ++s) {
      multipliers.subtract_product(rows, {0, depth.size()}, operand.strip(s, depth.begin),
                                   negated.strip(s, 0), operand.strip_if_any(s + 1, depth.begin));
    }
  }
  for (Index r = 0; r < rows.end; ++r) {
    for (Index c = 0; c < negated.rows(); ++c) {
      out[(i * kBand + r) * length + j * kBand + c] -= negated.at(c, r);
    }
  }
}

}  // namespace

void cross_product(const Gram& left, const Gram& right, std::span<double> out, ThreadPool& pool) {
  constexpr Index kRowsAtOnce = 8 * kBand;
  const bool is_symmetric = &left == &right;
  const Index width = right.columns();
  std::vector<std::pair<Index, Index>> tiles;
  for (Index i = 0; i * kBand < left.columns(); ++i) {
    for (Index j = is_symmetric ? i : 0; j * kBand < width; ++j) {
      tiles.emplace_back(i, j);
    }
  }
  std::ranges::fill(out, 0.0);
  for (Index top = 0; top < left.rows(); top += kRowsAtOnce) {
    const Range rows = Range{0, left.rows()}.piece(top, kRowsAtOnce);
    const TransposedRows a(left, rows, pool);
    const TransposedRows b(right, is_symmetric ? Range() : rows, pool);
    const double operations = static_cast<double>(out.size()) * static_cast<double>(rows.size());
    pool.for_each(std::ssize(tiles), operations, [&](Index task) {
      pool.checkpoint();
      add_tile(a, tiles[task].first, is_symmetric ? a : b, tiles[task].second, out, width);
    });
  }
  for (Index i = 0; is_symmetric && i < width; ++i) {
    for (Index j = 0; j < i; ++j) {
      out[i * width + j] = out[j * width + i];
    }
  }
  require_finite(out);
}

}  // namespace gramian
