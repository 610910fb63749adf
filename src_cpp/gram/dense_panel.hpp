// A panel of dense columns, or of the dense part of split ones.
#pragma once

#include <array>

#include "gram/panel.hpp"
#include "linalg/strips.hpp"
#include "points/features.hpp"

namespace gramian {

template <class T>
class DensePanel {
 public:
  DensePanel(const Features<T>& row_features, const Features<T>& column_features, Indices columns)
      : features_(row_features),
        strips_(std::ssize(columns), column_features.dense_dimension(),
                [&](Index c) { return column_features.dense_row(columns[c]); }) {
    if (features_.formula() == Formula::kExpandedSquare) {
      for (T& value : strips_.values()) {
        value *= -2;
      }
    }
    for (Index c = 0; c < std::ssize(columns); ++c) {
      offsets_[c] = column_features.offset(columns[c]);
    }
  }

  template <class Done>
  void sweep(Indices rows, Metrics<T>& metrics, Done done) const {
    const Range all{0, std::ssize(rows)};
    const Range columns{0, strips_.width()};
    std::array<T, kRowChunk> row_offsets;
    for (Index top = 0; top < all.end; top += kRowChunk) {
      const Range chunk = all.piece(top, kRowChunk);
      for (Index r = 0; r < chunk.size(); ++r) {
        row_offsets[r] = features_.offset(rows[top + r]);
      }
      measure(slice(rows, chunk), columns, {row_offsets.data(), offsets_.data(), 0}, metrics);
      done(chunk, columns);
    }
  }

  // Adds the features' terms, and no offsets, to a piece that another panel has written.
  void add_terms(Indices rows, Range columns, Metrics<T>& metrics) const {
    static constexpr std::array<T, kRowChunk> kZeros{};
    measure(rows, columns, {kZeros.data(), metrics[0], kPanel}, metrics);
  }

 private:
  struct Start {
    const T* by_row;
    const T* by_entry;
    Index stride;

    Packet<T> operator()(Index r, Index c) const {
      return padd(broadcast(by_row[r]), load(by_entry + r * stride + c));
    }
  };

  void measure(Indices rows, Range columns, Start start, Metrics<T>& metrics) const {
    std::array<const T*, kRowChunk> points;
    for (std::size_t r = 0; r < rows.size(); ++r) {
      points[r] = features_.dense_row(rows[r]);
      Eigen::internal::prefetch(points[r]);  // rows lie anywhere, so this overlaps the waits
    }
    const auto run = [&](auto step) {
      strips_.run(std::span(points).first(rows.size()), columns, step, start,
                  [out = metrics[0]](Index r, Index c, Packet<T> metric) {
                    store(out + r * kPanel + c, metric);
                  });
    };
    const T* weights = features_.difference_weights().data();
    switch (features_.formula()) {
      case Formula::kSquaredDifferences:
      case Formula::kMixedSquare:
        return run(AddSquaredDifference<T>{weights});
      case Formula::kAbsoluteDifferences:
        return run(AddAbsoluteDifference<T>{weights});
      default:
        return run(MultiplyAdd());
    }
  }

  const Features<T>& features_;
  Strips<T> strips_;
  std::array<T, kPanel> offsets_{};
};

}  // namespace gramian
