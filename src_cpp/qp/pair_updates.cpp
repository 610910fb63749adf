#include "qp/pair_updates.hpp"

#include <cmath>
#include <utility>

#include "linalg/simd.hpp"
#include "runtime/buffer.hpp"

namespace gramian {
namespace {

// The least value that a scan has met, and its position, lane by lane.
template <class T>
class ArgMin {
 public:
  void offer(const Packet<T>& values) {
    positions_ = pselect(pcmp_lt(values, least_), next_, positions_);
    least_ = pmin(least_, values);
    next_ = padd(next_, broadcast(static_cast<T>(kLanes<T>)));
  }

  T value() const { return Eigen::internal::predux_min(least_); }

  Index position() const {
    const Packet<T> lost = pcmp_lt(broadcast(value()), least_);
    return static_cast<Index>(Eigen::internal::predux_min(pselect(lost, next_, positions_)));
  }

 private:
  Packet<T> least_ = broadcast(std::numeric_limits<T>::infinity());
  Packet<T> positions_ = broadcast(T{0});
  Packet<T> next_ = Eigen::internal::plset<Packet<T>>(0);
};

template <class T>
class PairUpdater {
 public:
  PairUpdater(std::span<Variable> variables, std::span<T* const> block,
              const PerGroup<Extremes>& extremes)
      : variables_(variables),
        block_(block),
        length_(round_up(std::ssize(variables), kLanes<T>)),
        unit_(largest_gap(extremes)),
        gradient_(Buffer<T>::zeros(length_)),
        diagonal_(Buffer<T>::zeros(length_)) {
    for (int g = 0; g < kMaxGroups; ++g) {
      if (std::isfinite(extremes[g].gap())) {
        groups_.emplace_back(g, length_);
      }
    }
    T largest = 0;
    for (Index i = 0; i < std::ssize(variables); ++i) {
      const Extremes& ends = extremes[variables[i].group];
      const double centre = std::isfinite(ends.gap()) ? ends.min_rising + ends.gap() / 2 : 0;
      gradient_[i] =
          static_cast<T>(std::clamp((variables[i].linear - centre) / unit_, -kFar, kFar));
      diagonal_[i] = block[i][i];
      std::fill(block[i] + variables.size(), block[i] + length_, T{0});
      update_barriers(i);
      largest = std::max(largest, std::abs(diagonal_[i]));
    }
    least_curvature_ = std::max(static_cast<T>(1e-20) * (largest > 0 ? largest : 1),
                                std::numeric_limits<T>::min());
  }

  Index solve(double target, Index max_updates) {
    shift_gradient(0, 0, 0);
    for (Index updates = 0; updates < max_updates; ++updates) {
      Pair best;
      T gap = 0;
      for (const Group& group : groups_) {
        const Pair pair = choose_partner(group, gap);
        best = pair.gain > best.gain ? pair : best;
      }
      // A gap that has exploded means negative curvature and no bounds, which the caller handles.
      if (gap * unit_ <= target || !(best.gain > 0) || gap > kFar || !move(best)) {
        return updates;
      }
    }
    return max_updates;
  }

 private:
  static constexpr T kBarrier = std::numeric_limits<T>::infinity();
  static constexpr double kFar = 1e15;

  // A barrier is 0 where a variable of this group can move that way, and infinite elsewhere.
  struct Group {
    Group(int group, Index length)
        : number(group), rising_barrier(length), falling_barrier(length) {
      std::fill_n(rising_barrier.data(), length, kBarrier);
      std::fill_n(falling_barrier.data(), length, kBarrier);
    }

    int number;
    Buffer<T> rising_barrier;
    Buffer<T> falling_barrier;
    Index lowest = 0;  // the rising variable with the least gradient
  };

  struct Pair {
    Index rising = 0;
    Index falling = 0;
    T gain = 0;
  };

  // Curvature below this is rounding, or an indefinite kernel: take a long step instead.
  T min_curvature(Index i) const {
    return std::numeric_limits<T>::epsilon() * std::abs(diagonal_[i]) + least_curvature_;
  }

