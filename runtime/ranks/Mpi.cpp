// Finds the plugin for MPI, and the launcher's word.
#include "runtime/ranks/Mpi.h"

#include "runtime/ranks/Settings.h"

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <filesystem>

namespace hpk::ranks {
namespace {

std::optional<int> numberIn(const char *variable) {
  const char *text = std::getenv(variable);
  int number = 0;
  if (!text || std::from_chars(text, text + std::strlen(text), number).ec != std::errc())
    return std::nullopt;
  return number;
}

const MpiPlugin &openPlugin() {
  Dl_info runtime{};
  dladdr(reinterpret_cast<void *>(&openPlugin), &runtime);
  std::filesystem::path file = runtime.dli_fname ? runtime.dli_fname : "";
  file.replace_filename("libhpk_mpi.so");
  // Global, since some MPIs load parts of themselves that look for their symbols there.
  if (void *library = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL))
    if (void *plugin = dlsym(library, HPK_MPI_PLUGIN))
      return *static_cast<MpiPlugin *>(plugin);
  throw Error(HPK_UNAVAILABLE, std::string("cannot use MPI: ") + dlerror() +
                                   "; install MPI (libopenmpi-dev on Debian) and build again");
}

} // namespace

const MpiPlugin &loadMpi() {
  static const MpiPlugin &plugin = openPlugin();
  return plugin;
}

Membership launchedAs() {
  // Open MPI's mpirun, MPICH's, and srun, which either may have used to start its own daemons.
  constexpr std::pair<const char *, const char *> launchers[] = {
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
      {"PMI_RANK", "PMI_SIZE"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
  if (settingOf("HPK_MPI", 0, 1) != 0)
    for (auto [rank, size] : launchers)
      if (numberIn(rank) && numberIn(size) >= 1)
        return {*numberIn(rank), *numberIn(size)};
  return {};
}

} // namespace hpk::ranks
