// Writes a file in the one standard layout.
#pragma once

#include "dsl/syntax/Tree.h"

namespace hpk::dsl::syntax {

/// `tokens` are those that `file` was parsed from.
std::string formatFile(const File &file, const std::vector<Token> &tokens);

} // namespace hpk::dsl::syntax
