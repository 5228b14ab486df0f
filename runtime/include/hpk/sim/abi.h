// How a kernel that is compiled for `sim` and the simulator call each other.
// Not for direct use. It includes nothing, which keeps kernels quick to compile.
#ifndef HPK_SIM_ABI_H
#define HPK_SIM_ABI_H

namespace hpk::sim {

using Address = __UINTPTR_TYPE__;
using Size = __SIZE_TYPE__;
/// The return address of a call in a kernel, which tells its instructions apart.
using Site = const void *;

/// Kernels that are linked into a program must have been built for this version.
inline constexpr int abiVersion = 1;

enum class Access : unsigned char { Read, Write, AtomicRead, AtomicUpdate };

constexpr bool reads(Access access) { return access != Access::Write; }
constexpr bool writes(Access access) {
  return access == Access::Write || access == Access::AtomicUpdate;
}

/// What the lanes of a wave do together. Each has a struct of operands.
enum class WaveOperation : unsigned char { Permute };

struct PermuteOperands {
  int sourceLane, value, result;
};

/// What the running lane sees of the machine. A call that finds a fault does not return.
struct Context {
  unsigned thread[3], workgroup[3], workgroupThreads[3], gridThreads[3];
  unsigned laneInWave;

  /// Called before the access is made.
  void (*access)(Context *, Address, Size bytes, Size alignment, Access, Site);
  void (*barrier)(Context *, Site);
  void (*waveOperation)(Context *, WaveOperation, void *operands, Site);
};

/// The driver's handle for a kernel.
struct Kernel {
  int version;
  const char *name;
  void (*function)();
  /// Runs `function` as one lane.
  void (*run)(void (*function)(), Context *, void *const *arguments);
  int argumentCount;
  const Size *argumentBytes;
  /// From __launch_bounds__; 0 if that is not known.
  int maxThreads;
  /// The simulator's own record of the module; null for a kernel that is linked into the program.
  void *module;
};

/// AddressSanitizer's description of a static variable.
struct Variable {
  Address begin;
  Size bytes, bytesWithPadding;
  const char *name;
  Address unused[4];
};

/// What a compiled module exports as `hpk_sim_module`.
struct ModuleContents {
  const Kernel *kernels;
  Size kernelCount;
  const Variable *variables;
  Size variableCount;
};

} // namespace hpk::sim

#endif
