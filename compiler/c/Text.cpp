#include "compiler/c/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace hpk::compiler {

using llvm::StringRef;

std::string quoted(StringRef text) {
  std::string literal = "\"";
  for (unsigned char c : text) {
    if (c == '\0')
      literal += "\\0\" \"";
    else if (c == '"' || c == '\\' || (c == '?' && literal.back() == '?'))
      literal += {'\\', static_cast<char>(c)};
    else if (llvm::isPrint(c))
      literal += static_cast<char>(c);
    else
      literal += llvm::formatv("\\{0}{1}{2}", c >> 6, c >> 3 & 7, c & 7).str();
  }
  return literal + "\"";
}

std::string commentText(StringRef text) {
  std::string safe;
  for (char c : text) {
    char last = safe.empty() ? ' ' : safe.back();
    if ((last == '*' && c == '/') || (last == '/' && c == '*') || (last == '?' && c == '?'))
      safe += ' ';
    safe += llvm::isPrint(c) && c != '\\' ? c : '_';
  }
  return safe;
}

/// How much a break just before `rest`, which follows `before` and a space, hurts the reader.
static int penaltyOf(char before, StringRef rest, int depth) {
  int penalty = 9;
  if (before == ',' || before == ';' || rest.starts_with("\""))
    penalty = 0;
  else if (rest.starts_with("? ") || rest.starts_with(": "))
    penalty = 1;
  else if (rest.starts_with("&& ") || rest.starts_with("|| "))
    penalty = 2;
  else if (rest.starts_with("+ ") || rest.starts_with("- "))
    penalty = 3;
  else if (rest.starts_with("* ") || rest.starts_with("/ "))
    penalty = 4;
  else if (before != '=')
    penalty = 100;
  return 5 * depth + penalty;
}

std::string wrapLine(StringRef line, size_t indent) {
  constexpr size_t columns = 100, continuation = 4, shortestLine = 24;
  // Every space outside a string literal and the arguments of a template, with its penalty.
  std::vector<std::pair<size_t, int>> breaks;
  int depth = 0, templates = 0;
  bool inString = false;
  for (size_t at = 0; at < line.size(); ++at) {
    char c = line[at];
    if (c == '\\')
      ++at;
    else if (c == '"')
      inString = !inString;
    else if (inString)
      continue;
    else if (c == '<' && at > 0 && std::isalnum(static_cast<unsigned char>(line[at - 1])))
      ++templates; // An operator would have a space before it.
    else if (templates > 0)
      templates -= c == '>';
    else if (c == ' ' && at > 0)
      breaks.emplace_back(at, penaltyOf(line[at - 1], line.substr(at + 1), depth));
    else
      depth += StringRef("([{").contains(c) - StringRef(")]}").contains(c);
  }

  std::string text;
  size_t start = 0, margin = indent;
  auto next = breaks.begin();
  while (margin + line.size() - start > columns) {
    // The best break that fits; failing that, the first.
    auto best = breaks.end();
    for (;
         next != breaks.end() && (best == breaks.end() || margin + next->first - start <= columns);
         ++next)
      if (best == breaks.end() || best->first - start < shortestLine ||
          next->second <= best->second)
        best = next;
    if (best == breaks.end())
      break;
    text += std::string(margin, ' ') + line.slice(start, best->first).str() + "\n";
    start = best->first + 1;
    margin = indent + continuation;
    next = best + 1;
  }
  return text + std::string(margin, ' ') + line.substr(start).str() + "\n";
}

} // namespace hpk::compiler
