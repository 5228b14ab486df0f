// What the front end's tests share: check a text, and look at the result as text.
#pragma once

#include "dsl/Frontend.h"
#include "test/dsl/Printer.h"

#include <gtest/gtest.h>

#include <sstream>

namespace hpk::dsl {

using Defines = std::map<std::string, std::string>;

/// The body in checked form, or else the diagnostics.
inline std::string checked(const std::string &text, const Defines &defines = {}) {
  Diagnosed<Program> result = check("t.hpk", text, {.defines = defines});
  return result.value ? print(result.value->body) : result.diagnostics;
}

/// The text after "error: " or the like, a line for each diagnostic of that kind.
inline std::string messages(const std::string &diagnostics, const std::string &kind) {
  std::istringstream lines(diagnostics);
  std::string found, label = ": " + kind + ": ";
  for (std::string line; std::getline(lines, line);)
    if (size_t at = line.find(label); at != std::string::npos && !line.starts_with(' '))
      found += (found.empty() ? "" : "\n") + line.substr(at + label.size());
  return found;
}

inline std::string diagnose(const std::string &text, const CheckOptions &options = {}) {
  Diagnosed<Program> result = check("t.hpk", text, options);
  EXPECT_EQ(result.value.has_value(), messages(result.diagnostics, "error").empty()) << text;
  return result.diagnostics;
}

inline std::string errors(const std::string &text, const Defines &defines = {}) {
  return messages(diagnose(text, {.defines = defines}), "error");
}

inline std::string helps(const std::string &text, const Defines &defines = {}) {
  return messages(diagnose(text, {.defines = defines}), "help");
}

inline std::string kernel(const std::string &parameters, const std::string &body) {
  return "kernel k(" + parameters + ") { " + body + " }";
}

inline std::string repeated(const std::string &text, size_t times) {
  std::string all;
  for (size_t n = 0; n < times; ++n)
    all += text;
  return all;
}

/// A piece of source, and what is expected of it.
struct Case {
  const char *source, *expected;
};
using Cases = std::initializer_list<Case>;

} // namespace hpk::dsl
