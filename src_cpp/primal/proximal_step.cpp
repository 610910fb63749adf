#include "primal/proximal_step.hpp"

#include <cmath>
#include <utility>

#include "primal/hessian.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

struct Derivatives {
  double first = 0;
  double second = 0;

  Derivatives operator+(const Derivatives& other) const {
    return {first + other.first, second + other.second};
  }
};

class SemismoothNewton {
 public:
  SemismoothNewton(ProximalStep& step, const PrimalForm& form, ThreadPool& pool)
      : step_(step),
        movers_(step.movers),
        form_(form),
        pool_(pool),
        count_(std::ssize(movers_)),
        features_{0, form.dimension()},
        hessian_(form, pool),
        slopes_(count_),
        changes_(count_) {
    for (const Mover& mover : movers_) {
      least_sigma_ = std::min(least_sigma_, mover.sigma);
    }
  }

  bool run(Accuracy accuracy, const std::function<bool()>& may_step) {
    double largest_decrement = 0;
    double decrement = 0;
    double last_error = kInfinity;
    change_values([this](Index i) { return movers_[i].value() - movers_[i].centre; });
    while (true) {
      const double error = function_error(accuracy.squared_norm);
      std::vector<Index> crossed = pool_.indices_where(
          count_, [this](Index i) { return movers_[i].side() != movers_[i].known_side; });
      const bool is_refining =
          crossed.empty() || decrement <= tuning::kNegligibleDecrement * largest_decrement;
      if (error <= accuracy.error || (is_refining && error > last_error / 2)) {
        return true;
      }
      last_error = error;
      if (!may_step()) {
        return false;
      }
      update_hessian(std::exchange(crossed, {}));
      const std::vector<double> ascent = hessian_.solve(step_.gradient, least_sigma_);
      decrement = dot(ascent, step_.gradient);
      if (ascent.empty() || !std::isfinite(decrement)) {
        return false;
      }
      largest_decrement = std::max(largest_decrement, decrement);
      descend(ascent, decrement);
      if (accuracy.is_rough && decrement <= tuning::kRoughDecrement * proximal_term()) {
        return true;
      }
    }
  }

 private:
  // Σ term(i) over the movers, in an order that the threads don't change.
  template <class Term>
  auto sum_over_movers(Term term) const {
    constexpr Index kPerTask = 4096;
    using Sum = decltype(term(0));
    std::vector<Sum> sums(ceil_div(count_, kPerTask));
    pool_.for_each_piece(count_, kPerTask, 50 * static_cast<double>(count_), [&](Range piece) {
      Sum sum{};
      for (Index i = piece.begin; i < piece.end; ++i) {
        sum = sum + term(i);
      }
      sums[piece.begin / kPerTask] = sum;
    });
    return std::accumulate(sums.begin(), sums.end(), Sum{});
  }

  double proximal_term() const {
    return sum_over_movers([this](Index i) {
      const double change = movers_[i].value() - movers_[i].centre;
      return change * change / movers_[i].sigma;
    });
  }

  // A bound on how far Kβ is from w·x, once the sums have been restored.
  double function_error(double squared_norm) const {
    const auto by_normal = slice(step_.gradient, features_);
    const auto by_multipliers = std::span(step_.gradient).last(kMaxGroups);
    return std::sqrt(squared_norm * form_.amplitude * dot(by_normal, by_normal)) +
           squared_norm * std::sqrt(dot(by_multipliers, by_multipliers));
  }

  // It starts afresh once the terms that it has taken are twice those that it holds, which also
  // clears their rounding.
  void update_hessian(Indices crossed) {
    std::vector<Hessian::Term> terms;
    terms.reserve(crossed.size());
    for (const Index i : crossed) {
      Mover& mover = movers_[i];
      const bool was_free = std::exchange(mover.known_side, mover.side()) == 0;
      if (was_free || mover.side() == 0) {
        terms.push_back({step_.rows[i], mover.group, was_free ? -mover.sigma : mover.sigma});
        free_ += was_free ? -1 : 1;
      }
    }
    terms_taken_ += std::ssize(terms);
    if (terms_taken_ > 2 * free_) {
      hessian_.clear();
      terms.clear();
      for (const Index i :
           pool_.indices_where(count_, [this](Index m) { return movers_[m].side() == 0; })) {
        terms.push_back({step_.rows[i], movers_[i].group, movers_[i].sigma});
      }
      terms_taken_ = free_;
    }
    hessian_.add(terms);
  }

