#include "gram/kernel_block.hpp"

#include "gram/dense_panel.hpp"
#include "gram/merging_panel.hpp"
#include "gram/sparse_panel.hpp"
#include "linalg/exp2.hpp"

namespace gramian {
namespace {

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
    const auto keep = [=](Index r, Index c, Packet<T> s) { store(out[r] + first + c, s); };
    panel_.sweep(row_features_, rows, keep, [] {});
    for (T* row : out) {
      profile_.apply(std::span(row + first, round_up(this->width(), kLanes<T>)));
    }
  }

  // The hot case is fused: the exponential and the weighted sum act on a tile in registers.
  void accumulate(Indices rows, std::span<const T> weights, std::span<double> sums) const override {
    if (profile_.family != Family::kRbf && profile_.family != Family::kLaplacian) {
      Block<T>::accumulate(rows, weights, sums);
      return;
    }
    alignas(64) std::array<T, kPanel> partial{};
    const auto add = [weight = weights.data(), sum = partial.data()](Index r, Index c,
                                                                     Packet<T> s) {
      store(sum + c, pmadd(broadcast(weight[r]), exp2_of_minus<T>(s), load(sum + c)));
    };
    panel_.sweep(row_features_, rows, add, [&, amplitude = profile_.amplitude] {
      for (std::size_t c = 0; c < sums.size(); ++c) {
        sums[c] += amplitude * partial[c];
      }
      partial.fill(0);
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
