// A kernel is a profile, a function of one number, applied to a metric between two points.
//
// The points are first multiplied by the user's scales and by `unit()`, which is chosen to leave
// the least work per entry. With s the metric between such points, and t = √s:
//
//     family               metric             profile (times the amplitude)
//     linear               dot product        s
//     polynomial           dot product        (γs + c)^degree
//     sigmoid              dot product        tanh(γs + c)
//     rbf                  squared distance   2^-s
//     laplacian            L1 distance        2^-s
//     matern12             squared distance   e^-t
//     matern32             squared distance   (1 + t) e^-t
//     matern52             squared distance   (1 + t + t²/3) e^-t
//     rational_quadratic   squared distance   (1 + s)^-α
//     tanimoto             of tanimoto.hpp    s
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace gramian {

enum class Metric : std::uint8_t { kDotProduct, kSquaredDistance, kL1Distance, kTanimoto };

// These don't change when both points are shifted.
constexpr bool is_distance(Metric metric) {
  return metric == Metric::kSquaredDistance || metric == Metric::kL1Distance;
}

enum class Family : std::uint8_t {
  kLinear,
  kPolynomial,
  kSigmoid,
  kRbf,
  kLaplacian,
  kMatern12,
  kMatern32,
  kMatern52,
  kRationalQuadratic,
  kTanimoto,
};

// Takes the names in the table above.
Family family_named(std::string_view name);

struct Profile {
  Family family = Family::kRbf;
  double amplitude = 1;
  double gamma = 1;
  double coef0 = 0;
  int degree = 1;
  double alpha = 1;

  Metric metric() const;
  double unit() const;

  // Replaces each metric by the kernel's value. The count must be a whole number of packets.
  template <class T>
  void apply(std::span<T> values) const;

  // Replaces each metric s by dk/du, given the kernel's values there. The argument u is γs + c
  // where the profile has those, and otherwise s, and `inner_slope` is du/ds. The slope of matern12
  // at 0 is taken as 0.
  void apply_slope(std::span<double> metrics, std::span<const double> values) const;
  double inner_slope() const;

  // Upper bounds on |k| and on |dk/ds| where |s| ≤ limit. The slope of matern12 is unbounded.
  double max_value(double limit) const;
  double max_slope(double limit) const;

  // For a distance metric: the bound on the slope, as a share of the amplitude.
  double relative_slope() const { return max_slope(0) / max_value(0); }

  // For a distance metric: a squared Euclidean distance beyond which |k| ≤ negligible.
  double squared_cutoff_radius(double negligible) const;
};

}  // namespace gramian
