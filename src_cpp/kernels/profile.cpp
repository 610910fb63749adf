#include "kernels/profile.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <string>

#include "linalg/exp2.hpp"

namespace gramian {
namespace {

using std::numbers::log2e;

template <class T>
Packet<T> constant(double value) {
  return broadcast(static_cast<T>(value));
}

template <class T>
Packet<T> power(Packet<T> base, unsigned exponent) {
  Packet<T> result = constant<T>(1);
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 == 1) {
      result = pmul(result, base);
    }
    base = pmul(base, base);
  }
  return result;
}

// Rounding can leave a squared distance below 0, and overflow can leave it infinite or NaN.
template <class T>
Packet<T> clamped(const Packet<T>& s) {
  const Packet<T> far = constant<T>(std::numeric_limits<T>::max() / 4);
  return pselect(pcmp_lt(s, far), pmax(s, constant<T>(0)), far);
}

// (1 + linear·t + quadratic·t²) e^-t
template <class T>
Packet<T> matern(const Packet<T>& s, double linear, double quadratic) {
  const Packet<T> t = psqrt(clamped<T>(s));
  const Packet<T> factor =
      pmadd(pmadd(constant<T>(quadratic), t, constant<T>(linear)), t, constant<T>(1));
  return pmul(factor, exp2_of_minus<T>(pmul(t, constant<T>(log2e))));
}

}  // namespace

Family family_named(std::string_view name) {
  constexpr std::array kNames{
      "linear",   "polynomial",         "sigmoid", "rbf", "laplacian", "matern12", "matern32",
      "matern52", "rational_quadratic", "tanimoto"};
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (name == kNames[i]) {
      return static_cast<Family>(i);
    }
  }
  throw std::invalid_argument("There is no kernel family named " + std::string(name) + ".");
}

Metric Profile::metric() const {
  switch (family) {
    case Family::kLinear:
    case Family::kPolynomial:
    case Family::kSigmoid:
      return Metric::kDotProduct;
    case Family::kLaplacian:
      return Metric::kL1Distance;
    case Family::kTanimoto:
      return Metric::kTanimoto;
    default:
      return Metric::kSquaredDistance;
  }
}

double Profile::unit() const {
  switch (family) {
    case Family::kRbf:
      return std::sqrt(log2e / 2);
    case Family::kLaplacian:
      return log2e;
    case Family::kMatern32:
      return std::numbers::sqrt3;
    case Family::kMatern52:
      return std::sqrt(5.0);
    case Family::kRationalQuadratic:
      return 1 / std::sqrt(2 * alpha);
    default:
      return 1;
  }
}

template <class T>
void Profile::apply(std::span<T> values) const {
  using P = Packet<T>;
  const auto map = [values, factor = constant<T>(amplitude)](auto function) {
    for (std::size_t i = 0; i < values.size(); i += kLanes<T>) {
      store(&values[i], pmul(factor, function(load(&values[i]))));
    }
  };
  const auto affine = [slope = constant<T>(gamma), offset = constant<T>(coef0)](const P& s) {
    return pmadd(slope, s, offset);
  };
  switch (family) {
    case Family::kLinear:
    case Family::kTanimoto:
      return map([](const P& s) { return s; });
    case Family::kPolynomial:
      return map([&, exponent = degree](const P& s) { return power<T>(affine(s), exponent); });
    case Family::kSigmoid:
      return map([&](const P& s) { return Eigen::internal::ptanh(affine(s)); });
    case Family::kRbf:
    case Family::kLaplacian:
      return map([](const P& s) { return exp2_of_minus<T>(pmax(s, constant<T>(0))); });
    case Family::kMatern12:
      return map([](const P& s) { return matern<T>(s, 0, 0); });
    case Family::kMatern32:
      return map([](const P& s) { return matern<T>(s, 1, 0); });
    case Family::kMatern52:
      return map([](const P& s) { return matern<T>(s, 1, 1.0 / 3); });
    case Family::kRationalQuadratic:
      return map([exponent = constant<T>(alpha * log2e)](const P& s) {
        return exp2_of_minus<T>(pmul(exponent, Eigen::internal::generic_log1p(clamped<T>(s))));
      });
  }
}

