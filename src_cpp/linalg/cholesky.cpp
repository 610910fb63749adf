#include "linalg/cholesky.hpp"

#include <cmath>

#include "linalg/multipliers.hpp"

namespace gramian {
namespace {

// Finishes the triangle where strip s meets the diagonal, whose earlier columns are subtracted.
void factor_corner(Band& band, Index s, Range tile) {
  const Index top = s * kStrip;
  const Index height = std::min(kStrip, band.rows() - top);
  const auto corner = [&](Index i, Index j) -> double& {
    return band.at(top + i, tile.begin + top + j);
  };
  for (Index i = 0; i < height; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double rest = corner(i, j);
      for (Index k = 0; k < j; ++k) {
        rest -= corner(i, k) * corner(j, k);
      }
      if (j == i && !(rest > 0)) {
        throw NotPositiveDefinite(tile.begin + top + i);
      }
      corner(i, j) = j == i ? std::sqrt(rest) : rest / corner(j, j);
    }
    for (Index j = i + 1; top + j < tile.size(); ++j) {
      corner(i, j) = 0;
    }
  }
}

// Fills and factorises the bands from the one that holds row `known` on. Earlier rows are finished.
class Factorisation {
 public:
  Factorisation(const Cholesky& factor, std::vector<Band*> open, Index known, ThreadPool& pool)
      : factor_(factor),
        open_(std::move(open)),
        known_(known),
        pool_(pool),
        finished_(open_.size()) {
    for (Index band = 0; band < known / kBand; ++band) {
      finished_[band] = band + 1;
    }
  }

  void run(Progress& progress) {
    std::vector<std::pair<Index, Index>> tiles;
    for (Index column = 0; column < factor_.bands(); ++column) {
      for (Index band = std::max(column, known_ / kBand); band < factor_.bands(); ++band) {
        tiles.emplace_back(band, column);
      }
    }
    const auto n = static_cast<double>(factor_.size());
    pool_.for_each(std::ssize(tiles), n * n * (n - static_cast<double>(known_)) / 3, [&](Index i) {
      const auto [band, column] = tiles[i];
      finish_tile(band, column);
      finished_[band] = column + 1;
      const double x = static_cast<double>(column) / static_cast<double>(factor_.bands());
      progress.share_done = x * x * (3 - 2 * x);
    });
  }

 private:
  void await(Index i, Index j) {
    while (finished_[i] <= j) {
      pool_.checkpoint();
      std::this_thread::yield();
    }
  }

  void finish_tile(Index number, Index column) {
    Band& band = *open_[number];
    const Range tile = factor_.range(column);
    const Range strips{std::max<Index>(known_ - number * kBand, 0) / kStrip, band.strips().end};
    Multipliers multipliers;
    for (Index earlier = 0; earlier < column; ++earlier) {
      await(number, earlier);
      await(column, earlier);
      multipliers.take(factor_.band(column), factor_.range(earlier));
      for (Index s = strips.begin; s < strips.end; ++s) {
        const Index width =
            number == column ? std::min((s + 1) * kStrip, tile.size()) : tile.size();
        multipliers.subtract_product({0, width}, {0, kBand}, band.strip(s, earlier * kBand),
                                     band.strip(s, tile.begin),
                                     band.strip_if_any(s + 1, earlier * kBand),
                                     factor_.band(column).strip_if_any(s, (earlier + 1) * kBand));
      }
    }
    if (number == column) {
      factor_diagonal_tile(band, strips, tile, multipliers);
      return;
    }
    await(column, column);
    multipliers.take(factor_.band(column), tile);
    for (Index s = strips.begin; s < strips.end; ++s) {
      multipliers.solve_lower(tile.size(), band.strip(s, tile.begin));
    }
  }

  // The same recurrence within the tile, a strip at a time.
  static void factor_diagonal_tile(Band& band, Range strips, Range tile, Multipliers& multipliers) {
    for (Index s = 0; s < strips.end; ++s) {
      const Range own = Range{0, tile.size()}.piece(s * kStrip, kStrip);
      if (s >= strips.begin) {
        double* strip = band.strip(s, tile.begin);
        multipliers.solve_lower(own.begin, strip);
        multipliers.take_strip(band, s, tile.piece(tile.begin, own.begin));
        multipliers.subtract_product(own, {0, own.begin}, strip, strip);
        factor_corner(band, s, tile);
      }
      multipliers.take_strip(band, s, tile.piece(tile.begin, own.end));
    }
  }

  const Cholesky& factor_;
  std::vector<Band*> open_;  // null for the bands that are shared
  Index known_;
  ThreadPool& pool_;
  std::vector<std::atomic<Index>> finished_;  // each band's count of finished tiles
};

}  // namespace

Cholesky::Cholesky(Index size, const BandSource& source, const Cholesky& leading, ThreadPool& pool,
                   Progress& progress)
    : size_(size), bands_(leading.bands_) {
  const Index known = leading.size_ / kStrip * kStrip;
  const Index shared = known / kBand;
  bands_.resize(ceil_div(size, kBand));
  std::vector<Band*> open(bands());
  // A longer factor replaces a partial last band, which so has memory of its own.
  std::vector<Index> sizes(size / kBand);
  for (Index number = shared; number < std::ssize(sizes); ++number) {
    sizes[number] = Band::size_of(range(number).size(), {0, range(number).end});
  }
  const auto memory = allocate_together(sizes);
  const double operations = 16 * static_cast<double>(size) * static_cast<double>(size - known);
  pool.for_each(bands() - shared, operations, [&](Index task) {
    const Index number = bands() - 1 - task;  // the longest first
    const Range rows = range(number);
    const auto band = rows.size() < kBand
                          ? std::make_shared<Band>(rows.size(), Range{0, rows.end})
                          : std::make_shared<Band>(kBand, Range{0, rows.end}, memory[number]);
    const Index copied = std::max<Index>(known - rows.begin, 0);
    for (Index s = 0; s < copied / kStrip; ++s) {
      std::copy_n(leading.band(number).strip(s, 0), known * kStrip, band->strip(s, 0));
    }
    source(*band, {copied, rows.size()}, rows.begin);
    open[number] = band.get();
    bands_[number] = band;
  });
  Factorisation(*this, std::move(open), known, pool).run(progress);
}

Range Cholesky::range(Index number) const { return Range{0, size_}.piece(number * kBand, kBand); }

std::vector<double> Cholesky::diagonal() const {
  std::vector<double> diagonal(size_);
  for (Index i = 0; i < size_; ++i) {
    diagonal[i] = band(i / kBand).at(i % kBand, i);
  }
  return diagonal;
}

void Cholesky::copy_to(std::span<double> out, ThreadPool& pool) const {
  pool.for_each_piece(size_, kBand, 16 * static_cast<double>(out.size()), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const auto row = out.subspan(i * size_, size_);
      const double* from = &band(i / kBand).at(i % kBand, 0);
      for (Index j = 0; j <= i; ++j) {
        row[j] = from[j * kStrip];
      }
      std::ranges::fill(row.subspan(i + 1), 0.0);
    }
  });
}

}  // namespace gramian
