#include "gram/kernel_block.hpp"

#include <array>

#include "gram/dense_panel.hpp"
#include "gram/merging_panel.hpp"
#include "gram/sparse_panel.hpp"
#include "kernels/tanimoto.hpp"
#include "linalg/exp2.hpp"

namespace gramian {
namespace {

// sums[c] += factor · Σ_r weights[r] · value(r, c, metrics[r · kPanel + c]), in whole strips.
// Inside the micro-kernel, an exponential would compete with the tile for registers.
template <class T, class Value>
GRAMIAN_HOT_LOOP void add_weighted_values(const T* metrics, Value value, std::span<const T> weights,
                                          double factor, std::span<double> sums) {
  alignas(64) std::array<T, kPanel> totals{};
  for (Index c = 0; c < std::ssize(sums); c += kNR<T>) {
    Packet<T> left = broadcast(T{0});
    Packet<T> right = left;
    for (Index r = 0; r < std::ssize(weights); ++r) {
      const T* row = metrics + r * kPanel + c;
      const Packet<T> weight = broadcast(weights[r]);
      left = pmadd(weight, value(r, c, load(row)), left);
      right = pmadd(weight, value(r, c + kLanes<T>, load(row + kLanes<T>)), right);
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
        panel_(column_features, columns) {
    for (Index c = 0; c < this->width() && profile.family == Family::kTanimoto; ++c) {
      column_norms_[c] = column_features.squared_norm(columns[c]);
    }
  }

  void fill(Indices rows, std::span<T* const> out, Index first) const override {
    panel_.sweep(
        row_features_, rows,
        [=](Index top, Index r, Index c, Packet<T> s) { store(out[top + r] + first + c, s); },
        [&](Range chunk, Range columns) {
          const Index end = std::min(columns.end, round_up(this->width(), kLanes<T>));
          for (Index r = chunk.begin; r < chunk.end; ++r) {
            T* row = out[r] + first;
            if (profile_.family == Family::kTanimoto) {
              products_to_tanimoto(rows[r], row, {columns.begin, end});
            }
            profile_.apply(std::span(row + columns.begin, row + end));
          }
        });
  }

  // The hot cases are fused: the kernel's values and the weighted sum take a tile in cache.
  void accumulate(Indices rows, std::span<const T> weights, std::span<double> sums) const override {
    const Family family = profile_.family;
    if (family != Family::kRbf && family != Family::kLaplacian && family != Family::kTanimoto) {
      Block<T>::accumulate(rows, weights, sums);
      return;
    }
    alignas(64) std::array<T, kRowChunk * kPanel> metrics;
    const auto keep = [tile = metrics.data()](Index /*top*/, Index r, Index c, Packet<T> s) {
      store(tile + r * kPanel + c, s);
    };
    panel_.sweep(row_features_, rows, keep, [&](Range chunk, Range columns) {
      const Range used{columns.begin, std::min(columns.end, this->width())};
      const auto add = [&](auto value) {
        add_weighted_values<T>(metrics.data() + used.begin, value, slice(weights, chunk),
                               profile_.amplitude, slice(sums, used));
      };
      if (family == Family::kTanimoto) {
        add([&](Index r, Index c, Packet<T> product) {
          return tanimoto<T>(product, norms(rows[chunk.begin + r], used.begin + c));
        });
      } else {
        add([](Index /*r*/, Index /*c*/, Packet<T> s) { return exp2_of_minus<T>(s); });
      }
    });
  }

 private:
  // ‖x‖² + ‖y‖², for a row and the columns from c on.
  Packet<T> norms(Index row, Index c) const {
    return padd(broadcast(row_features_.squared_norm(row)), load(&column_norms_[c]));
  }

  void products_to_tanimoto(Index row, T* products, Range columns) const {
    for (Index c = columns.begin; c < columns.end; c += kLanes<T>) {
      store(products + c, tanimoto<T>(load(products + c), norms(row, c)));
    }
  }

  const Profile& profile_;
  const Features<T>& row_features_;
  Panel panel_;
  std::array<T, kPanel> column_norms_{};  // squared, for Tanimoto's kernel alone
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
