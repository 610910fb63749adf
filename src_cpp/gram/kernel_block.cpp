#include "gram/kernel_block.hpp"

#include <array>

#include "gram/dense_panel.hpp"
#include "gram/merging_panel.hpp"
#include "gram/sparse_panel.hpp"
#include "linalg/exp2.hpp"

namespace gramian {
namespace {

// sums[c] += factor · Σ_r weights[r] · 2^-metrics[r · kPanel + c], which is read in whole strips.
// Inside the micro-kernel, the exponential would compete with the tile for registers.
template <class T>
GRAMIAN_HOT_LOOP void add_exponentials(const T* metrics, std::span<const T> weights, double factor,
                                       std::span<double> sums) {
  alignas(64) std::array<T, kPanel> totals{};
  for (Index c = 0; c < std::ssize(sums); c += kNR<T>) {
    Packet<T> left = broadcast(T{0});
    Packet<T> right = left;
    for (Index r = 0; r < std::ssize(weights); ++r) {
      const T* row = metrics + r * kPanel + c;
      const Packet<T> weight = broadcast(weights[r]);
      left = pmadd(weight, exp2_of_minus<T>(load(row)), left);
      right = pmadd(weight, exp2_of_minus<T>(load(row + kLanes<T>)), right);
    }
    store(&totals[c], left);
    store(&totals[c + kLanes<T>], right);
  }
  for (std::size_t c = 0; c < sums.size(); ++c) {
    sums[c] += factor * totals[c];
  }
}

template <class T, class Panel>
class KernelBlock final : public Block<T> {
 public:
  KernelBlock(const Profile& profile, const Features<T>& row_features,
              const Features<T>& column_features, Indices columns)
      : Block<T>(std::ssize(columns)),
        profile_(profile),
        row_features_(row_features),
        panel_(column_features, columns) {}

  void fill(Indices rows, std::span<T* const> out, Index first) const override {
    panel_.sweep(
        row_features_, rows,
        [=](Index top, Index r, Index c, Packet<T> s) { store(out[top + r] + first + c, s); },
        [&](Range chunk, Range columns) {
          const Index end = std::min(columns.end, round_up(this->width(), kLanes<T>));
          for (T* row : slice(out, chunk)) {
            profile_.apply(std::span(row + first + columns.begin, row + first + end));
          }
        });
  }

  // The hot case is fused: the exponential and the weighted sum take a tile while it is in cache.
  void accumulate(Indices rows, std::span<const T> weights, std::span<double> sums) const override {
    if (profile_.family != Family::kRbf && profile_.family != Family::kLaplacian) {
      Block<T>::accumulate(rows, weights, sums);
      return;
    }
    alignas(64) std::array<T, kRowChunk * kPanel> metrics;
    const auto keep = [tile = metrics.data()](Index /*top*/, Index r, Index c, Packet<T> s) {
      store(tile + r * kPanel + c, s);
    };
    panel_.sweep(row_features_, rows, keep, [&](Range chunk, Range columns) {
      const Range used{columns.begin, std::min(columns.end, this->width())};
      add_exponentials<T>(metrics.data() + used.begin, slice(weights, chunk), profile_.amplitude,
                          slice(sums, used));
    });
  }

 private:
  const Profile& profile_;
  const Features<T>& row_features_;
  Panel panel_;
};

}  // namespace

template <class T>
std::unique_ptr<Block<T>> make_kernel_block(const Profile& profile, const Features<T>& row_features,
                                            const Features<T>& column_features, Indices columns) {
  const auto make = [&]<class Panel>(std::type_identity<Panel>) -> std::unique_ptr<Block<T>> {
    return std::make_unique<KernelBlock<T, Panel>>(profile, row_features, column_features, columns);
  };
  if (!row_features.is_sparse()) {
    return make(std::type_identity<DensePanel<T>>());
  }
  if (takes_differences(row_features.formula())) {
    return make(std::type_identity<MergingPanel<T>>());
  }
  return make(std::type_identity<SparsePanel<T>>());
}

template std::unique_ptr<Block<float>> make_kernel_block(const Profile&, const Features<float>&,
                                                         const Features<float>&, Indices);
template std::unique_ptr<Block<double>> make_kernel_block(const Profile&, const Features<double>&,
                                                          const Features<double>&, Indices);

}  // namespace gramian
