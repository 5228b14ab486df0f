// Errors and warnings that point into the source, explain, and offer a way out.
#pragma once

#include "dsl/Source.h"

#include <deque>
#include <string>
#include <vector>

namespace hpk::dsl {

struct Diagnostic {
  enum class Kind : uint8_t { Error, Warning, Note, Help };
  struct Part {
    Kind kind;
    SourceRange where;
    std::string text;
  };
  Part main;
  std::vector<Part> details;

  /// Shows another place that explains this one.
  Diagnostic &note(SourceRange where, std::string text);
  /// Says what to change, by default at the same place.
  Diagnostic &help(std::string text, SourceRange where = {});
  /// Adds "did you mean" if a candidate is close to `name`, and says whether one was.
  bool suggest(std::string_view name, const std::vector<std::string> &candidates);
};

/// The files that diagnostics point into must live until `render`.
class Diagnostics {
public:
  Diagnostic &error(SourceRange where, std::string text);
  Diagnostic &warning(SourceRange where, std::string text);

  /// While it lives, every diagnostic gets a note that points at a call.
  class Inside {
  public:
    Inside(Diagnostics &diagnostics, SourceRange call, std::string_view callee);
    Inside(const Inside &) = delete;
    ~Inside() { diagnostics.calls.pop_back(); }

  private:
    Diagnostics &diagnostics;
  };

  size_t errorCount() const { return errors; }
  /// In source order, and each once: a `fn` may be expanded many times. Errors hide warnings.
  std::string render() const;

private:
  Diagnostic &report(Diagnostic::Part main);

  std::vector<std::pair<SourceRange, std::string_view>> calls;
  std::deque<Diagnostic> reported;
  size_t errors = 0;
};

/// Source text as it appears inside a message: in backquotes, on one line, and cut short if long.
std::string code(std::string_view text);
/// "1 axis", "2 axes". The plural defaults to the singular with an s.
std::string counted(uint64_t count, std::string_view singular, std::string_view plural = {});
/// " on axis 1", or nothing if there is only one.
std::string alongAxis(size_t axis, size_t rank);
std::string joined(const std::vector<std::string> &items, std::string_view separator = ", ");

} // namespace hpk::dsl
