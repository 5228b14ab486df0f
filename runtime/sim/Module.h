// Compiled kernels, loaded once for each thread that runs them.
#pragma once

#include "runtime/sim/Region.h"

#include <memory>
#include <vector>

namespace hpk::sim {

/// A kernel as one thread runs it.
struct KernelCopy {
  Kernel entry;
  /// The LDS arrays and constants that it may use.
  std::vector<Region> variables;
  Size ldsBytes = 0;
};

class Module {
public:
  explicit Module(std::string source);
  ~Module();

  /// Throws if the source has no such kernel.
  Kernel &findKernel(const std::string &name);

  /// Loads the library for `thread` if it has none yet, so only one thread may call this at a time.
  const KernelCopy &copyFor(const Kernel &kernel, size_t thread);

  /// "kernels.hip:12: out[i] = 0;", or nothing.
  std::string quoteLine(Site site) const;

private:
  struct Copy;

  std::string source, library;
  std::vector<std::unique_ptr<Copy>> copies;
  std::vector<Kernel> handles;
};

} // namespace hpk::sim
