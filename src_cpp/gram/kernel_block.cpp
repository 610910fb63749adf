#include "gram/kernel_block.hpp"

#include <array>

#include "gram/dense_panel.hpp"
#include "gram/grid_panel.hpp"
#include "gram/merging_panel.hpp"
#include "gram/sparse_panel.hpp"
#include "kernels/tanimoto.hpp"
#include "linalg/exp2.hpp"

namespace gramian {
namespace {

// Of points with a dense part and a sparse one.
template <class T>
class SplitPanel {
 public:
  SplitPanel(const Features<T>& row_features, const Features<T>& column_features, Indices columns)
      : sparse_(row_features, column_features, columns),
        dense_(row_features, column_features, columns) {}

  template <class Done>
  void sweep(Indices rows, Metrics<T>& metrics, Done done) const {
    sparse_.sweep(rows, metrics, [&](Range chunk, Range columns) {
      dense_.add_terms(slice(rows, chunk), columns, metrics);
      done(chunk, columns);
    });
  }

 private:
  SparsePanel<T> sparse_;
  DensePanel<T> dense_;
};

// Turns another panel's products into Tanimoto's coefficients.
template <class T, class Products>
class TanimotoPanel {
 public:
  TanimotoPanel(const Features<T>& row_features, const Features<T>& column_features,
                Indices columns)
      : features_(row_features), products_(row_features, column_features, columns) {
    std::ranges::transform(columns, squared_norms_.begin(),
                           [&](Index i) { return column_features.squared_norm(i); });
  }

  template <class Done>
  void sweep(Indices rows, Metrics<T>& metrics, Done done) const {
    products_.sweep(rows, metrics, [&](Range chunk, Range columns) {
      for (Index r = 0; r < chunk.size(); ++r) {
        const Packet<T> own = broadcast(features_.squared_norm(rows[chunk.begin + r]));
        for (Index c = columns.begin; c < columns.end; c += kLanes<T>) {
          const Packet<T> norms = padd(own, load(&squared_norms_[c]));
          store(metrics[r] + c, tanimoto<T>(load(metrics[r] + c), norms));
        }
      }
      done(chunk, columns);
    });
  }

 private:
  const Features<T>& features_;
  Products products_;
  std::array<T, kPanel> squared_norms_{};
};

// The hot profile, 2^-s, is fused with what follows it. Any other is applied in place first.
bool is_exponential(const Profile& profile) {
  return profile.family == Family::kRbf || profile.family == Family::kLaplacian;
}

template <class T>
void apply_in_place(const Profile& profile, Metrics<T>& metrics, Index height, Range columns) {
  if (columns.size() == kPanel) {
    return profile.apply(std::span(metrics[0], height * kPanel));
  }
  for (Index r = 0; r < height; ++r) {
    profile.apply(std::span(metrics[r] + columns.begin, round_up(columns.size(), kLanes<T>)));
  }
}

// out[r][first + c] = value(metrics[r][c]) for r < height. Later rows of `out` are fetched early,
// since they often lie in main memory.
template <class T, class Value>
GRAMIAN_HOT_LOOP void store_each(Metrics<T>& metrics, Index height, Range columns, Value value,
                                 std::span<T* const> out, Index first) {
  constexpr Index kRowsAhead = 16;
  for (Index r = 0; r < height; ++r) {
    T* row = out[r] + first;
    const T* later = out[std::min(r + kRowsAhead, std::ssize(out) - 1)] + first;
    for (Index c = columns.begin; c < columns.end; c += kLanes<T>) {
      Eigen::internal::prefetch(later + c);
      store(row + c, value(load(metrics[r] + c)));
    }
  }
}

template <class T>
void store_values(const Profile& profile, Metrics<T>& metrics, Index height, Range columns,
                  std::span<T* const> out, Index first) {
  if (is_exponential(profile)) {
    const auto value = [amplitude = static_cast<T>(profile.amplitude)](Packet<T> s) {
      return pmul(broadcast(amplitude), exp2_of_minus<T>(pmax(s, broadcast(T{0}))));
    };
    store_each(metrics, height, columns, value, out, first);
  } else {
    apply_in_place(profile, metrics, height, columns);
    store_each(metrics, height, columns, [](Packet<T> k) { return k; }, out, first);
  }
}

// sums[c] += factor · Σ_r weights[r] · value(metrics[r][c]), a narrow strip at a time.
template <class T, class Value>
GRAMIAN_HOT_LOOP void add_each(Metrics<T>& metrics, std::span<const T> weights, Range columns,
                               Value value, double factor, std::span<double> sums) {
  alignas(64) std::array<T, kPanel> totals;
  for (Index c = columns.begin; c < columns.end; c += kNR<T>) {
    Packet<T> left = broadcast(T{0});
    Packet<T> right = left;
    for (Index r = 0; r < std::ssize(weights); ++r) {
      const Packet<T> weight = broadcast(weights[r]);
      left = pmadd(weight, value(load(metrics[r] + c)), left);
      right = pmadd(weight, value(load(metrics[r] + c + kLanes<T>)), right);
    }
    store(&totals[c], left);
    store(&totals[c + kLanes<T>], right);
  }
  for (Index c = columns.begin; c < columns.end; ++c) {
    sums[c] += factor * totals[c];
  }
}

template <class T>
void add_weighted_values(const Profile& profile, Metrics<T>& metrics, std::span<const T> weights,
                         Range columns, std::span<double> sums) {
  if (is_exponential(profile)) {
    const auto value = [](Packet<T> s) { return exp2_of_minus<T>(s); };
    add_each(metrics, weights, columns, value, profile.amplitude, sums);
  } else {
    apply_in_place(profile, metrics, std::ssize(weights), columns);
    add_each(metrics, weights, columns, [](Packet<T> k) { return k; }, 1, sums);
  }
}

template <class T, class Panel>
class KernelBlock final : public Block<T> {
 public:
  template <class Layout>
  KernelBlock(const Profile& profile, const Layout& row_points, const Layout& column_points,
              Indices columns)
      : Block<T>(std::ssize(columns)),
        profile_(profile),
        panel_(row_points, column_points, columns) {}

