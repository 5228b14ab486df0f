// Shows a checked program as one line of text, so that a test can state all of it.
#pragma once

#include "dsl/Program.h"

namespace hpk::dsl {

/// Operators are in full parentheses. A constant, a lookup or a reduction of i32 or f32 has the
/// type as a suffix, and one of i64 or f64 has none: `(2.0f32 * u[(i + 1)])`.
std::string print(const Expr &expr);
std::string print(const Block &block);

} // namespace hpk::dsl
