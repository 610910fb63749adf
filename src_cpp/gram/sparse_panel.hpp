// A panel of sparse columns.
//
// For the time of a sweep, each tile's columns are spread into a dense scratch matrix that has a
// row (a slot) only for the features that they use. Slot 0 stays zero and serves all the others. A
// sparse row then costs one multiply-add per nonzero and column, in SIMD, whatever the dimension.
#pragma once

#include <array>

#include "gram/panel.hpp"
#include "linalg/micro_kernel.hpp"
#include "points/features.hpp"
#include "runtime/tuning.hpp"

namespace gramian {

template <class T>
class SparsePanel {
 public:
  static constexpr Index kTileWidth = kSparseNR<T>;

  SparsePanel(const Features<T>& row_features, const Features<T>& column_features, Indices columns)
      : features_(row_features) {
    const Range all{0, std::ssize(columns)};
    for (Index left = 0; left < all.end; left += kTileWidth) {
      strips_.push_back(pack_strip(column_features, slice(columns, all.piece(left, kTileWidth))));
    }
    for (Index c = 0; c < all.end; ++c) {
      offsets_[c] = column_features.offset(columns[c]);
    }
  }

  template <class Done>
  void sweep(Indices rows, Metrics<T>& metrics, Done done) const {
    for (Index s = 0; s < std::ssize(strips_); ++s) {
      const Index left = s * kTileWidth;
      const Strip& strip = strips_[s];
      Scratch* shared = nullptr;
      if (!strip.spread) {
        shared = &Scratch::with_room(features_.dimension(), std::ssize(strip.features));
        shared->spread(strip);
      }
      const Scratch& scratch = shared != nullptr ? *shared : *strip.spread;
      for (Index top = 0; top < std::ssize(rows); top += kRowChunk) {
        const Range chunk = Range{0, std::ssize(rows)}.piece(top, kRowChunk);
        measure(slice(rows, chunk), scratch, left, metrics);
        done(chunk, Range{left, left + kTileWidth});
      }
      if (shared != nullptr) {
        shared->clear(strip);
      }
    }
  }

 private:
  struct Entry {
    std::uint32_t position;  // slot · kTileWidth + column
    T value;
  };
  struct Scratch;
  struct Strip {
    std::vector<std::int32_t> features;  // features[i] has slot i + 1
    std::vector<Entry> entries;
    std::unique_ptr<Scratch> spread;  // in place of those, if it is small or hardly larger
  };

  // All zeros between uses.
  struct Scratch {
    std::vector<std::int32_t> slots;
    Buffer<T> values;

    static Scratch& with_room(Index dimension, Index used_features) {
      thread_local Scratch scratch;
      if (std::ssize(scratch.slots) < dimension) {
        scratch.slots.resize(dimension);
      }
      if (const Index needed = (used_features + 1) * kTileWidth; scratch.values.size() < needed) {
        scratch.values = Buffer<T>::zeros(needed + needed / 4);
      }
      return scratch;
    }

    void spread(const Strip& strip) {
      std::int32_t slot = 0;
      for (const std::int32_t feature : strip.features) {
        slots[feature] = ++slot;
      }
      for (const Entry& entry : strip.entries) {
        values[entry.position] = entry.value;
      }
    }

    void clear(const Strip& strip) {
      release(strip);
      for (const Entry& entry : strip.entries) {
        values[entry.position] = 0;
      }
    }

    void release(const Strip& strip) {
      for (const std::int32_t feature : strip.features) {
        slots[feature] = 0;
      }
    }
  };

  GRAMIAN_HOT_LOOP void measure(Indices rows, const Scratch& scratch, Index left,
                                Metrics<T>& metrics) const {
    const T* strip = scratch.values.data();
    const auto slot_of = [slots = scratch.slots.data()](Index k) { return slots[k]; };
    for (Index r = 0; r < std::ssize(rows); ++r) {
      const Packet<T> offset = broadcast(features_.offset(rows[r]));
      sparse_tile<T>(
          features_.sparse_row(rows[r]), strip, slot_of,
          [&](Index c) { return padd(offset, load(&offsets_[left + c])); },
          [&](Index c, Packet<T> metric) { store(metrics[r] + left + c, metric); });
    }
  }

  // Rows lie anywhere, so asking for many of them at once overlaps the waits.
  static SparseRow<T> fetched(SparseRow<T> row) {
    Eigen::internal::prefetch(row.features);
    Eigen::internal::prefetch(row.values);
    return row;
  }

  static Strip pack_strip(const Features<T>& features, Indices columns) {
    Index nonzeros = 0;
    for (const Index column : columns) {
      nonzeros += fetched(features.sparse_row(column)).size;
    }
    Strip strip;  // reserved in full, so that nothing throws while the scratch is in use
    strip.entries.reserve(nonzeros);
    strip.features.reserve(std::min(nonzeros, features.dimension()));
    Scratch& scratch = Scratch::with_room(features.dimension(), 0);
    for (Index c = 0; c < std::ssize(columns); ++c) {
      const SparseRow<T> point = features.sparse_row(columns[c]);
      for (Index i = 0; i < point.size; ++i) {
        std::int32_t& slot = scratch.slots[point.features[i]];
        if (slot == 0) {
          strip.features.push_back(point.features[i]);
          slot = static_cast<std::int32_t>(strip.features.size());
        }
        strip.entries.push_back({static_cast<std::uint32_t>(slot * kTileWidth + c),
                                 features.sparse_column_factor() * point.values[i]});
      }
    }
    scratch.release(strip);
    const Index size = (std::ssize(strip.features) + 1) * kTileWidth;
    if (size + features.dimension() > std::max(3 * nonzeros, tuning::kSmallStrip)) {
      return strip;
    }
    auto spread = std::make_unique<Scratch>(
        Scratch{std::vector<std::int32_t>(features.dimension()), Buffer<T>::zeros(size)});
    spread->spread(strip);
    return {{}, {}, std::move(spread)};
  }

  const Features<T>& features_;
  std::vector<Strip> strips_;
  std::array<T, kPanel> offsets_{};
};

}  // namespace gramian
