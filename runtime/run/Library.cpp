// Checks a library, and hands it to the dynamic loader.
#include "runtime/run/Library.h"

#include "runtime/run/Messages.h"
#include "runtime/run/Processor.h"
#include "runtime/support/Files.h"

#include <dlfcn.h>
#include <elf.h>

#include <cstring>

namespace hpk::run {
namespace {

/// The loader maps a truncated library without complaint, and crashes when it reads the lost part.
void checkIsWhole(const std::string &path) {
  std::string bytes = readFile(path);
  if (!bytes.starts_with(ELFMAG))
    fail(quote(path) + " is not a library; make one with `hpkc FILE.hpk -o FILE.so`");
  Elf64_Ehdr header{};
  std::memcpy(&header, bytes.data(), std::min(sizeof header, bytes.size()));
  // Linkers put the table of sections last.
  if (bytes.size() < sizeof header ||
      bytes.size() < header.e_shoff + size_t{header.e_shnum} * header.e_shentsize)
    fail(quote(path) + " is truncated");
}

} // namespace

hpk_entry Library::requirePieces(hpk_status status) const {
  if (!pieces)
    throw Error(status, manifest.refusal);
  return pieces;
}

Library loadLibrary(const std::string &path, const std::string &copy) {
  checkIsWhole(path);
  // A bare name would be looked for on the system's paths.
  std::filesystem::path file = std::filesystem::absolute(copy.empty() ? path : copy);
  void *handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    std::string reason = dlerror();
    bool isNewer = reason.find("version `HPK_") != reason.npos;
    fail("cannot load " + quote(path) + ": " + reason +
         (isNewer ? "; it was made by a later hpkc, and needs that one's runtime" : ""));
  }
  const auto *info = static_cast<const hpk_library_info *>(dlsym(handle, "hpk_library"));
  if (!info || !info->manifest || !info->entry)
    fail(quote(path) + " was not made by hpkc: it has no `hpk_library`");

  Library library{parseManifest(path, info->manifest), info->entry};
  if (const auto *second =
          static_cast<const hpk_library_info *>(dlsym(handle, "hpk_library_pieces")))
    library.pieces = second->entry;
  requireProcessor(library.manifest.processor, quote(path));
  return library;
}

} // namespace hpk::run
