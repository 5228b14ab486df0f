// Compiled kernels, loaded once for each thread that runs them.
#include "runtime/sim/Module.h"

#include "runtime/sim/Compile.h"
#include "runtime/support/Error.h"
#include "runtime/support/Files.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <span>
#include <sstream>

namespace hpk::sim {
namespace {

/// Gives `kernel` the variables that are not another kernel's, and lays out its LDS.
void addVariables(KernelCopy &kernel, const ModuleContents &contents) {
  constexpr std::string_view ldsTag = "[abi:lds]";
  for (const Variable &variable : std::span(contents.variables, contents.variableCount)) {
    // Names are like `wave::tile[abi:lds]`.
    Region region{.begin = variable.begin, .bytes = variable.bytes, .name = variable.name};
    if (size_t scopeEnd = region.name.rfind("::"); scopeEnd != std::string::npos) {
      std::string scope = region.name.substr(0, scopeEnd);
      auto isOwner = [&](const Kernel &other) { return scope == other.name; };
      if (!isOwner(kernel.entry) &&
          std::ranges::any_of(std::span(contents.kernels, contents.kernelCount), isOwner))
        continue;
      region.name.erase(0, scopeEnd + 2);
    }
    region.kind = Region::Kind::Constant;
    if (region.name.ends_with(ldsTag)) {
      region.name.resize(region.name.size() - ldsTag.size());
      region.kind = Region::Kind::Lds;
      // The element type is not known, but its alignment divides the array's size.
      Size alignment = Size(1) << std::min(4, std::countr_zero(region.bytes));
      region.ldsOffset = (kernel.ldsBytes + alignment - 1) / alignment * alignment;
      kernel.ldsBytes = region.ldsOffset + region.bytes;
    }
    kernel.variables.push_back(std::move(region));
  }
}

} // namespace

struct Module::Copy {
  explicit Copy(const std::string &library) {
    // The loader tells libraries apart by their files, so each copy gets its own.
    ScratchFolder scratch;
    std::filesystem::path path = scratch.path() / "module.so";
    writeFileAtomically(path, library);
    handle.reset(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
    void *open = handle ? dlsym(handle.get(), "hpk_sim_module") : nullptr;
    if (!open)
      throw Error(HPK_DEVICE_ERROR, std::string("sim: cannot load the kernels: ") + dlerror());

    const ModuleContents &contents = *reinterpret_cast<const ModuleContents *(*)()>(open)();
    for (const Kernel &entry : std::span(contents.kernels, contents.kernelCount))
      addVariables(kernels.emplace_back(KernelCopy{entry}), contents);
  }

  std::unique_ptr<void, int (*)(void *)> handle{nullptr, dlclose};
  std::vector<KernelCopy> kernels;
};

Module::Module(std::string text) : source(std::move(text)), library(compileModule(source)) {
  copies.push_back(std::make_unique<Copy>(library));
  for (const KernelCopy &kernel : copies[0]->kernels)
    handles.emplace_back(kernel.entry).module = this;
}

Module::~Module() = default;

Kernel &Module::findKernel(const std::string &name) {
  for (Kernel &handle : handles)
    if (name == handle.name)
      return handle;
  throw Error(HPK_DEVICE_ERROR, "sim: the source has no kernel `" + name + "`");
}

const KernelCopy &Module::copyFor(const Kernel &kernel, size_t thread) {
  while (copies.size() <= thread)
    copies.push_back(std::make_unique<Copy>(library));
  auto handle = std::ranges::find(handles, kernel.function, &Kernel::function);
  return copies[thread]->kernels[handle - handles.begin()];
}

std::string Module::quoteLine(Site site) const {
  Dl_info place;
  if (!site || !dladdr(site, &place))
    return "";
  // A return address is one past its call.
  int number = sourceLineAt(library, Address(site) - Address(place.dli_fbase) - 1);
  if (number == 0)
    return "";
  std::istringstream lines(source);
  std::string line;
  for (int i = 0; i < number; ++i)
    std::getline(lines, line);
  line.erase(0, line.find_first_not_of(" \t"));
  return std::string(sourceName) + ":" + std::to_string(number) + ": " + line;
}

} // namespace hpk::sim
