// Chooses where the lines of one statement break.
#include "dsl/syntax/Layout.h"

#include "dsl/Source.h"

namespace hpk::dsl::syntax {
namespace {

constexpr size_t lineWidth = 100, hangingIndent = 4;
/// Beyond this column there is too little room to align under a bracket.
constexpr size_t lastAlignedColumn = 48;

} // namespace

void Layout::comment(std::string_view text, bool isOnOwnLine) {
  items.push_back({isOnOwnLine ? Item::OwnLineComment : Item::Comment, std::string(text)});
}

/// The columns from a break to the next one that is not inside a later part of its group.
size_t Layout::widthAfter(size_t position) const {
  size_t width = 0;
  int depth = 0;
  bool isGroupOver = false;
  for (size_t n = position + 1; n < items.size() && width <= lineWidth; ++n) {
    switch (items[n].kind) {
    case Item::Word: width += countCharacters(items[n].text); break;
    case Item::Open: ++depth; break;
    case Item::Close: isGroupOver |= --depth < 0; break;
    case Item::SoftBreak:
    case Item::WholeBreak:
      if (depth == 0 || isGroupOver)
        return width;
      ++width;
      break;
    default: return width;
    }
  }
  return width;
}

std::string Layout::render(size_t indent) const {
  std::string text(indent, ' ');
  size_t column = indent, lineIndent = indent;
  struct Group {
    size_t indent;
    bool isBroken = false, hasBrokenPart = false;
  };
  std::vector<Group> groups{{indent + hangingIndent}};
  bool isLineOver = false;

  auto write = [&](std::string_view word) {
    text += word;
    column += countCharacters(word);
  };
  auto trim = [&] { text.erase(text.find_last_not_of(' ') + 1); };
  auto newLine = [&] {
    trim();
    column = lineIndent = groups.back().indent;
    groups.back().isBroken = true;
    groups.back().hasBrokenPart = false;
    text.append("\n").append(column, ' ');
    isLineOver = false;
  };

  for (size_t n = 0; n < items.size(); ++n) {
    const Item &item = items[n];
    if (isLineOver && item.kind != Item::Close)
      newLine();
    switch (item.kind) {
    case Item::Word:
      write(column == lineIndent && item.text.starts_with(' ') ? item.text.substr(1) : item.text);
      break;
    case Item::SoftBreak:
    case Item::WholeBreak: {
      const Group &group = groups.back();
      size_t width = widthAfter(n);
      bool helps = item.kind == Item::SoftBreak ? column > group.indent + 1
                                                : group.indent + width <= lineWidth;
      // What follows a part that took several lines would look like more of that part.
      if (column > lineIndent && ((helps && column + 1 + width > lineWidth) || group.hasBrokenPart))
        newLine();
      else if (column > lineIndent)
        write(" ");
      break;
    }
    case Item::Comment:
    case Item::OwnLineComment:
      if (item.kind == Item::OwnLineComment && column > lineIndent)
        newLine();
      if (column > lineIndent) {
        trim();
        write(" ");
      }
      write(item.text);
      isLineOver = true;
      break;
    case Item::Open:
      groups.push_back({item.indent == Indent::Aligned && column <= lastAlignedColumn
                            ? column
                            : std::min(lineIndent + hangingIndent, indent + lastAlignedColumn)});
      break;
    case Item::Close: {
      Group part = groups.back();
      groups.pop_back();
      groups.back().hasBrokenPart |= part.isBroken || part.hasBrokenPart;
      break;
    }
    }
  }
  return text;
}

} // namespace hpk::dsl::syntax
