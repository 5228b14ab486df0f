// Words the ways out of the faults that Faults.cpp finds, in the program's own terms.
#pragma once

#include "dsl/Program.h"

namespace hpk::dsl {

/// `bound + shift` as the source would spell it, if `bound` is a constant that was written with
/// names: `N-2` rather than 510.
std::optional<std::string> spellWithNames(const Expr &bound, int64_t shift);

/// If `assign` starts a variable as a copy of an array with a boundary rule, how to keep the rule.
std::optional<std::string> adviceOnCopy(const Assign &assign);

/// What to write instead of a `=` that meets another.
std::string adviceOnCollision(const Assign &assign);

} // namespace hpk::dsl
