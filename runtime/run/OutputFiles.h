// Files that a command replaces together or not at all.
#pragma once

#include "runtime/files/Array.h"
#include "runtime/run/Signals.h"
#include "runtime/support/Files.h"

namespace hpk::run {

/// Whether two paths lead to one regular file, which need not exist yet.
bool isSameFile(const std::string &first, const std::string &second);

class OutputFiles {
public:
  OutputFiles() = default;
  ~OutputFiles();

  /// Makes `add` refuse this path. `role` is what the file is: "the source".
  void protect(const std::string &path, const std::string &role);

  /// Throws now if the file cannot be written. It stays as it is until `commit`.
  files::ByteSink add(const std::string &path);

  /// The last step of a command: from here on, signals do not interrupt it.
  void commit();

private:
  /// Paths and their roles.
  std::vector<std::pair<std::string, std::string>> taken;
  std::list<AtomicFile> drafts;
  OnSignal removal{[this] { drafts.clear(); }};
};

} // namespace hpk::run
