// From tokens to a syntax tree.
#pragma once

#include "dsl/syntax/Tree.h"

namespace hpk::dsl::syntax {

/// Reports every statement and declaration that does not parse, and then returns nothing.
std::optional<File> parseFile(const std::vector<Token> &tokens, Diagnostics &diagnostics);

/// What may follow the `=` of a `const`, which is also what `-D` may give.
std::optional<Expr> parseConstant(const std::vector<Token> &tokens);

} // namespace hpk::dsl::syntax
