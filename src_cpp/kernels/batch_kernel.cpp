#include "kernels/batch_kernel.hpp"

#include "kernels/tanimoto.hpp"

namespace gramian {
namespace {

// sums(i, j) = step(sums(i, j), x(i), x(j)) over a lower triangle.
template <class Step>
GRAMIAN_HOT_LOOP void fold_pairs(const Batch* x, Index size, Batch* sums, Step step) {
  for (Index i = 0; i < size; ++i) {
    const Batch own = x[i];
    for (Index j = 0; j <= i; ++j, ++sums) {
      *sums = step(*sums, own, x[j]);
    }
  }
}

// out += M u, for the symmetric M whose entry (i, j), at place t of its triangle, is entry(i, j,
// t).
template <class Entry>
GRAMIAN_HOT_LOOP void add_symmetric_product(const Batch* u, Index size, Batch* out, Entry entry) {
  for (Index i = 0, t = 0; i < size; ++i, ++t) {
    const Batch own = u[i];
    Batch sum = out[i];
    for (Index j = 0; j < i; ++j, ++t) {
      const Batch value = entry(i, j, t);
      sum = pmadd(value, u[j], sum);
      out[j] = pmadd(value, own, out[j]);
    }
    out[i] = pmadd(entry(i, i, t), own, sum);
  }
}

// In a lower triangle, from its end, so that the norms on the diagonal last while they are needed.
void products_to_tanimoto(Batch* products, Index size) {
  for (Index i = size - 1; i >= 0; --i) {
    Batch* row = products + triangle(i);
    for (Index j = 0; j <= i; ++j) {
      row[j] = tanimoto<double>(row[j], padd(row[i], products[triangle(j) + j]));
    }
  }
}

Batch with_sign_of(const Batch& sign, const Batch& x) {
  const Batch zero = broadcast(0.0);
  return psub(pand(pcmp_lt(zero, sign), x), pand(pcmp_lt(sign, zero), x));
}

}  // namespace

BatchKernel::BatchKernel(const KernelFormula& formula, Index size)
    : formula_(formula),
      size_(size),
      entries_(triangle(size)),
      points_(formula.columns * size),
      multiplier_(entries_),
      slopes_(entries_) {
  for (const KernelFactor& factor : formula.factors) {
    factors_.push_back({Buffer<Batch>(std::ssize(factor.columns) * size), Buffer<Batch>(entries_),
                        Buffer<Batch>(entries_)});
  }
}

void BatchKernel::evaluate(Batch* out) {
  for (std::size_t f = 0; f < factors_.size(); ++f) {
    evaluate_factor(formula_.factors[f], factors_[f]);
  }
  std::fill_n(out, entries_, broadcast(0.0));
  for (const KernelTerm& term : formula_.terms) {
    add_term(term, -1, out);
  }
}

void BatchKernel::evaluate_factor(const KernelFactor& factor, FactorState& state) {
  const Metric metric = factor.profile.metric();
  Batch* metrics = state.metrics.data();
  std::fill_n(metrics, entries_, broadcast(0.0));
  for (Index k = 0; k < std::ssize(factor.columns); ++k) {
    const Batch* given = column(factor.columns[k]);
    // Distances are measured from the last point before scaling, so that timestamps lose nothing.
    const Batch origin = is_distance(metric) ? given[size_ - 1] : broadcast(0.0);
    const Batch scale = broadcast(factor.scales[k] * factor.profile.unit());
    Batch* x = state.features.data() + k * size_;
    std::transform(given, given + size_, x, [&](Batch y) { return pmul(psub(y, origin), scale); });
    switch (metric) {
      case Metric::kDotProduct:
      case Metric::kTanimoto:
        fold_pairs(x, size_, metrics, [](Batch s, Batch a, Batch b) { return pmadd(a, b, s); });
        break;
      case Metric::kSquaredDistance:
        fold_pairs(x, size_, metrics,
                   [](Batch s, Batch a, Batch b) { return pmadd(psub(a, b), psub(a, b), s); });
        break;
      case Metric::kL1Distance:
        fold_pairs(x, size_, metrics,
                   [](Batch s, Batch a, Batch b) { return padd(pabs(psub(a, b)), s); });
        break;
    }
  }
  if (metric == Metric::kTanimoto) {
    products_to_tanimoto(metrics, size_);
  }
  std::copy_n(metrics, entries_, state.values.data());
  factor.profile.apply(lanes_of(state.values.data(), entries_));
}

// out += the term, without one of its factors unless that is -1.
void BatchKernel::add_term(const KernelTerm& term, Index omitted_factor, Batch* out) const {
  constexpr Index kRun = 32;
  for (Index first = 0; first < entries_; first += kRun) {
    const Index count = std::min(kRun, entries_ - first);
    Batch product[kRun];  // std::array drops vector attributes
    std::fill_n(product, kRun, broadcast(term.amplitude));
    for (const Index f : term.factors) {
      const Batch* values = factors_[f].values.data() + first;
      for (Index t = 0; t < count && f != omitted_factor; ++t) {
        product[t] = pmul(product[t], values[t]);
      }
    }
    for (Index t = 0; t < count; ++t) {
      out[first + t] = padd(out[first + t], product[t]);
    }
  }
}

void BatchKernel::add_derivatives(const Batch* u, Batch* out) {
  Batch* values = multiplier_.data();
  for (const KernelTerm& term : formula_.terms) {
    std::fill_n(values, entries_, broadcast(0.0));
    add_term(term, -1, values);
    for (const Index slot : term.slots) {
      add_symmetric_product(u, size_, out + slot * size_,
                            [values](Index /*i*/, Index /*j*/, Index t) { return values[t]; });
    }
  }
  for (Index number = 0; number < std::ssize(factors_); ++number) {
    add_factor_derivatives(number, u, out);
  }
}

// By the product rule, a factor's derivative is multiplied by the rest of each term that has it.
void BatchKernel::add_factor_derivatives(Index number, const Batch* u, Batch* out) {
  const KernelFactor& factor = formula_.factors[number];
  const Profile& profile = factor.profile;
  FactorState& state = factors_[number];
  const Batch* metrics = state.metrics.data();
  const Batch* values = state.values.data();
  Batch* rest = multiplier_.data();
  std::fill_n(rest, entries_, broadcast(0.0));
  for (const KernelTerm& term : formula_.terms) {
    if (std::ranges::count(term.factors, number) > 0) {
      add_term(term, number, rest);
    }
  }
  Batch* slopes = slopes_.data();
  std::copy_n(metrics, entries_, slopes);
  profile.apply_slope(lanes_of(slopes, entries_), lanes_of(state.values.data(), entries_));
  std::transform(slopes, slopes + entries_, rest, slopes,
                 [](Batch a, Batch b) { return pmul(a, b); });

  const auto add = [&](std::optional<Index> slot, double constant, auto entry) {
    if (slot) {
      add_symmetric_product(u, size_, out + *slot * size_,
                            [entry, times = broadcast(constant)](Index i, Index j, Index t) {
                              return pmul(times, entry(i, j, t));
                            });
    }
  };
  for (const Tangent& tangent : factor.tangents) {
    const Batch* x = state.features.data() + tangent.feature * size_;
    const Batch* v = column(tangent.column);
    const double rate = tangent.rate * factor.scales[tangent.feature] * profile.unit();
    if (profile.metric() == Metric::kL1Distance) {
      add(tangent.slot, rate, [=](Index i, Index j, Index t) {
        return pmul(slopes[t], with_sign_of(psub(x[i], x[j]), psub(v[i], v[j])));
      });
    } else {
      add(tangent.slot, 2 * rate, [=](Index i, Index j, Index t) {
        return pmul(pmul(slopes[t], psub(x[i], x[j])), psub(v[i], v[j]));
      });
    }
  }
  add(factor.gamma_slot, profile.gamma,
      [=](Index /*i*/, Index /*j*/, Index t) { return pmul(slopes[t], metrics[t]); });
  add(factor.coef0_slot, profile.coef0,
      [=](Index /*i*/, Index /*j*/, Index t) { return slopes[t]; });
  // k = (1 + s)^-α, where s is inversely proportional to α.
  add(factor.alpha_slot, -1,
      [=, alpha = broadcast(profile.alpha)](Index /*i*/, Index /*j*/, Index t) {
        const Batch exponent = pmul(alpha, Eigen::internal::generic_log1p(metrics[t]));
        return pmadd(pmul(rest[t], values[t]), exponent, pmul(slopes[t], metrics[t]));
      });
}

}  // namespace gramian
