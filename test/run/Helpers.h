// What the tests of files and runs share.
#pragma once

#include "runtime/run/Manifest.h"
#include "runtime/support/Error.h"

#include <gtest/gtest.h>

namespace hpk::test {

/// Whether `action` throws an Error whose message has `part` in it.
template <typename Action>
testing::AssertionResult failsWith(const std::string &part, Action action) {
  try {
    action();
  } catch (const Error &error) {
    if (std::string(error.what()).find(part) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline run::Formula constant(files::Number value, files::Element type = files::Element::I64) {
  return {.type = type, .constant = value};
}

inline run::Formula named(const std::string &name) {
  return {.op = run::Formula::Op::Name, .name = name};
}

inline run::Formula binary(run::Formula::Op op, const run::Formula &a, const run::Formula &b) {
  return {.op = op, .type = a.type, .operands = {a, b}};
}

} // namespace hpk::test
