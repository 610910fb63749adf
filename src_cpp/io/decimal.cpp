#include "io/decimal.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace gramian {
namespace {

// Up to these, integers and powers of ten are doubles.
constexpr std::int64_t kLargestExact = std::int64_t{1} << 53;
constexpr std::array kPowersOfTen = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                     1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

bool take(std::string_view& text, char wanted) {
  const bool found = text.starts_with(wanted);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

int take_sign(std::string_view& text) { return !take(text, '+') && take(text, '-') ? -1 : 1; }

// Appends the leading digits of `text` to `number`, which stops growing once it is inexact.
std::string_view take_digits(std::string_view& text, std::int64_t& number) {
  std::size_t count = 0;
  for (; count < text.size() && text[count] >= '0' && text[count] <= '9'; ++count) {
    number = std::min(10 * number + (text[count] - '0'), kLargestExact + 1);
  }
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

// Most macOS targets lack std::from_chars for doubles. strtod rounds correctly too, and the
// locale has no say in a number that is written without a decimal point.
double round_digits(std::string_view whole, std::string_view fraction, std::int64_t exponent) {
  std::string text;
  text.reserve(whole.size() + fraction.size() + 8);
  text.append(whole).append(fraction).append("e").append(std::to_string(exponent));
  return std::strtod(text.c_str(), nullptr);
}

}  // namespace

std::optional<double> parse_decimal(std::string_view text) {
  const int sign = take_sign(text);
  std::int64_t significand = 0;
  const std::string_view whole = take_digits(text, significand);
  const std::string_view fraction = take(text, '.') ? take_digits(text, significand) : "";
  std::int64_t exponent = 0;
  if (take(text, 'e') || take(text, 'E')) {
    const int exponent_sign = take_sign(text);
    if (take_digits(text, exponent).empty()) return std::nullopt;
    exponent *= exponent_sign;
  }
  if (!text.empty() || (whole.empty() && fraction.empty())) return std::nullopt;
  exponent -= std::ssize(fraction);

  // One operation on exact operands rounds once (Clinger 1990).
  if (significand <= kLargestExact && std::abs(exponent) < std::ssize(kPowersOfTen)) {
    const auto digits = static_cast<double>(significand);
    const double power = kPowersOfTen[std::abs(exponent)];
    return sign * (exponent < 0 ? digits / power : digits * power);
  }
  const double size = round_digits(whole, fraction, exponent);
  return std::isfinite(size) ? std::optional(sign * size) : std::nullopt;
}

}  // namespace gramian
