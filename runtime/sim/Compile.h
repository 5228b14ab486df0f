// Turns HIP source into an instrumented shared library, with the host's clang.
#pragma once

#include <string>
#include <string_view>

namespace hpk::sim {

/// The name that the source has in clang's messages and in the library's line table.
inline constexpr std::string_view sourceName = "kernels.hip";

/// The library's bytes, from the cache if they are there.
std::string compileModule(const std::string &source);

/// The line of the source that the code at `offset` in `library` came from, or 0.
int sourceLineAt(const std::string &library, size_t offset);

} // namespace hpk::sim
