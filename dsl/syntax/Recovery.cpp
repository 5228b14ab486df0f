// Words a syntax error, and skips the rest of the statement or declaration that holds it.
#include "dsl/syntax/Recovery.h"

#include "dsl/Limits.h"
#include "dsl/syntax/Limits.h"

#include <algorithm>
#include <optional>

namespace hpk::dsl::syntax {
namespace {

bool startsDeclaration(const Token &token) {
  std::string_view text = token.text();
  return text == "kernel" || text == "fn" || text == "const" || text == "import";
}

bool startsLine(const Token *token) { return token[-1].where.line() != token->where.line(); }

const Token *skipDeclaration(const Token *start, const Token *found) {
  const Token *next = found == start ? found + 1 : found;
  auto canResume = [](const Token *at) {
    bool followsEnd = at[-1].text() == ";" || at[-1].text() == "}";
    return startsDeclaration(*at) && (followsEnd || startsLine(at));
  };
  while (next->kind != Token::Kind::End && !canResume(next))
    ++next;
  return next;
}

const Token *skipStatement(const Token *start, const Token *found) {
  size_t openBlocks = 0;
  for (const Token *next = start;; ++next) {
    std::string_view text = next->text();
    if (endsAllBlocks(*next) || (text == "}" && openBlocks == 0))
      return next;
    if (text == "{")
      ++openBlocks;
    else if (text == "}")
      --openBlocks;
    // A `;` inside the head of a loop, as in C's `for`, ends nothing.
    bool isLoop = start->text() == "for" || start->text() == "forall";
    bool isLast = text == "}" ? next[1].text() != "else" : text == ";" && !isLoop;
    if (isLast && openBlocks == 0 && next >= found)
      return next + 1;
  }
}

const Token *skip(Unit unit, const Token *start, const Token *found) {
  return unit == Unit::Statement ? skipStatement(start, found) : skipDeclaration(start, found);
}

/// The `//` after `token`, if what it hides looks like the rest of a statement.
std::optional<SourceRange> divisionAfter(const Token &token) {
  bool endsOperand = token.kind == Token::Kind::Name || token.kind == Token::Kind::Number ||
                     token.text() == ")" || token.text() == "]";
  std::string_view rest = std::string_view(token.where.file->text).substr(token.where.end);
  rest = rest.substr(0, rest.find('\n'));
  size_t gap = rest.find_first_not_of(" \t");
  if (!endsOperand || gap == std::string_view::npos || !rest.substr(gap).starts_with("//") ||
      (gap > 0 && rest.find_first_of(";{") == std::string_view::npos))
    return std::nullopt;
  auto begin = static_cast<uint32_t>(token.where.end + gap);
  return SourceRange{token.where.file, begin, begin + 2};
}

bool isInSquareBrackets(const Token *start, const Token *found) {
  std::string open;
  for (const Token *token = start; token != found; ++token) {
    if (token->text() == "[" || token->text() == "(")
      open += token->text();
    else if ((token->text() == "]" || token->text() == ")") && !open.empty())
      open.pop_back();
  }
  return open.ends_with('[');
}

/// Helps with a habit from another language, and says whether it saw one.
bool addHelpForHabit(Diagnostic &error, const Token *start, const Token *found) {
  if (found == start)
    return false;
  std::string_view text = found->text();
  if (std::optional<SourceRange> slashes = divisionAfter(found[-1]))
    error.help("`//` starts a comment; `div` divides integers", *slashes);
  else if (found == start + 1 && start->text() == "return")
    error.help("there is no `return`: results go in `out` parameters, and `if` skips statements");
  else if (found == start + 1 && start->text() == "continue")
    error.help("there is no `continue`: put the rest of the loop's body in an `if`");
  else if (text == "and" || text == "or" || text == "not" || found[-1].text() == "not")
    error.help("write `&&` for `and`, `||` for `or`, and `!` for `not`");
  else if (found[-1].text() == ")" && std::any_of(start + 1, found, [](const Token &token) {
             return token.text() == "range" && (&token)[-1].text() == "in";
           }))
    error.help("write a range as `0..N`");
  else if (text == "[" && found == start + 2 && start->text() == "let")
    error.help("`let` names a scalar; declare an array with `var`, and then set its cells");
  else if (text.starts_with('@') && found[-1].kind == Token::Kind::Name)
    error.help("there is no operator `@`: write a `sum`, or `*` for a sparse matrix");
  else if ((text == ":" || text == "..") && start->text() != "kernel" &&
           isInSquareBrackets(start, found))
    error.help("there are no slices: name an index, as in `u[0, j] = 2;`, or give it a range with "
               "`forall i in 1..N-1 { ... }`");
  else
    return false;
  return true;
}

void addHelp(Diagnostic &error, const Token *start, const Token *found, std::string_view expected) {
  std::string_view text = found->text();
  if (start->kind == Token::Kind::Name && found <= start + 1 &&
      error.suggest(start->text(), {"kernel", "const", "import", "forall", "for", "repeat", "while",
                                    "assert", "break", "let", "var"}))
    return;
  if (found == start && startsDeclaration(*found))
    error.help("a " + code(text) + " belongs outside kernels; inside one, use `let`");
  else if (found->kind == Token::Kind::Keyword && expected.find("name") != std::string_view::npos)
    error.help(code(text) + " is a reserved word");
  else if (text == "[" && found != start && found[-1].text() == "]")
    error.help("put all subscripts in one pair of brackets: `u[i, j]`");
  else if (text == "[" && expected == "an expression")
    error.help("a table needs a name of its own: `const W = [1, 2, 1];`");
  else if (text == "=" && expected == "`{`")
    error.help("compare with `==`");
  else if (start->text() == "let" && text == ":")
    error.help("a `let` takes its value's type; cast the value, or use `var`");
  else if (start->text() == "for" && text == ",")
    error.help("`for` takes one range; nest the loops, or use `forall`");
  else if (start->text().starts_with("for") && found == start + 1)
    error.help("a loop reads " + code(start->string() + " i in 0..N { ... }"));
}

} // namespace

bool endsAllBlocks(const Token &token) {
  if (token.kind == Token::Kind::End)
    return true;
  return startsDeclaration(token) &&
         (token.where.begin == 0 || token.where.file->text[token.where.begin - 1] == '\n');
}

bool Recovery::hasGivenUp() const { return diagnostics.errorCount() >= limits::syntaxErrors; }

void Recovery::report(const Token *start, const Token *found, const std::string &expected) {
  if (expected == "`;`" && found->kind != Token::Kind::End && startsLine(found)) {
    SourceRange end = found[-1].where;
    end.begin = end.end;
    addHelpForHabit(diagnostics.error(end, "expected `;` at the end of this line"), start, found);
    return;
  }
  std::string what = found->kind == Token::Kind::End ? "the end of the file" : code(found->text());
  Diagnostic &error = diagnostics.error(found->where, "expected " + expected + ", found " + what);
  if (!addHelpForHabit(error, start, found))
    addHelp(error, start, found, expected);
}

const Token *Recovery::mismatch(Unit unit, const Token *start, const Token *found,
                                const std::string &expected) {
  // Once an error may have swallowed a brace, blocks that seem to stay open are no news.
  bool isEcho = found == lastFailure || (failed() && expected == "`}`");
  if (!isEcho && found->kind != Token::Kind::Invalid)
    report(start, found, expected);
  lastFailure = found;
  if (expected == "`;`" && found->kind != Token::Kind::Symbol && startsLine(found))
    return found;
  return skip(unit, start, found);
}

const Token *Recovery::tooDeep(Unit unit, const Token *start, const Token *found) {
  diagnostics
      .error(found->where, "this is nested more than " + std::to_string(limits::nesting) + " deep")
      .help("name the inner parts with `let`");
  lastFailure = found;
  return skip(unit, start, found);
}

} // namespace hpk::dsl::syntax
