// Whole files and scratch folders. Failures throw an Error with the path and the system's reason.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace hpk {

std::string readFile(const std::filesystem::path &path);

/// Readers see the old file or the new one, never a part.
void writeFileAtomically(const std::filesystem::path &path, std::string_view contents);

/// A private folder that is removed with its contents.
class ScratchFolder {
public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;

  const std::filesystem::path &path() const { return folder; }

private:
  std::filesystem::path folder;
};

} // namespace hpk
