#include "gp/vecchia.hpp"

#include <cmath>
#include <limits>

namespace gramian {
namespace {

// One task's sums, kept lane by lane.
class TermSums {
 public:
  TermSums(const Neighbourhoods& all, const VecchiaTerms& terms)
      : terms_(terms),
        batch_(all, 0),
        size_(batch_.size()),
        columns_(terms.values.columns),
        parameters_(terms.differentiate ? all.formula->slots + 1 : 0),
        solved_(round_up(columns_ + parameters_, BatchCholesky::kRows)),
        vectors_(Buffer<Batch>::zeros(solved_ * size_)),
        z_(columns_),
        v_(columns_),
        log_determinant_(Buffer<Batch>::zeros(1 + parameters_)),
        moments_(Buffer<Batch>::zeros((1 + parameters_) * (terms.basis_size + 1) * columns_)),
        information_(Buffer<Batch>::zeros(parameters_ * parameters_)) {}

  void add(Range targets, ThreadPool& pool) {
    batch_.factorise(targets, pool);
    const double rounding = 16 * std::sqrt(size_) * std::numeric_limits<double>::epsilon();
    batch_.require_pivots({0, size_}, rounding);
    batch_.gather(terms_.values, terms_.target_values, vectors_.data());
    if (parameters_ > 0) {
      write_derivatives();
    }
    batch_.factor().solve_lower(vectors_.data(), solved_);

    Batch weight = broadcast(0.0);
    std::ranges::copy(slice(terms_.weights, targets), lanes_of(&weight).begin());
    const Batch log_pivot = Eigen::internal::plog(batch_.factor().pivot(size_ - 1));
    log_determinant_[0] = pmadd(weight, log_pivot, log_determinant_[0]);
    for (Index column = 0; column < columns_; ++column) {
      z_[column] = w(column)[size_ - 1];
      v_[column] = pmul(z_[column], pmul(weight, broadcast(0.5)));
    }
    add_moments(0);
    for (Index s = 0; s < parameters_; ++s) {
      add_parameter(s, weight);
    }
  }

  VecchiaSums totals() const {
    const auto reduced = [](const Buffer<Batch>& sums) {
      std::vector<double> totals(sums.size());
      std::transform(sums.data(), sums.data() + sums.size(), totals.begin(),
                     [](Batch sum) { return predux(sum); });
      return totals;
    };
    return {parameters_, reduced(log_determinant_), reduced(moments_), reduced(information_)};
  }

 private:
  Batch* w(Index column) { return vectors_.data() + column * size_; }
  Batch* c(Index s) { return w(columns_ + s); }

  // Writes (∂C/∂θ_s) u, where u = L⁻ᵀe. For the added variance, that is u itself.
  void write_derivatives() {
    Batch* u = c(parameters_ - 1);
    std::fill(c(0), u + size_, broadcast(0.0));
    u[size_ - 1] = broadcast(1.0);
    batch_.factor().solve_upper(u, size_);
    batch_.kernel().add_derivatives(u, c(0));
    for (Index s = 0; s < parameters_; ++s) {
      batch_.clear_dummies(c(s));
    }
  }

  // aᵀb, with the last entries counted half.
  Batch half_last_product(const Batch* a, const Batch* b) const {
    Batch even = pmul(a[size_ - 2], b[size_ - 2]);
    Batch odd = pmul(pmul(a[size_ - 1], b[size_ - 1]), broadcast(0.5));
    for (Index i = 0; i < size_ - 2; i += 2) {
      even = pmadd(a[i], b[i], even);
      odd = pmadd(a[i + 1], b[i + 1], odd);
    }
    return padd(even, odd);
  }

  void add_parameter(Index s, Batch weight) {
    log_determinant_[1 + s] = pmadd(weight, c(s)[size_ - 1], log_determinant_[1 + s]);
    for (Index column = 0; column < columns_; ++column) {
      v_[column] = Eigen::internal::pnegate(pmul(weight, half_last_product(w(column), c(s))));
    }
    add_moments(1 + s);
    for (Index t = 0; t <= s; ++t) {
      Batch& sum = information_[s * parameters_ + t];
      information_[t * parameters_ + s] = sum = pmadd(weight, half_last_product(c(s), c(t)), sum);
    }
  }

  // Adds z vᵀ + v zᵀ to one layer of the moments.
  void add_moments(Index layer) {
    Batch* sum = moments_.data() + layer * (terms_.basis_size + 1) * columns_;
    for (Index row = 0; row <= terms_.basis_size; ++row) {
      for (Index j = 0; j < columns_; ++j, ++sum) {
        const Index i = row < terms_.basis_size ? row : j;
        *sum = pmadd(z_[i], v_[j], pmadd(v_[i], z_[j], *sum));
      }
    }
  }

  const VecchiaTerms& terms_;
  NeighbourhoodBatch batch_;
  Index size_;
  Index columns_;
  Index parameters_;
  Index solved_;
  Buffer<Batch> vectors_;  // the columns of W, and then each c_s
  Buffer<Batch> z_;
  Buffer<Batch> v_;
  Buffer<Batch> log_determinant_;
  Buffer<Batch> moments_;
  Buffer<Batch> information_;
};

}  // namespace

VecchiaSums vecchia_sums(const Neighbourhoods& all, const VecchiaTerms& terms, ThreadPool& pool) {
  constexpr Index kMostTasks = 128;
  const Index length = round_up(ceil_div(all.targets.rows + 1, kMostTasks), 16 * kBatchSize);
  std::vector<VecchiaSums> shares(ceil_div(all.targets.rows, length));
  pool.for_each_piece(all.targets.rows, length, all.operations(), [&](Range piece) {
    TermSums sums(all, terms);
    for (Index first = piece.begin; first < piece.end; first += kBatchSize) {
      sums.add(piece.piece(first, kBatchSize), pool);
    }
    shares[piece.begin / length] = sums.totals();
  });
  VecchiaSums total = TermSums(all, terms).totals();
  for (const VecchiaSums& share : shares) {
    for (const auto sum :
         {&VecchiaSums::log_determinant, &VecchiaSums::moments, &VecchiaSums::information}) {
      std::ranges::transform(total.*sum, share.*sum, (total.*sum).begin(), std::plus());
    }
  }
  return total;
}

}  // namespace gramian
