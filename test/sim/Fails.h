// Checks the Error that an action throws.
#pragma once

#include "runtime/support/Error.h"

#include <gtest/gtest.h>

#include <functional>

namespace hpk::test {

/// Whether `action` fails with `status` and a message that has each of `parts`.
inline testing::AssertionResult fails(const std::function<void()> &action,
                                      const std::vector<std::string> &parts,
                                      hpk_status status = HPK_DEVICE_ERROR) {
  try {
    action();
  } catch (const Error &error) {
    std::string message = error.what();
    if (error.status != status)
      return testing::AssertionFailure() << "status " << error.status << ": " << message;
    for (const std::string &part : parts)
      if (message.find(part) == message.npos)
        return testing::AssertionFailure() << "no \"" << part << "\" in: " << message;
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it did not fail";
}

} // namespace hpk::test
