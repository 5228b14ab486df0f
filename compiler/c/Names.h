// The user's names, changed only where C, C++ or HIP would misread them.
#pragma once

#include "llvm/ADT/StringSet.h"

#include <string>
#include <vector>

namespace hpk::compiler {

/// Hands out names that differ from all those in sight.
class NameScopes {
public:
  std::string declare(llvm::StringRef wanted);
  /// For a name that is already legal, and must stay as it is.
  void reserve(llvm::StringRef name) { taken.insert(name); }

  void enter() { marks.push_back(declared.size()); }
  void leave();

private:
  llvm::StringSet<> taken;
  std::vector<std::string> declared;
  std::vector<size_t> marks;
};

/// The name of a function with C linkage, which must also keep clear of the C library.
std::string cFunctionName(llvm::StringRef wanted);

} // namespace hpk::compiler
