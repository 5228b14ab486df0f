// How C++ code below the C interface fails.
#pragma once

#include <hpk/runtime.h>

#include <stdexcept>
#include <string>

namespace hpk {

/// The message is for users: it names the place and the cause, and has no closing newline.
class Error : public std::runtime_error {
public:
  Error(hpk_status status, const std::string &message)
      : std::runtime_error(message), status(status) {}
  hpk_status status;
};

} // namespace hpk
