#include "primal/hessian.hpp"

#include <cmath>

#include "linalg/band.hpp"
#include "linalg/triangular.hpp"
#include "runtime/tuning.hpp"

namespace gramian {

Hessian::Hessian(const PrimalForm& form, ThreadPool& pool)
    : form_(form),
      pool_(pool),
      size_(form.dimension() + kMaxGroups),
      stride_(round_up(size_, kStrip)),
      sum_(size_ * stride_) {}

void Hessian::clear() {
  std::ranges::fill(sum_, 0.0);
  terms_ = {};
}

// The first task adds to the sum itself, and each other to a matrix of its own.
void Hessian::add(std::span<const Term> terms) {
  if (terms.empty()) {
    return;
  }
  for (const Term& term : terms) {
    terms_[term.group] += term.sigma > 0 ? 1 : -1;
  }
  const Index count = std::ssize(terms);
  const Index most_tasks =
      std::min(tuning::kMaxHessianTasks, 1 + tuning::kMaxPartialEntries / std::ssize(sum_));
  const Index length = std::max(ceil_div(count, most_tasks), tuning::kMinTermsPerTask);
  std::vector<std::vector<double>> parts(ceil_div(count, length) - 1);
  const double operations =
      static_cast<double>(count) * form_.cost_per_point * form_.cost_per_point;
  pool_.for_each_piece(count, length, operations, [&](Range piece) {
    double* sum = sum_.data();
    if (piece.begin > 0) {
      std::vector<double>& part = parts[piece.begin / length - 1];
      part.resize(sum_.size());
      sum = part.data();
    }
    for (Index first = piece.begin; first < piece.end; first += tuning::kTermsAtOnce) {
      pool_.checkpoint();
      const auto some = slice(terms, piece.piece(first, tuning::kTermsAtOnce));
      form_.rows->is_sparse() ? add_sparse(some, sum) : add_dense(some, sum);
    }
  });
  for (const std::vector<double>& part : parts) {
    std::ranges::transform(sum_, part, sum_.begin(), std::plus());
  }
}

// The tiles' depth runs over the terms: their rows are features of σz, and their strips those of z.
void Hessian::add_dense(std::span<const Term> terms, double* sum) const {
  const Index depth = std::ssize(terms);
  const Index pitch = depth | 1;  // so that a term's features fall in different cache sets
  Buffer<double> scaled(size_ * pitch);
  Buffer<double> strips(stride_ * depth);
  std::vector<double> z(stride_);
  for (Index t = 0; t < depth; ++t) {
    std::copy_n(form_.rows->dense_row(terms[t].row), form_.dimension(), z.begin());
    for (int g = 0; g < kMaxGroups; ++g) {
      z[form_.dimension() + g] = g == terms[t].group ? -1 : 0;
    }
    for (Index k = 0; k < size_; ++k) {
      scaled[k * pitch + t] = terms[t].sigma * z[k];
    }
    for (Index left = 0; left < stride_; left += kStrip) {
      std::copy_n(&z[left], kStrip, &strips[left * depth + t * kStrip]);
    }
  }
  std::vector<const double*> rows(size_);
  for (Index k = 0; k < size_; ++k) {
    rows[k] = &scaled[k * pitch];
  }
  for (Index left = 0; left < size_; left += kStrip) {
    const auto at = [corner = sum + left * stride_ + left, stride = stride_](Index r, Index c) {
      return corner + r * stride + c;
    };
    dense_tiles<double>(
        slice(rows, {left, size_}), &strips[left * depth], depth, MultiplyAdd(),
        [at](Index r, Index c) { return load(at(r, c)); },
        [at](Index r, Index c, Packet<double> total) { store(at(r, c), total); });
  }
}

void Hessian::add_sparse(std::span<const Term> terms, double* sum) const {
  for (const Term& term : terms) {
    const SparseRow<double> x = form_.rows->sparse_row(term.row);
    for (Index i = 0; i < x.size; ++i) {
      const SparseRow<double> up_to_diagonal{x.features, x.values, i + 1};
      up_to_diagonal.add_to(sum + x.features[i] * stride_, term.sigma * x.values[i]);
    }
    const Index multiplier = form_.dimension() + term.group;
    x.add_to(sum + multiplier * stride_, -term.sigma);
    sum[multiplier * stride_ + multiplier] += term.sigma;
  }
}

std::vector<double> Hessian::solve(std::span<const double> b, double empty_curvature) const {
  std::vector<double> diagonal(size_);
  for (Index k = 0; k < size_; ++k) {
    diagonal[k] =
        std::abs(sum_[k * stride_ + k]) + (k < form_.dimension() ? 1 / form_.amplitude : 0);
  }
  for (int g = 0; g < kMaxGroups; ++g) {
    diagonal[form_.dimension() + g] += terms_[g] > 0 ? 0 : empty_curvature;
  }
  double raised = 8 * std::numeric_limits<double>::epsilon();
  const BandSource matrix = [&](Band& band, Range rows, Index first) {
    for (Index r = rows.begin; r < rows.end; ++r) {
      for (Index k = 0; k < first + r; ++k) {
        band.at(r, k) = sum_[(first + r) * stride_ + k];
      }
      band.at(r, first + r) = (1 + raised) * diagonal[first + r];
    }
  };
  const BandSource vector = [&](Band& band, Range /*rows*/, Index /*first*/) {
    for (Index k = 0; k < size_; ++k) {
      band.at(0, k) = b[k];
    }
  };
  while (raised < 1) {
    try {
      Progress unheard;
      std::vector<double> solution(size_);
      apply_factor(Cholesky(size_, matrix, {}, pool_, unheard), FactorAction::kSolve, 1, vector,
                   solution, pool_);
      return solution;
    } catch (const NotPositiveDefinite&) {
      raised *= 16;
    }
  }
  return {};
}

}  // namespace gramian
