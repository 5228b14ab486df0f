// Tells builds of a loaded program or library apart, for cache keys.
#include "runtime/support/Cache.h"

#include <algorithm>
#include <cstring>
#include <link.h>
#include <span>
#include <sys/stat.h>

namespace hpk {
namespace {

using Segment = ElfW(Phdr);

std::span<const Segment> segmentsOf(const dl_phdr_info &object) {
  return {object.dlpi_phdr, object.dlpi_phnum};
}

bool holds(const dl_phdr_info &object, uintptr_t address) {
  return std::ranges::any_of(segmentsOf(object), [&](const Segment &segment) {
    return segment.p_type == PT_LOAD &&
           address - (object.dlpi_addr + segment.p_vaddr) < segment.p_memsz;
  });
}

std::string hexadecimal(std::span<const unsigned char> bytes) {
  std::string text;
  for (unsigned char byte : bytes)
    for (int nibble : {byte >> 4, byte & 15})
      text += "0123456789abcdef"[nibble];
  return text;
}

/// Empty if the linker left no such note.
std::string gnuBuildId(const dl_phdr_info &object) {
  for (const Segment &segment : segmentsOf(object)) {
    if (segment.p_type != PT_NOTE)
      continue;
    size_t alignment = segment.p_align == 8 ? 8 : 4;
    auto aligned = [&](size_t offset) { return (offset + alignment - 1) / alignment * alignment; };
    const auto *notes = reinterpret_cast<const unsigned char *>(object.dlpi_addr + segment.p_vaddr);
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto &note = *reinterpret_cast<const ElfW(Nhdr) *>(notes + offset);
      size_t name = offset + sizeof note, description = aligned(name + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
          std::memcmp(notes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
        return hexadecimal({notes + description, note.n_descsz});
      offset = aligned(description + note.n_descsz);
    }
  }
  return {};
}

std::string sizeAndTime(const dl_phdr_info &object) {
  struct stat file{};
  stat(*object.dlpi_name ? object.dlpi_name : "/proc/self/exe", &file);
  return std::to_string(file.st_size) + "@" + std::to_string(file.st_mtim.tv_sec) + "." +
         std::to_string(file.st_mtim.tv_nsec);
}

} // namespace

std::string buildIdOf(const void *address) {
  struct Search {
    uintptr_t address;
    std::string id;
  } search{reinterpret_cast<uintptr_t>(address), {}};
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *state) {
        auto &search = *static_cast<Search *>(state);
        if (!holds(*object, search.address))
          return 0;
        search.id = gnuBuildId(*object);
        if (search.id.empty())
          search.id = sizeAndTime(*object);
        return 1;
      },
      &search);
  return search.id;
}

} // namespace hpk