  void descend(std::span<const double> ascent, double decrement) {
    pool_.scan(count_, [&](Range piece) {
      for (Index i = piece.begin; i < piece.end; ++i) {
        slopes_[i] = -ascent[features_.end + movers_[i].group];
      }
    });
    const auto of_normal = slice(ascent, features_);
    form_.add_products(of_normal, step_.rows, std::span(slopes_.data(), count_), pool_);
    const double length = line_search(decrement, dot(of_normal, of_normal) / form_.amplitude);
    for (Index k = 0; k < std::ssize(ascent); ++k) {
      step_.unknowns[k] -= length * ascent[k];
      step_.gradient[k] -= k < features_.end ? length * ascent[k] / form_.amplitude : 0;
    }
    change_values([&](Index i) {
      Mover& mover = movers_[i];
      const double before = mover.value();
      mover.target += length * mover.sigma * slopes_[i];
      return mover.value() - before;
    });
  }

  // The derivative along the line is piecewise linear and rising. Its root is found by Newton's
  // method, within a bracket.
  double line_search(double decrement, double least_curvature) const {
    double below = 0;
    double above = kInfinity;
    double length = 1;
    for (int trial = 0; trial < tuning::kMaxLineTrials; ++trial) {
      auto [derivative, curvature] = movers_share(length);
      derivative += length * least_curvature - decrement;
      if (std::abs(derivative) <= tuning::kLineAccuracy * decrement) {
        return length;
      }
      (derivative < 0 ? below : above) = length;
      length -= derivative / (curvature + least_curvature);
      if (const bool is_inside = below < length && length < above; !is_inside) {
        length = std::isfinite(above) ? std::midpoint(below, above) : 2 * below;
      }
    }
    return below;
  }

  // What the movers add to the derivatives at this length.
  Derivatives movers_share(double length) const {
    return sum_over_movers([this, length](Index i) -> Derivatives {
      const Mover& mover = movers_[i];
      const double rate = mover.sigma * slopes_[i];
      const double target = mover.target + length * rate;
      const double value = mover.value_at(target);
      return {(value - mover.value()) * slopes_[i],
              static_cast<double>(value == target) * rate * slopes_[i]};
    });
  }

  // The gradient takes change_of(i), which is called once for each mover.
  template <class Change>
  void change_values(Change change_of) {
    const std::vector<Index> moved = pool_.indices_where(count_, [&](Index i) {
      changes_[i] = change_of(i);
      return changes_[i] != 0;
    });
    Expansion<double> change{std::vector<Index>(moved.size()), std::vector<double>(moved.size())};
    PerGroup<double> sums{};
    for (std::size_t m = 0; m < moved.size(); ++m) {
      change.rows[m] = step_.rows[moved[m]];
      change.weights[m] = changes_[moved[m]];
      sums[movers_[moved[m]].group] += change.weights[m];
    }
    const std::vector<double> normal = form_.normal(change, pool_);
    for (Index k = 0; k < features_.end; ++k) {
      step_.gradient[k] -= normal[k] / form_.amplitude;
    }
    for (int g = 0; g < kMaxGroups; ++g) {
      step_.gradient[features_.end + g] += sums[g];
    }
  }

  ProximalStep& step_;
  std::vector<Mover>& movers_;
  const PrimalForm& form_;
  ThreadPool& pool_;
  Index count_;
  Range features_;  // of the unknowns
  Hessian hessian_;
  Buffer<double> slopes_;  // by which each r falls along the line
  Buffer<double> changes_;
  double least_sigma_ = kInfinity;
  Index free_ = 0;
  Index terms_taken_ = 0;  // since the Hessian's last fresh start
};

}  // namespace

bool ProximalStep::take(const PrimalForm& form, Accuracy accuracy,
                        const std::function<bool()>& may_step, ThreadPool& pool) {
  return SemismoothNewton(*this, form, pool).run(accuracy, may_step);
}

}  // namespace gramian
