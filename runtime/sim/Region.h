// A stretch of memory that kernels may use.
#pragma once

#include <hpk/sim/abi.h>

#include <cstdint>
#include <string>

namespace hpk::sim {

/// Fresh memory is filled with this byte, which makes a NaN of every float type.
inline constexpr int poison = 0xff;

struct Region {
  enum class Kind : uint8_t { Global, Freed, Lds, Constant };

  Address begin = 0;
  Size bytes = 0;
  Kind kind = Kind::Global;
  /// Where an LDS array lies in its workgroup's LDS.
  Size ldsOffset = 0;
  /// Of a variable in the source.
  std::string name;

  bool holds(Address address, Size count) const {
    return address - begin < bytes && count <= bytes - (address - begin);
  }
  Size distanceTo(Address address) const {
    return address < begin           ? begin - address
           : address - begin < bytes ? 0
                                     : address - begin - bytes;
  }
  void *data() const { return reinterpret_cast<void *>(begin); }

  /// "at byte -4 of a buffer of 256 bytes"
  std::string locate(Address address) const {
    const char *noun[] = {"a buffer", "a freed buffer", "the LDS array", "the constant"};
    return "at byte " + std::to_string(int64_t(address - begin)) + " of " + noun[int(kind)] +
           (name.empty() ? "" : " `" + name + "`") + " of " + std::to_string(bytes) + " bytes";
  }
};

} // namespace hpk::sim
