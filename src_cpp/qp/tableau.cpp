#include "qp/tableau.hpp"

#include <array>
#include <utility>

#include "gram/gram.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

// The places of a task: enough strips to repay fetching the other operand into the cache.
constexpr Index kPlacesPerTask = 64;

// out(r, c) += Σ_k rows[r][k] · strip(k, c), where `out(r)` points at a strip's width of entries.
template <class Out>
void add_strip_product(std::span<const double* const> rows, const double* strip, Index depth,
                       Out out) {
  dense_tiles<double>(
      rows, strip, depth, MultiplyAdd(), [&](Index r, Index c) { return load(out(r) + c); },
      [&](Index r, Index c, const Packet<double>& sum) { store(out(r) + c, sum); });
}

// Of a square whose side is a strip's.
void transpose(const double* from, double* to) {
  constexpr Index kSide = kLanes<double>;
  for (Index r = 0; r < kStrip; r += kSide) {
    for (Index c = 0; c < kStrip; c += kSide) {
      Eigen::internal::PacketBlock<Packet<double>, kSide> square;
      GRAMIAN_UNROLL
      for (Index i = 0; i < kSide; ++i) {
        square.packet[i] = load(from + (r + i) * kStrip + c);
      }
      Eigen::internal::ptranspose(square);
      GRAMIAN_UNROLL
      for (Index i = 0; i < kSide; ++i) {
        store(to + (c + i) * kStrip + r, square.packet[i]);
      }
    }
  }
}

}  // namespace

Tableau::Tableau(Index capacity, ThreadPool& pool)
    : pool_(pool),
      entries_(strip_start(ceil_div(capacity, kStrip))),
      pending_(pending_offset(round_up(capacity, kStrip), 0)) {}

Tableau::Contents Tableau::contents() const {
  const double* end = entries_.data() + strip_start(ceil_div(size(), kStrip));
  return {{entries_.data(), end}, diagonal_, is_basic_};
}

void Tableau::assign(const Contents& contents) {
  std::ranges::copy(contents.entries, entries_.data());
  diagonal_ = contents.diagonal;
  is_basic_ = contents.is_basic;
}

Index Tableau::offset(Index i, Index j) {
  const Index row = std::max(i, j);
  return strip_start(row / kStrip) + std::min(i, j) * kStrip + row % kStrip;
}

// With an odd length, so that the strips fall in different sets of the cache.
Index Tableau::pending_offset(Index place, Index number) {
  return (place / kStrip * (tuning::kPendingPivots + 1) + number) * kStrip + place % kStrip;
}

// Passes each row with its entry's offset: along the place's own strip, and then down the others.
template <class Visit>
void Tableau::for_each_in_column(Index place, Visit visit) const {
  const Index next_strip = (place / kStrip + 1) * kStrip;
  const Index first = offset(place, 0);
  for (Index i = 0; i < place; ++i) {
    visit(i, first + i * kStrip);
  }
  for (Index i = place; i < std::min(next_strip, size()); ++i) {
    visit(i, offset(i, place));
  }
  for (Index top = next_strip; top < size(); top += kStrip) {
    const Index run = offset(top, place);
    for (Index lane = 0; lane < std::min(kStrip, size() - top); ++lane) {
      visit(top + lane, run + lane);
    }
  }
}

void Tableau::read_column(Index place, std::span<double> column) const {
  const Index pending = std::ssize(scales_);
  std::array<double, tuning::kPendingPivots> weights;
  for (Index k = 0; k < pending; ++k) {
    weights[k] = scales_[k] * pending_[pending_offset(place, k)];
  }
  for_each_in_column(place, [&](Index i, Index at) { column[i] = entries_[at]; });
  const std::array<const double*, 1> row{weights.data()};
  for (Index top = 0; top < size(); top += kStrip) {
    add_strip_product(row, &pending_[pending_offset(top, 0)], pending,
                      [&](Index) { return &column[top]; });
  }
  column[place] = diagonal_[place];
}

