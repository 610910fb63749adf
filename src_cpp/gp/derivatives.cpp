#include "gp/derivatives.hpp"

#include <array>
#include <cmath>

#include "gram/evaluate.hpp"
#include "kernels/tanimoto.hpp"
#include "linalg/simd.hpp"

namespace gramian {
namespace {

using Lanes = std::array<double, kPanel>;

// The sums over all rows for one panel of columns, which lie in SIMD lanes.
class PanelSums {
 public:
  PanelSums(const KernelGram& kernel, const Points& others, Range columns)
      : profile_(kernel.profile()),
        width_(columns.size()),
        y_(others.dimension()),
        by_y_(y_.size()) {
    std::vector<double> scratch;
    for (Index c = 0; c < kPanel; ++c) {  // spare lanes repeat a point, and get no weight
      const auto point = others.dense_row(columns.begin + std::min(c, width_ - 1), scratch);
      for (std::size_t k = 0; k < point.size(); ++k) {
        y_[k][c] = point[k];
      }
    }
    for (Index k = 0; k < others.dimension(); ++k) {
      scale_.push_back(kernel.encoding().scale_of(k));
      for (Index c = 0; c < kPanel && profile_.metric() == Metric::kTanimoto; ++c) {
        y_norms_[c] += (y_[k][c] * scale_[k]) * (y_[k][c] * scale_[k]);
      }
    }
  }

  // A metric is Σ_k term(x_k, y_k, scale_k), and `change` is the term's derivative by y_k. They
  // take differences before scaling, so that points far from the origin lose nothing.
  void add_row(std::span<const double> x, const double* weights) {
    using P = Packet<double>;
    switch (profile_.metric()) {
      case Metric::kDotProduct:
        return add_row(
            x, weights, [](P a, P b, P scale) { return pmul(pmul(a, scale), pmul(b, scale)); },
            [](P a, P /*b*/, P scale) { return pmul(pmul(a, scale), scale); });
      case Metric::kSquaredDistance:
        return add_row(
            x, weights,
            [](P a, P b, P scale) {
              return pmul(pmul(psub(b, a), scale), pmul(psub(b, a), scale));
            },
            [](P a, P b, P scale) { return pmul(pmul(psub(b, a), scale), padd(scale, scale)); });
      case Metric::kL1Distance:
        return add_row(
            x, weights, [](P a, P b, P scale) { return pmul(pabs(psub(b, a)), scale); },
            [](P a, P b, P scale) {
              return psub(pand(pcmp_lt(a, b), scale), pand(pcmp_lt(b, a), scale));
            });
      case Metric::kTanimoto:
        return add_tanimoto_row(x, weights);
    }
  }

  // Sets this panel's share of the scalars, and writes its columns' derivatives.
  Derivatives finish(std::span<double> by_columns) const {
    const Index dimension = std::ssize(y_);
    for (Index i = 0; i < width_ * dimension; ++i) {
      by_columns[i] = by_y_[i % dimension][i / dimension];
    }
    const auto sum = [](const Lanes& lanes) {
      return std::accumulate(lanes.begin(), lanes.end(), 0.0);
    };
    Derivatives share;
    share.total = sum(values_);
    if (profile_.family == Family::kPolynomial || profile_.family == Family::kSigmoid) {
      share.by_gamma = sum(moments_);
      share.by_coef0 = sum(slopes_);
    } else if (profile_.family == Family::kRationalQuadratic) {
      share.by_alpha = -sum(logarithms_) - sum(moments_) / profile_.alpha;
    }
    return share;
  }

 private:
  template <class Term, class Change>
  void add_row(std::span<const double> x, const double* row_weights, Term term, Change change) {
    Lanes metric{};
    for_each_feature(x, [&](std::size_t /*k*/, Index c, auto... point) {
      store(&metric[c], padd(load(&metric[c]), term(point...)));
    });
    Lanes value = metric;
    Lanes slope = metric;
    Lanes weight{};
    profile_.apply<double>(value);
    profile_.apply_slope(slope, value);
    std::copy_n(row_weights, width_, weight.begin());
    const double inner_slope = profile_.inner_slope();
    for (Index c = 0; c < kPanel; ++c) {
      value[c] *= weight[c];
      slope[c] *= weight[c];
      values_[c] += value[c];
      slopes_[c] += slope[c];
      moments_[c] += slope[c] * metric[c];
      slope[c] *= inner_slope;
    }
    for (Index c = 0; c < width_ && profile_.family == Family::kRationalQuadratic; ++c) {
      logarithms_[c] += value[c] * std::log1p(metric[c]);
    }
    for_each_feature(x, [&](std::size_t k, Index c, auto... point) {
      store(&by_y_[k][c], pmadd(load(&slope[c]), change(point...), load(&by_y_[k][c])));
    });
  }

