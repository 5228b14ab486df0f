// The spelling and layout of C++ text.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace hpk::compiler {

/// A string literal with exactly these bytes. It is cut in pieces after each NUL.
std::string quoted(llvm::StringRef text);

/// `text` without anything that could end either kind of comment, or extend it.
std::string commentText(llvm::StringRef text);

/// One statement, indented, in lines of 100 columns where it can be broken.
std::string wrapLine(llvm::StringRef line, size_t indent);

} // namespace hpk::compiler