void Tableau::pivot(Index place, std::span<const double> column) {
  const double scale = -1 / column[place];
  const double factor = is_basic(place) ? scale : -scale;
  const Index number = std::ssize(scales_);
  for_each_in_column(place, [&](Index i, Index at) { entries_[at] = factor * column[i]; });
  for (Index i = 0; i < size(); ++i) {
    diagonal_[i] += scale * column[i] * column[i];
  }
  for (Index top = 0; top < size(); top += kStrip) {
    std::copy_n(&column[top], kStrip, &pending_[pending_offset(top, number)]);
  }
  scales_.push_back(scale);
  for (Index k = 0; k <= number; ++k) {
    pending_[pending_offset(place, k)] = 0;  // its own column is up to date
  }
  diagonal_[place] = scale;
  is_basic_[place] = is_basic(place) ? 0 : 1;
  if (std::ssize(scales_) == tuning::kPendingPivots) {
    apply_pending();
  }
}

void Tableau::apply_pending() {
  const Index pending = std::ssize(scales_);
  if (pending == 0) {
    return;
  }
  const Tile<double> scaled(size(), pending);
  const auto operations = static_cast<double>(size() * size() * pending);
  pool_.for_each_piece(size(), kPlacesPerTask, operations, [&](Range places) {
    for (Index i = places.begin; i < places.end; ++i) {
      for (Index k = 0; k < pending; ++k) {
        scaled[i][k] = scales_[k] * pending_[pending_offset(i, k)];
      }
    }
  });
  const Index tasks = ceil_div(size(), kPlacesPerTask);
  pool_.for_each(tasks, operations, [&](Index task) {
    const Range places =  // the longest first
        Range{0, size()}.piece((tasks - 1 - task) * kPlacesPerTask, kPlacesPerTask);
    for (Index left = 0; left < places.end; left += kBand) {
      for (Index top = std::max(places.begin, left); top < places.end; top += kStrip) {
        const Range columns = Range{0, std::min(top + kStrip, size())}.piece(left, kBand);
        double* corner = &entries_[strip_start(top / kStrip) + left * kStrip];
        add_strip_product(scaled.rows().subspan(left, columns.size()),
                          &pending_[pending_offset(top, 0)], pending,
                          [corner](Index r) { return corner + r * kStrip; });
      }
    }
  });
  scales_.clear();
}

void Tableau::append(std::span<double* const> columns) {
  apply_pending();
  const Index count = std::ssize(columns);
  const Range old{0, size()};
  const Range fresh{old.end, old.end + count};
  const Index depth = is_basic_.rend() - std::ranges::find(is_basic_.rbegin(), is_basic_.rend(), 1);
  diagonal_.resize(fresh.end);
  is_basic_.resize(fresh.end);

  // A column a of A becomes (a on N) - T (a on B).
  const Tile<double> factors(count, depth);
  const auto copying = static_cast<double>(count * fresh.end) * tuning::kLookupCost;
  pool_.for_each(count, copying, [&](Index c) {
    for (Index i = 0; i < depth; ++i) {
      factors[c][i] = is_basic(i) ? -std::exchange(columns[c][i], 0.0) : 0;
    }
    std::fill(columns[c] + fresh.end, columns[c] + round_up(fresh.end, kStrip), 0.0);
  });
  const auto store_entries = [&](Range places) {
    pool_.for_each_piece(places.size(), kBand, copying, [&](Range piece) {
      for (Index c = 0; c < count; ++c) {
        const Index end = std::min(places.begin + piece.end, fresh.begin + c + 1);
        for (Index i = places.begin + piece.begin; i < end; ++i) {
          entries_[offset(fresh.begin + c, i)] = columns[c][i];
        }
      }
    });
  };
  std::fill(entries_.data() + strip_start(ceil_div(old.end, kStrip)),
            entries_.data() + strip_start(ceil_div(fresh.end, kStrip)), 0.0);
  for (const Range places : {old, fresh}) {
    add_products(factors.rows(), depth, places, columns);
    store_entries(places);
  }
  for (Index c = 0; c < count; ++c) {
    diagonal_[fresh.begin + c] = columns[c][fresh.begin + c];
  }
}