template void Profile::apply(std::span<float>) const;
template void Profile::apply(std::span<double>) const;

void Profile::apply_slope(std::span<double> metrics, std::span<const double> values) const {
  using P = Packet<double>;
  const auto map = [=](auto function) {
    for (std::size_t i = 0; i < metrics.size(); i += kLanes<double>) {
      store(&metrics[i], function(load(&metrics[i]), load(&values[i])));
    }
  };
  const auto times = [](double factor, const P& x) { return pmul(broadcast(factor), x); };
  const auto affine = [this](const P& s) { return pmadd(broadcast(gamma), s, broadcast(coef0)); };
  switch (family) {
    case Family::kLinear:
    case Family::kTanimoto:
      return map([&](P, P) { return broadcast(amplitude); });
    case Family::kPolynomial:
      return map([&](P s, P) {
        return times(amplitude * degree, power<double>(affine(s), std::max(degree - 1, 0)));
      });
    case Family::kSigmoid:
      return map(
          [&](P, P k) { return psub(broadcast(amplitude), times(1 / amplitude, pmul(k, k))); });
    case Family::kRbf:
    case Family::kLaplacian:
      return map([&](P, P k) { return times(-std::numbers::ln2, k); });
    case Family::kMatern12:
      return map([&](P s, P k) {
        return pand(pcmp_lt(broadcast(0.0), s), times(-0.5, pdiv(k, psqrt(clamped<double>(s)))));
      });
    case Family::kMatern32:
      return map([&](P s, P) { return times(-amplitude / 2, matern<double>(s, 0, 0)); });
    case Family::kMatern52:
      return map([&](P s, P) { return times(-amplitude / 6, matern<double>(s, 1, 0)); });
    case Family::kRationalQuadratic:
      return map([&](P s, P k) { return times(-alpha, pdiv(k, padd(s, broadcast(1.0)))); });
  }
}

double Profile::inner_slope() const {
  return family == Family::kPolynomial || family == Family::kSigmoid ? gamma : 1;
}

double Profile::max_value(double limit) const {
  switch (family) {
    case Family::kLinear:
      return std::abs(amplitude) * limit;
    case Family::kPolynomial:
      return std::abs(amplitude) * std::pow(std::abs(gamma) * limit + std::abs(coef0), degree);
    default:
      return std::abs(amplitude);
  }
}

double Profile::max_slope(double limit) const {
  switch (family) {
    case Family::kPolynomial:
      return std::abs(amplitude * gamma) * degree *
             std::pow(std::abs(gamma) * limit + std::abs(coef0), std::max(degree - 1, 0));
    case Family::kSigmoid:
      return std::abs(amplitude * gamma);
    case Family::kMatern12:
      return std::numeric_limits<double>::infinity();
    case Family::kRationalQuadratic:
      return std::abs(amplitude) * alpha;
    default:
      return std::abs(amplitude);
  }
}

double Profile::squared_cutoff_radius(double negligible) const {
  const double decay = std::max(std::log(std::abs(amplitude) / negligible), 0.0);
  const auto square = [](double x) { return x * x; };
  switch (family) {
    case Family::kRbf:
      return decay * log2e;
    case Family::kLaplacian:  // the L1 distance is never less than the Euclidean
      return square(decay * log2e);
    case Family::kMatern12:
      return square(decay);
    case Family::kMatern32:
    case Family::kMatern52:  // (1 + t + t²/3) e^-t ≤ 5 e^(-3t/4)
      return square((decay + std::log(5.0)) * 4 / 3);
    case Family::kRationalQuadratic:
      return std::expm1(decay / alpha);
    default:
      return std::numeric_limits<double>::infinity();
  }
}

}  // namespace gramian
