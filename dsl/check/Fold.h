// What each operation of a checked program gives for known numbers.
#pragma once

#include "dsl/Program.h"

#include <span>

namespace hpk::dsl {

/// As in Constant: booleans are the integers 0 and 1.
using Number = std::variant<int64_t, double>;

/// `type` is the result's. There is no result for an integer division by zero.
std::optional<Number> fold(Operator op, Element type, std::span<const Number> operands);

/// The meaning of Convert.
Number foldConversion(Element to, Number value);

/// The operator that a reduction repeats, and its result for no values.
Operator combinerOf(Reduction::Kind kind);
Number emptyValueOf(Reduction::Kind kind, Element type);

} // namespace hpk::dsl
