// The text of <hpk/device.h> and its parts, so that kernels compile where none are installed.
#pragma once

#include <filesystem>
#include <span>

namespace hpk {

struct Header {
  /// As it is included.
  const char *name;
  const char *text;
};

std::span<const Header> deviceHeaders();

/// Makes `folder` one that they can be included from.
void writeHeaders(std::span<const Header> headers, const std::filesystem::path &folder);

} // namespace hpk