  void fill(Indices rows, std::span<T* const> out, Index first) const override {
    Metrics<T> metrics;
    panel_.sweep(rows, metrics, [&](Range chunk, Range columns) {
      store_values(profile_, metrics, chunk.size(), used(columns), out.subspan(chunk.begin), first);
    });
  }

  void accumulate(Indices rows, std::span<const T> weights, std::span<double> sums) const override {
    Metrics<T> metrics;
    panel_.sweep(rows, metrics, [&](Range chunk, Range columns) {
      add_weighted_values(profile_, metrics, slice(weights, chunk), used(columns), sums);
    });
  }

 private:
  Range used(Range columns) const { return {columns.begin, std::min(columns.end, this->width())}; }

  const Profile& profile_;
  Panel panel_;
};

template <class T, class Panel, class... Arguments>
std::unique_ptr<Block<T>> block_of(const Arguments&... arguments) {
  return std::make_unique<KernelBlock<T, Panel>>(arguments...);
}

template <class T, class Panel>
std::unique_ptr<Block<T>> block_of_features(const Profile& profile, const Features<T>& row_features,
                                            const Features<T>& column_features, Indices columns) {
  return profile.family == Family::kTanimoto
             ? block_of<T, TanimotoPanel<T, Panel>>(profile, row_features, column_features, columns)
             : block_of<T, Panel>(profile, row_features, column_features, columns);
}

}  // namespace

template <class T>
std::unique_ptr<Block<T>> make_kernel_block(const Profile& profile, const Features<T>& row_features,
                                            const Features<T>& column_features, Indices columns) {
  if (!row_features.is_sparse()) {
    return block_of_features<T, DensePanel<T>>(profile, row_features, column_features, columns);
  }
  if (row_features.dense_dimension() > 0) {
    return block_of<T, SplitPanel<T>>(profile, row_features, column_features, columns);
  }
  if (takes_differences(row_features.formula())) {
    return block_of<T, MergingPanel<T>>(profile, row_features, column_features, columns);
  }
  return block_of_features<T, SparsePanel<T>>(profile, row_features, column_features, columns);
}

template <class T>
std::unique_ptr<Block<T>> make_kernel_block(const Profile& profile, const GridPoints& row_points,
                                            const GridPoints& column_points, Indices columns) {
  if (row_points.grid().packing == Packing::kSets) {
    return block_of<T, GridPanel<T, SetDistances>>(profile, row_points, column_points, columns);
  }
  return block_of<T, GridPanel<T, LevelDistances>>(profile, row_points, column_points, columns);
}

template std::unique_ptr<Block<float>> make_kernel_block(const Profile&, const Features<float>&,
                                                         const Features<float>&, Indices);
template std::unique_ptr<Block<double>> make_kernel_block(const Profile&, const Features<double>&,
                                                          const Features<double>&, Indices);
template std::unique_ptr<Block<float>> make_kernel_block(const Profile&, const GridPoints&,
                                                         const GridPoints&, Indices);
template std::unique_ptr<Block<double>> make_kernel_block(const Profile&, const GridPoints&,
                                                          const GridPoints&, Indices);

}  // namespace gramian
