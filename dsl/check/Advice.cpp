// Words the ways out of the faults that Faults.cpp finds, in the program's own terms.
#include "dsl/check/Advice.h"

#include "dsl/Diagnostics.h"
#include "dsl/check/Walk.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace hpk::dsl {
namespace {

bool isLetter(unsigned char c) { return std::isalpha(c) != 0 || c == '_'; }
bool isWordPart(unsigned char c) { return isLetter(c) || std::isdigit(c) != 0; }
bool isPartOfSum(char c) {
  return isWordPart(c) || std::string_view(" +-*%()").find(c) != std::string_view::npos;
}

/// Takes the `- 1` off `N - 1`, and returns its value.
int64_t takeOffset(std::string &text) {
  size_t sign = text.find_last_not_of(" 0123456789"),
         digits = text.find_first_not_of(' ', sign + 1);
  if (sign == 0 || (text[sign] != '+' && text[sign] != '-') || digits == std::string::npos)
    return 0;
  size_t last = text.find_last_not_of(' ', sign - 1);
  int32_t offset = 0;
  if ((!isWordPart(text[last]) && text[last] != ')') ||
      std::from_chars(&text[digits], text.data() + text.size(), offset).ec != std::errc())
    return 0;
  bool isSubtracted = text[sign] == '-';
  text.resize(last + 1);
  return isSubtracted ? -offset : offset;
}

std::string spell(const Boundary &boundary) {
  switch (boundary.rule) {
  case Boundary::Rule::None: return "none";
  case Boundary::Rule::Clamp: return "clamp";
  case Boundary::Rule::Periodic: return "periodic";
  case Boundary::Rule::Mirror: return "mirror";
  case Boundary::Rule::Constant: break;
  }
  std::string value(boundary.value->where.text());
  return value == "zero" ? value : "constant(" + value + ")";
}

} // namespace

std::optional<std::string> spellWithNames(const Expr &bound, int64_t shift) {
  std::string text(bound.where.text());
  if (!as<Constant>(bound) || std::none_of(text.begin(), text.end(), isLetter) ||
      !std::all_of(text.begin(), text.end(), isPartOfSum) ||
      __builtin_add_overflow(shift, takeOffset(text), &shift))
    return std::nullopt;
  return shift == 0 ? text : text + (shift > 0 ? "+" : "") + std::to_string(shift);
}

std::optional<std::string> adviceOnCopy(const Assign &assign) {
  const Variable &copy = *assign.target;
  const auto *source = as<Read>(*assign.value);
  auto hasRule = [](const Boundary &boundary) { return boundary.rule != Boundary::Rule::None; };
  bool isDeclaration =
      assign.where.file == copy.where.file && assign.where.begin == copy.where.begin;
  if (!isDeclaration || !source || source->boundaries.size() != copy.shape.size() ||
      std::none_of(source->boundaries.begin(), source->boundaries.end(), hasRule))
    return std::nullopt;

  std::vector<std::string> extents, rules;
  for (size_t axis = 0; axis < copy.shape.size(); ++axis) {
    extents.emplace_back(copy.shape[axis]->where.text());
    rules.push_back(spell(source->boundaries[axis]));
  }
  bool areAlike = std::equal(rules.begin() + 1, rules.end(), rules.begin());
  return "a copy does not keep the boundary rule of " + code(source->name) + "; write " +
         code("var " + copy.name + ": " + std::string(nameOf(copy.element)) + "[" +
              joined(extents) + "] boundary " + (areAlike ? rules[0] : "(" + joined(rules) + ")") +
              " = " + source->name + ";");
}

std::string adviceOnCollision(const Assign &assign) {
  const auto *apply = as<Apply>(*assign.value);
  auto readsTarget = [&](const Expr &part) {
    const auto *use = as<Use>(part);
    const auto *read = as<Read>(part);
    return (use && use->variable == assign.target) || (read && read->array == assign.target);
  };
  std::string advice = "all of a `forall` happens at once; ";
  if (apply && (apply->op == Operator::Max || apply->op == Operator::Min) &&
      contains(*assign.value, readsTarget))
    return advice + "use a reduction, as in " +
           code(std::string(assign.where.text()) +
                (apply->op == Operator::Max ? " = max" : " = min") + "(i in 0..N: u[i]);");
  return advice + "add with `+=`, or use `for` to give an order";
}

} // namespace hpk::dsl
