// The way to MPI. Only a plugin links it, which is loaded when it is first needed.
#pragma once

#include "runtime/ranks/Communicator.h"

namespace hpk::ranks {

/// The plugin exports this as HPK_MPI_PLUGIN, a name that differs from release to release.
struct MpiPlugin {
  /// Starts MPI, and gives the team of all its processes.
  std::shared_ptr<Communicator> (*start)();
  /// For a program that has started MPI. `communicator` is a handle of Fortran's.
  std::shared_ptr<Communicator> (*join)(int64_t communicator);
  void (*end)();
};

/// Throws HPK_UNAVAILABLE if the plugin or its MPI is missing.
const MpiPlugin &loadMpi();

/// The rank and size that a launcher such as mpirun has put into the environment, or else 0 and 1.
Membership launchedAs();

} // namespace hpk::ranks
