// Decimal text to the nearest double, whatever the locale.
#pragma once

#include <optional>
#include <string_view>

namespace gramian {

// The value of [+-]digits[.digits][(e|E)[+-]digits], where one side of the point may be empty.
// There is none if `text` is anything else, or if the value overflows.
std::optional<double> parse_decimal(std::string_view text);

}  // namespace gramian
