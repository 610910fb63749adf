#include "smo/certificate.hpp"

#include <cmath>
#include <utility>

#include "gram/symmetric.hpp"
#include "runtime/tuning.hpp"

namespace gramian {
namespace {

template <class T>
void add_at(Context& context, const Expansion<T>& function, Indices points, double skipping_share,
            std::vector<double>& kernel_sums) {
  std::vector<double> values = gather(kernel_sums, points);
  const Index entries = add_values(context.set.gram, function, gather(context.iterate.rows, points),
                                   context.skipping(skipping_share), values, context.pool);
  require_finite(values);
  const Index skipped =
      context.set.spatial_index ? function.size() * std::ssize(points) - entries : 0;
  context.counters.traffic += {entries, skipped, 0};
  for (std::size_t i = 0; i < points.size(); ++i) {
    kernel_sums[points[i]] = values[i];
  }
}

}  // namespace

template <class T>
void restore(Context& context, const std::vector<StalePoints>& stale) {
  Iterate& iterate = context.iterate;
  for (const StalePoints& batch : stale) {
    add_at(context, iterate.change_since<T>(batch), batch.points, tuning::kDescentSkipping,
           iterate.kernel_sums);
  }
  iterate.skipped_error +=
      context.set.spatial_index ? tuning::kDescentSkipping * context.settings.tol : 0;
}

Certificate::Certificate(Context& context)
    : context_(context),
      iterate_(context.iterate),
      errors_(iterate_.points()),
      is_exact_(iterate_.points()),
      exact_kernel_sums_(iterate_.points()),
      exact_weights_(iterate_.points()) {}

void Certificate::inherit(const KnownSums& known) {
  errors_ = known.errors;
  iterate_.kernel_sums = exact_kernel_sums_ = known.values;
  exact_weights_ = known.weights;
  inherited_rounding_ = known.rounding;
  for (Index p = 0; p < iterate_.points(); ++p) {
    is_exact_[p] = errors_[p] == 0;
    iterate_.path_lengths[p] = std::abs(iterate_.weights[p] - known.weights[p]);
  }
}

KnownSums Certificate::known_sums(const Verdict& verdict) const {
  return {iterate_.rows, iterate_.weights, iterate_.kernel_sums, errors_, verdict.gap_error / 2};
}

template <class T>
Verdict Certificate::certify(DescentResult descent) {
  was_exact_ = std::exchange(is_exact_, std::vector<bool>(iterate_.points()));
  is_stale_.assign(iterate_.points(), false);
  descent_error_ = 0;
  bound_failed_ = false;
  std::vector<bool> starts_shrunk(iterate_.points());
  for (const StalePoints& batch : descent.stale) {
    for (const Index point : batch.points) {
      is_stale_[point] = true;
      starts_shrunk[point] = batch.started_shrunk;
    }
  }
  const bool is_fast = std::is_same_v<T, float> && !context_.settings.full_certificate;
  may_use_symmetry_ = is_fast && !context_.set.spatial_index && !context_.set.gram.primal();
  if (is_fast) {
    add_float32_errors();
  } else {
    std::ranges::fill(errors_, kInfinity);
  }

  // A stale Kβ is a good guess at which points will be uncertain. Those need no restoring.
  std::vector<Index> guessed = uncertain_points(descent.extremes);
  std::erase_if(guessed, [&](Index point) {
    return starts_shrunk[point] && iterate_.weights[point] == 0 && errors_[point] < kInfinity;
  });
  recompute(guessed);
  for (StalePoints& batch : descent.stale) {
    std::erase_if(batch.points, [this](Index point) { return is_exact_[point]; });
  }
  restore<T>(context_, descent.stale);
  is_stale_.assign(iterate_.points(), false);
  recompute(uncertain_points(certain_extremes()));
  if (bound_failed_) {
    for (Index p = 0; p < iterate_.points(); ++p) {
      errors_[p] = is_exact_[p] ? 0 : kInfinity;
    }
    recompute(uncertain_points(descent.extremes));
  }

  exact_weights_ = iterate_.weights;
  std::ranges::fill(iterate_.path_lengths, 0.0);
  iterate_.skipped_error = 0;
  ++context_.counters.certificates;
  ++issued_;
  const double skipped =
      context_.set.spatial_index ? tuning::kCertificateSkipping * context_.settings.tol : 0;
  const double rounding = iterate_.rounding() + inherited_rounding_;
  return {certain_extremes(), 2 * (rounding + static_cast<double>(issued_) * skipped),
          descent_error_};
}

double Certificate::path_norm() const {
  const std::vector<double>& path_lengths = iterate_.path_lengths;
  return std::sqrt(
      std::transform_reduce(path_lengths.begin(), path_lengths.end(), path_lengths.begin(), 0.0));
}

double Certificate::typical_error() const {
  const std::vector<Index> sample = evenly_spaced(iterate_.rows, 64);
  double error = 0;
  for (const Index row : sample) {
    error += context_.set.gram.bounds(row).float32_error / static_cast<double>(sample.size());
  }
  return error * path_norm();
}

void Certificate::add_float32_errors() {
  const double path = path_norm();
  double net_change = 0;
  for (Index p = 0; p < iterate_.points(); ++p) {
    net_change += std::abs(iterate_.weights[p] - exact_weights_[p]);
  }
  const double skipped = iterate_.skipped_error + tuning::kDescentSkipping * context_.settings.tol;
  context_.pool.scan(iterate_.points(), [&](Range piece) {
    for (Index p = piece.begin; p < piece.end; ++p) {
      errors_[p] += float32_error(iterate_.bounds[p], path, net_change) + skipped;
    }
  });
}

// The support vectors and the points that might attain these extremes, unless already exact.
std::vector<Index> Certificate::uncertain_points(const PerGroup<Extremes>& extremes) const {
  const std::vector<Index> uncertain =
      context_.pool.indices_where(std::ssize(iterate_.variables), [&](Index i) {
        const Variable& variable = iterate_.variables[i];
        const Extremes& ends = extremes[variable.group];
        const double gradient = iterate_.gradient(variable);
        const double error = errors_[variable.point];
        return !is_exact_[variable.point] &&
               (variable.value != 0 || error == kInfinity ||
                (variable.can_rise() && gradient - error <= ends.min_rising) ||
                (variable.can_fall() && gradient + error >= ends.max_falling));
      });
  std::vector<bool> is_uncertain(iterate_.points());
  for (const Index i : uncertain) {
    is_uncertain[iterate_.variables[i].point] = true;
  }
  return context_.pool.indices_where(iterate_.points(),
                                     [&](Index point) -> bool { return is_uncertain[point]; });
}

// The true extremes are at least this far apart.
PerGroup<Extremes> Certificate::certain_extremes() const {
  PerGroup<Extremes> extremes;
  for (const Variable& variable : iterate_.variables) {
    extremes[variable.group].include(variable, iterate_.gradient(variable),
                                     errors_[variable.point]);
  }
  return extremes;
}

void Certificate::recompute(Indices points) {
  if (points.empty()) {
    return;
  }
  Expansion<double> whole;
  Expansion<double> change;
  for (Index p = 0; p < iterate_.points(); ++p) {
    whole.add(iterate_.rows[p], iterate_.weights[p]);
    change.add(iterate_.rows[p], iterate_.weights[p] - exact_weights_[p]);
  }
  std::vector<Index> from_last;
  std::vector<Index> from_nothing;
  for (const Index point : points) {
    if (was_exact_[point] && change.size() < whole.size()) {
      from_last.push_back(point);
    } else {
      from_nothing.push_back(point);
      exact_kernel_sums_[point] = 0;
    }
  }
  add_at(context_, change, from_last, tuning::kCertificateSkipping, exact_kernel_sums_);
  // The first certificate's main work is the support vectors' own square.
  const auto is_support = [this](Index point) { return iterate_.weights[point] != 0; };
  if (may_use_symmetry_ && std::ranges::count_if(from_nothing, is_support) == whole.size()) {
    const std::vector<double> values = own_values(context_.set.gram, whole, context_.pool);
    require_finite(values);
    for (auto value = values.begin(); const Index point : from_nothing) {
      exact_kernel_sums_[point] = is_support(point) ? *value++ : 0;
    }
    std::erase_if(from_nothing, is_support);
    context_.counters.traffic.computed += whole.size() * whole.size() / 2;
  }
  add_at(context_, whole, from_nothing, tuning::kCertificateSkipping, exact_kernel_sums_);

  for (const Index point : points) {
    const double error =
        is_stale_[point] ? 0 : std::abs(iterate_.kernel_sums[point] - exact_kernel_sums_[point]);
    if (issued_ == 0 || was_exact_[point]) {  // elsewhere, it is an earlier descent's
      descent_error_ = std::max(descent_error_, error);
    }
    bound_failed_ = bound_failed_ || error > errors_[point] / 2;
    iterate_.kernel_sums[point] = exact_kernel_sums_[point];
    errors_[point] = 0;
    is_exact_[point] = true;
  }
  context_.counters.certified_points += std::ssize(points);
}

template void restore<float>(Context&, const std::vector<StalePoints>&);
template void restore<double>(Context&, const std::vector<StalePoints>&);
template Verdict Certificate::certify<float>(DescentResult);
template Verdict Certificate::certify<double>(DescentResult);

}  // namespace gramian
