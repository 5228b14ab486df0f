// From source text to a checked program, or to tidy source text.
#pragma once

#include "dsl/Program.h"

#include <map>
#include <optional>
#include <string>

namespace hpk::dsl {

struct CheckOptions {
  /// Empty means the file's last kernel.
  std::string kernel;
  /// `-D NAME=VALUE`: sizes, types and constants. A type that stays unbound is f32.
  std::map<std::string, std::string> defines;
  /// Integer scalar parameters whose values are known. They sharpen the search for accesses out of
  /// bounds, and change nothing in the program.
  std::map<std::string, int64_t> knownScalars;
  /// Checks the parameters alone and leaves the body empty: enough to bind sizes and types.
  bool parametersOnly = false;
};

/// `diagnostics` is ready for standard error. It holds only warnings if there is a value.
template <typename T>
struct Diagnosed {
  std::optional<T> value;
  std::string diagnostics;
};

/// `path` names the text in messages, and imports are looked for beside it.
Diagnosed<Program> check(const std::string &path, std::string text, const CheckOptions &options);

/// The same program with the same comments, laid out in the one standard way.
Diagnosed<std::string> format(const std::string &path, std::string text);

} // namespace hpk::dsl
