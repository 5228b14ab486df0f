// Runs other programs, never through a shell.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace hpk {

struct ProcessResult {
  bool succeeded;
  /// Standard output and standard error together.
  std::string output;
};

/// Throws if the program cannot be started.
ProcessResult runProcess(const std::vector<std::string> &command);

/// `HPK_CLANG` if it is set, else the clang++ that the build found, else one on the PATH.
/// Throws HPK_UNAVAILABLE with what it tried and with `purpose` ("to link a library").
std::string findClang(const std::string &purpose);

} // namespace hpk