  // Also raises `gap` to the group's.
  Pair choose_partner(const Group& group, T& gap) const {
    const Index i = group.lowest;
    const T* row = block_[i];
    const T* gradient = gradient_.data();
    const T* diagonal = diagonal_.data();
    const T* barrier = group.falling_barrier.data();
    const Packet<T> lowest = broadcast(gradient[i] + group.rising_barrier[i]);
    const Packet<T> own_diagonal = broadcast(diagonal[i]);
    const Packet<T> floor = broadcast(-min_curvature(i));
    const Packet<T> zero = broadcast(T{0});
    Packet<T> widest = zero;
    ArgMin<T> loss;
    for (Index j = 0; j < length_; j += kLanes<T>) {
      const Packet<T> slope = pmax(psub(psub(load(gradient + j), lowest), load(barrier + j)), zero);
      const Packet<T> minus_curvature =
          psub(pmadd(broadcast(T{2}), load(row + j), psub(zero, own_diagonal)), load(diagonal + j));
      widest = pmax(widest, slope);
      loss.offer(pdiv(pmul(slope, slope), pmin(minus_curvature, floor)));
    }
    gap = std::max(gap, Eigen::internal::predux_max(widest));
    return {i, loss.position(), -loss.value()};
  }

  // False if the step is too small to change either value.
  bool move(Pair pair) {
    const Index i = pair.rising;
    const Index j = pair.falling;
    Variable& rising = variables_[i];
    Variable& falling = variables_[j];
    const T curvature = std::max(diagonal_[i] + diagonal_[j] - 2 * block_[i][j], min_curvature(i));
    const double step = std::min({unit_ * (gradient_[j] - gradient_[i]) / curvature,
                                  rising.high - rising.value, falling.value - falling.low});
    const double risen = stepped(rising.value, step, rising.high);
    const double fallen = stepped(falling.value, -step, falling.low);
    if (!std::isfinite(step) || (risen == rising.value && fallen == falling.value)) {
      return false;
    }
    rising.value = risen;
    falling.value = fallen;
    update_barriers(i);
    update_barriers(j);
    shift_gradient(i, j, static_cast<T>(step / unit_));
    return true;
  }

  // A value that misses its bound by rounding alone would count as free.
  static double stepped(double value, double step, double bound) {
    const double rounding =
        8 * std::numeric_limits<double>::epsilon() * std::max(std::abs(value), std::abs(step));
    return std::abs(bound - (value + step)) <= rounding ? bound : value + step;
  }

  // Adds step · (K_i - K_j), and finds each group's lowest rising variable on the way.
  void shift_gradient(Index i, Index j, T step) {
    const T* row_i = block_[i];
    const T* row_j = block_[j];
    T* gradient = gradient_.data();
    const Index length = length_;
    for (Group& group : groups_) {
      const Packet<T> factor = broadcast(std::exchange(step, T{0}));  // in the first pass alone
      const T* barrier = group.rising_barrier.data();
      ArgMin<T> lowest;
      for (Index k = 0; k < length; k += kLanes<T>) {
        const Packet<T> shifted =
            pmadd(factor, psub(load(row_i + k), load(row_j + k)), load(gradient + k));
        store(gradient + k, shifted);
        lowest.offer(padd(shifted, load(barrier + k)));
      }
      group.lowest = lowest.position();
    }
  }

  void update_barriers(Index i) {
    for (Group& group : groups_) {
      if (group.number == variables_[i].group) {
        group.rising_barrier[i] = variables_[i].can_rise() ? 0 : kBarrier;
        group.falling_barrier[i] = variables_[i].can_fall() ? 0 : kBarrier;
      }
    }
  }

  std::span<Variable> variables_;
  std::span<T* const> block_;
  Index length_;
  double unit_;
  T least_curvature_ = 0;
  Buffer<T> gradient_;
  Buffer<T> diagonal_;
  std::vector<Group> groups_;
};

}  // namespace

template <class T>
Index update_pairs(std::span<Variable> variables, std::span<T* const> block, double target,
                   Index max_updates) {
  PerGroup<Extremes> extremes;
  for (const Variable& variable : variables) {
    extremes[variable.group].include(variable, variable.linear);
  }
  if (largest_gap(extremes) <= target) {
    return 0;
  }
  return PairUpdater<T>(variables, block, extremes).solve(target, max_updates);
}

template Index update_pairs(std::span<Variable>, std::span<float* const>, double, Index);
template Index update_pairs(std::span<Variable>, std::span<double* const>, double, Index);

}  // namespace gramian
