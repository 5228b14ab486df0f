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

  static SourceFile from(std::string path, std::string_view bytes);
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

/// Source text is UTF-8, in which every byte but the first of a character is 10xxxxxx.
constexpr bool startsCharacter(char byte) { return (byte & 0xC0) != 0x80; }
size_t countCharacters(std::string_view text);

} // namespace hpk::dsl
