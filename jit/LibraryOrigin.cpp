// Serves the one variant of a compiled library.
#include "jit/Origin.h"
#include "runtime/run/Library.h"
#include "runtime/run/Messages.h"
#include "runtime/support/Files.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

namespace hpk::embed {
namespace {

using run::quote;

/// The loader knows a library by its name, so it would answer for a file that has been built again
/// with the old code. A copy in memory has a name of its own, and nobody can overwrite it.
class PrivateCopy {
public:
  explicit PrivateCopy(const std::string &path) {
    std::string bytes = readFile(path);
    file = memfd_create("hpk-library", MFD_CLOEXEC);
    name = "/proc/self/fd/" + std::to_string(file);
    if (file < 0 || !(std::ofstream(name, std::ios::binary) << bytes << std::flush)) {
      std::string reason = std::strerror(errno);
      close(file);
      throw Error(HPK_UNAVAILABLE, "cannot load " + quote(path) + ": " + reason);
    }
  }

  ~PrivateCopy() {
    if (void *handle = find()) {
      dlclose(handle); // What `find` took,
      dlclose(handle); // and what loading it did.
    }
    // A library that refuses to go keeps its name from the next.
    if (!find())
      close(file);
  }
  PrivateCopy(const PrivateCopy &) = delete;
  PrivateCopy &operator=(const PrivateCopy &) = delete;

  std::string name;

private:
  void *find() const { return dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD); }

  int file;
};

class LibraryVariant final : public Variant {
public:
  explicit LibraryVariant(const run::Library &library)
      : Variant(library.manifest), library(library) {}

  hpk_entry whole() override { return library.entry; }
  hpk_entry pieces(int) override { return library.requirePieces(HPK_INVALID_ARGUMENT); }

private:
  const run::Library library;
};

class LibraryOrigin final : public Origin {
public:
  LibraryOrigin(hpk_device *device, const std::string &path) : copy(path) {
    run::Library library = run::loadLibrary(path, copy.name);
    manifest = library.manifest;
    std::string target = hpk_device_target(device);
    if ((manifest.target == "cpu") != (target == "cpu"))
      run::fail(quote(path) + " was compiled for " + manifest.target + ", and cannot run on " +
                hpk_device_name(device) + "; compile it with " + quote("--target " + target));
    variant = std::make_shared<LibraryVariant>(library);
  }

  std::shared_ptr<const run::Manifest> manifestFor(const Defines &) override {
    return std::make_shared<run::Manifest>(manifest);
  }
  std::shared_ptr<Variant> variantFor(const Defines &) override { return variant; }

private:
  PrivateCopy copy;
  std::shared_ptr<Variant> variant;
};

} // namespace

std::unique_ptr<Origin> originOfLibrary(hpk_device *device, const std::string &path) {
  return std::make_unique<LibraryOrigin>(device, path);
}

} // namespace hpk::embed
