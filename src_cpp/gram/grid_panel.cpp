#include "gram/grid_panel.hpp"

namespace gramian {
namespace {

// A column's bytes must be signed, so 128 is taken from each, and x·y = x·(y - 128) + 128 Σx.
constexpr Word kByteShift = 128;
constexpr auto kSignBits = static_cast<Word>(0x80808080);

// Byte b of word w is the mark of column b · kMarkWords + w. A mark is 2, for the formula's factor,
// and so many can be added without reaching a byte's top bit.
constexpr Index kMarkWords = kPanel / 4;
constexpr Word kMark = 2;
constexpr Index kMarksPerSum = 63 / kMembersPerRun * kMembersPerRun;
static_assert(kMaxSetDimension * kMarkWords <= std::numeric_limits<std::uint16_t>::max());

}  // namespace

LevelDistances::LevelDistances(const GridPoints& points, Indices columns)
    : strips_(std::ssize(columns), points.grid().words_per_point(),
              [&](Index c) { return points.words(columns[c]).data(); }) {
  if (points.grid().packing == Packing::kBytes) {
    for (Word& word : strips_.values()) {
      word ^= kSignBits;
    }
  }
  std::ranges::transform(columns, squared_norms_.begin(),
                         [&](Index i) { return points.squared_norm(i); });
}

void LevelDistances::measure(const GridPoints& points, Indices rows,
                             Metrics<Word>& distances) const {
  const Word shift = points.grid().packing == Packing::kBytes ? kByteShift : 0;
  std::array<const Word*, kRowChunk> levels;
  std::array<Word, kRowChunk> offsets;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    levels[r] = points.words(rows[r]).data();
    offsets[r] = static_cast<Word>(points.squared_norm(rows[r]) -
                                   Index{2} * shift * points.sum_of_levels(rows[r]));
  }
  const auto run = [&](auto step) {
    strips_.run(
        std::span(levels).first(rows.size()), {0, kPanel}, step,
        [](Index /*r*/, Index /*c*/) { return broadcast(Word{0}); },
        [row = offsets.data(), column = squared_norms_.data(), out = distances[0]](
            Index r, Index c, Packet<Word> product) {
          const Packet<Word> norms = padd(broadcast(row[r]), load(column + c));
          store(out + r * kPanel + c, psub(norms, padd(product, product)));
        });
  };
#ifdef GRAMIAN_BYTE_PRODUCTS
  if (points.grid().packing == Packing::kBytes) {
    return run(AddByteProducts());
  }
#endif
  run(AddShortProducts());
}

SetDistances::SetDistances(const GridPoints& points, Indices columns)
    : places_(points.grid().steps.size() + 1) {
  const auto members_of = [&](Index i) { return points.words(i).first(points.squared_norm(i)); };
  Index end = kMarkWords;
  for (const Index column : columns) {
    for (const Word feature : members_of(column)) {
      const bool is_new = places_[feature] == 0;
      places_[feature] = is_new ? static_cast<std::uint16_t>(end) : places_[feature];
      end += is_new ? kMarkWords : 0;
    }
  }
  marks_ = Buffer<Word>::zeros(end);
  for (Index c = 0; c < std::ssize(columns); ++c) {
    sizes_[c] = points.squared_norm(columns[c]);
    for (const Word feature : members_of(columns[c])) {
      marks_[places_[feature] + c % kMarkWords] |= kMark << (8 * (c / kMarkWords));
    }
  }
}

GRAMIAN_HOT_LOOP void SetDistances::measure(const GridPoints& points, Indices rows,
                                            Metrics<Word>& distances) const {
  constexpr Index kPackets = kMarkWords / kLanes<Word>;
  const std::uint16_t* places = places_.data();
  const Word* marks = marks_.data();
  for (Index r = 0; r < std::ssize(rows); ++r) {
    const std::span<const Word> members = points.words(rows[r]);
    Packet<Word> totals[4][kPackets];  // std::array would drop the vector attribute
    GRAMIAN_UNROLL
    for (Index p = 0; p < 4 * kPackets; ++p) {
      totals[p / kPackets][p % kPackets] =
          padd(broadcast(points.squared_norm(rows[r])), load(&sizes_[p * kLanes<Word>]));
    }
    const Range all{0, std::ssize(members)};
    for (Index first = 0; first < all.end; first += kMarksPerSum) {
      Packet<Word> sums[kPackets];  // as above
      std::fill_n(sums, kPackets, broadcast(Word{0}));
      for (Index run = first; run < all.piece(first, kMarksPerSum).end; run += kMembersPerRun) {
        GRAMIAN_UNROLL
        for (Index i = 0; i < kMembersPerRun * kPackets; ++i) {
          const Word* mark = marks + places[members[run + i / kPackets]];
          sums[i % kPackets] = padd(sums[i % kPackets], load(mark + i % kPackets * kLanes<Word>));
        }
      }
      GRAMIAN_UNROLL
      for (Index p = 0; p < kPackets; ++p) {
        GRAMIAN_UNROLL
        for (auto& of_byte : totals) {
          of_byte[p] = psub(of_byte[p], pand(sums[p], broadcast(Word{0xFF})));
          sums[p] = plogical_shift_right<8>(sums[p]);
        }
      }
    }
    GRAMIAN_UNROLL
    for (Index p = 0; p < 4 * kPackets; ++p) {
      store(distances[r] + p * kLanes<Word>, totals[p / kPackets][p % kPackets]);
    }
  }
}

}  // namespace gramian
