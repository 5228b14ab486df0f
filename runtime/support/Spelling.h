// Finds the name that a user probably meant. Needs no library, so that every part can use it.
#pragma once

#include <algorithm>
#include <cctype>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hpk {

/// How many insertions, deletions, replacements and exchanges of neighbours turn one word into the
/// other, ignoring case.
inline size_t editDistance(std::string_view from, std::string_view to) {
  auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  std::vector<size_t> row(to.size() + 1), above = row, twoAbove = row;
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    twoAbove.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      size_t replacement = same(from[i - 1], to[j - 1]) ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + replacement});
      if (i > 1 && j > 1 && same(from[i - 1], to[j - 2]) && same(from[i - 2], to[j - 1]))
        row[j] = std::min(row[j], twoAbove[j - 2] + 1);
    }
  }
  return row.back();
}

/// The first of the closest `names`, if it is close enough for `word` to be a slip.
inline std::optional<std::string> closestName(std::string_view word,
                                              const std::vector<std::string> &names) {
  std::optional<std::string> closest;
  size_t bound = std::min(word.size(), (word.size() + 2) / 3 + 1);
  for (const std::string &name : names) {
    if (size_t distance = editDistance(word, name); distance < bound) {
      bound = distance;
      closest = name;
    }
  }
  return closest;
}

/// "; did you mean `name`?" to end a message with, or nothing.
inline std::string didYouMean(std::string_view word, const std::vector<std::string> &names) {
  std::optional<std::string> closest = closestName(word, names);
  return closest ? "; did you mean `" + *closest + "`?" : "";
}

} // namespace hpk