  // With s = x·y / U, the derivative by y is ((1 + s) x - 2 s y) / U. It is taken as 0 where U is.
  void add_tanimoto_row(std::span<const double> x, const double* row_weights) {
    using P = Packet<double>;
    double x_norm = 0;
    for (std::size_t k = 0; k < x.size(); ++k) {
      x_norm += (x[k] * scale_[k]) * (x[k] * scale_[k]);
    }
    Lanes product{};
    for_each_feature(x, [&](std::size_t /*k*/, Index c, P a, P b, P scale) {
      store(&product[c], pmadd(pmul(a, scale), pmul(b, scale), load(&product[c])));
    });
    Lanes ratio{};
    for (Index c = 0; c < kPanel; c += kLanes<double>) {
      const P norms = padd(broadcast(x_norm), load(&y_norms_[c]));
      store(&ratio[c], tanimoto<double>(load(&product[c]), norms));
    }
    Lanes along_x{};
    Lanes along_y{};
    for (Index c = 0; c < width_; ++c) {
      const double weight = profile_.amplitude * row_weights[c];
      const double size_of_union = x_norm + y_norms_[c] - product[c];
      const double slope = size_of_union > 0 ? weight / size_of_union : 0;
      values_[c] += weight * ratio[c];
      along_x[c] = slope * (1 + ratio[c]);
      along_y[c] = slope * -2 * ratio[c];
    }
    for_each_feature(x, [&](std::size_t k, Index c, P a, P b, P scale) {
      const P change = pmadd(load(&along_x[c]), a, pmul(load(&along_y[c]), b));
      store(&by_y_[k][c], pmadd(pmul(change, scale), scale, load(&by_y_[k][c])));
    });
  }

  // Calls visit(k, c, x_k, y_k, scale_k) with packets of the lanes from c on.
  template <class Visit>
  void for_each_feature(std::span<const double> x, Visit visit) const {
    for (std::size_t k = 0; k < x.size(); ++k) {
      const Packet<double> own = broadcast(x[k]);
      const Packet<double> scale = broadcast(scale_[k]);
      const double* y = y_[k].data();
      for (Index c = 0; c < kPanel; c += kLanes<double>) {
        visit(k, c, own, load(y + c), scale);
      }
    }
  }

  const Profile& profile_;
  Index width_;
  std::vector<double> scale_;
  std::vector<Lanes> y_;  // by feature
  std::vector<Lanes> by_y_;
  Lanes y_norms_{};  // scaled and squared, for Tanimoto's kernel alone

  // Weighted sums of k, of its slope, of the slope times s, and of k log(1 + s).
  Lanes values_{};
  Lanes slopes_{};
  Lanes moments_{};
  Lanes logarithms_{};
};

}  // namespace

Derivatives differentiate(const KernelGram& kernel, const Points& others, const Gram& weights,
                          ThreadPool& pool) {
  const Index dimension = others.dimension();
  Derivatives result;
  result.by_columns.resize(others.size() * dimension);
  std::vector<Derivatives> shares(ceil_div(others.size(), kPanel));
  const double operations =
      weights.operations(static_cast<double>(weights.rows() * others.size())) *
      static_cast<double>(dimension + 1);
  pool.for_each_piece(others.size(), kPanel, operations, [&](Range columns) {
    PanelSums sums(kernel, others, columns);
    std::vector<double> scratch;
    for_each_tile(weights, {0, weights.rows()}, columns, pool,
                  [&](Range rows, std::span<double* const> tile) {
                    for (Index r = 0; r < rows.size(); ++r) {
                      sums.add_row(kernel.points().dense_row(rows.begin + r, scratch), tile[r]);
                    }
                  });
    shares[columns.begin / kPanel] =
        sums.finish(slice(result.by_columns, {columns.begin * dimension, columns.end * dimension}));
  });
  for (const Derivatives& share : shares) {
    result.total += share.total;
    result.by_gamma += share.by_gamma;
    result.by_coef0 += share.by_coef0;
    result.by_alpha += share.by_alpha;
  }
  require_finite(result.by_columns);
  require_finite(std::array{result.total, result.by_gamma, result.by_coef0, result.by_alpha});
  return result;
}

}  // namespace gramian
