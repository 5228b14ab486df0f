// Loads a kernel that `hpkc --emit lib` compiled.
#pragma once

#include "runtime/run/Manifest.h"

#include <hpk/call.h>

namespace hpk::run {

struct Library {
  Manifest manifest;
  hpk_entry entry;
  /// The variant that takes stores. Null if there is none.
  hpk_entry pieces = nullptr;

  /// Throws the compiler's reason if there is none.
  hpk_entry requirePieces(hpk_status status) const;
};

/// Throws if it is not one of ours, or not for this processor. It stays loaded, unless that is a
/// `copy` of the file, which the caller may unload.
Library loadLibrary(const std::string &path, const std::string &copy = "");

} // namespace hpk::run
