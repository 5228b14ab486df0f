// Lays out words in lines of at most 100 columns, breaking the outermost groups first.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hpk::dsl::syntax {

/// One statement or declaration head, as words in nested groups with places to break between them.
///
/// A group that fits on the rest of its line stays there. One that does not breaks a line wherever
/// the piece up to its next break would not fit, and goes on at its indent.
class Layout {
public:
  enum class Indent : uint8_t {
    /// Under the group's first word, if that leaves room.
    Aligned,
    /// Four columns right of the line on which the group begins.
    Hanging,
  };

  void word(std::string_view text) { items.push_back({Item::Word, std::string(text)}); }
  /// A space, or a new line.
  void softBreak() { items.push_back({Item::SoftBreak}); }
  /// A space, or a new line if that saves breaking the rest of the group.
  void wholeBreak() { items.push_back({Item::WholeBreak}); }
  /// A comment, after the last word or on a line of its own. What follows starts a new line.
  void comment(std::string_view text, bool isOnOwnLine);
  void open(Indent indent) { items.push_back({Item::Open, {}, indent}); }
  void close() { items.push_back({Item::Close}); }

  /// The lines, with no newline after the last.
  std::string render(size_t indent) const;

private:
  struct Item {
    enum Kind : uint8_t { Word, SoftBreak, WholeBreak, Comment, OwnLineComment, Open, Close } kind;
    std::string text;
    Indent indent = Indent::Hanging;
  };

  size_t widthAfter(size_t position) const;

  std::vector<Item> items;
};

} // namespace hpk::dsl::syntax