// sums[c][i] += Σ_j factors[c][j] T(j, i), for these places i and each j below `depth`.
void Tableau::add_products(std::span<const double* const> factors, Index depth, Range places,
                           std::span<double* const> sums) const {
  const Index count = std::ssize(factors);
  const Range whole{places.begin / kStrip * kStrip, places.end};
  const double operations = static_cast<double>(places.size() * depth) *
                            (static_cast<double>(count) + tuning::kLookupCost);
  pool_.for_each_piece(whole.size(), kPlacesPerTask, operations, [&](Range piece) {
    Buffer<double> strip(kBand * kStrip);
    std::vector<const double*> rows(count);
    for (Index left = 0; left < depth; left += kBand) {
      const Range columns = Range{0, depth}.piece(left, kBand);
      std::ranges::transform(factors, rows.begin(), [&](const double* row) { return row + left; });
      for (Index top = whole.begin + piece.begin; top < whole.begin + piece.end; top += kStrip) {
        copy_strip(top / kStrip, places, columns, strip.data());
        add_strip_product(rows, strip.data(), columns.size(),
                          [&](Index c) { return sums[c] + top; });
      }
    }
  });
}

// Strip s in these columns, rounded up to whole squares, with zeros in the rows outside `places`.
void Tableau::copy_strip(Index s, Range places, Range columns, double* out) const {
  const Index top = s * kStrip;
  for (Index left = columns.begin; left < columns.end; left += kStrip) {
    double* square = out + (left - columns.begin) * kStrip;
    const double* stored = &entries_[offset(top, left)];
    if (left < top) {
      std::copy_n(stored, kStrip * kStrip, square);
    } else {
      transpose(stored, square);
    }
    for (Index j = 0; left == top && j < std::min(kStrip, size() - top); ++j) {
      square[j * kStrip + j] = diagonal_[top + j];
      std::copy(stored + j * kStrip + j + 1, stored + (j + 1) * kStrip,
                square + j * kStrip + j + 1);
    }
  }
  for (Index lane = 0; lane < kStrip; ++lane) {
    const bool is_outside = top + lane < places.begin || top + lane >= places.end;
    for (Index j = 0; is_outside && j < columns.size(); ++j) {
      out[j * kStrip + lane] = 0;
    }
  }
}

void Tableau::clear() {
  diagonal_.clear();
  is_basic_.clear();
  scales_.clear();
}

std::vector<Index> Tableau::keep_basic(Index first) {
  apply_pending();
  const Index count = first + std::count(is_basic_.begin() + first, is_basic_.end(), 1);
  std::vector<Index> origins = indices_of({0, count});
  std::vector<Index> holes;
  for (Index place = first, last = count; place < count; ++place) {
    if (!is_basic(place)) {
      last = std::find(is_basic_.begin() + last, is_basic_.end(), 1) - is_basic_.begin();
      origins[place] = last++;
      holes.push_back(place);
    }
  }
  // What is read lies beyond the places that remain, and so is never written.
  const auto copying = static_cast<double>(std::ssize(holes) * count) * tuning::kLookupCost;
  pool_.for_each_piece(count, kBand, copying, [&](Range places) {
    for (const Index hole : holes) {
      for (Index i = places.begin; i < places.end; ++i) {
        if (origins[i] == i || i < hole) {
          entries_[offset(i, hole)] = entries_[offset(origins[i], origins[hole])];
        }
      }
    }
  });
  diagonal_ = gather(diagonal_, origins);
  is_basic_ = gather(is_basic_, origins);
  return origins;
}

}  // namespace gramian
