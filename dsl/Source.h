// Source text, and places in it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hpk::dsl {

/// One file, without its byte-order mark and with every line ending in `\n`.
struct SourceFile {
  std::string path;
  std::string text;
  std::vector<uint32_t> lineStarts;
};

/// The bytes [begin, end) of a file.
struct SourceRange {
  const SourceFile *file = nullptr;
  uint32_t begin = 0, end = 0;

  /// Both count from 1; a column counts characters, not bytes.
  unsigned line() const;
  unsigned column() const;
  std::string_view text() const;
  /// `path:line:column`
  std::string position() const;
};

} // namespace hpk::dsl
