// Cuts source text into tokens.
#pragma once

#include "dsl/Diagnostics.h"

namespace hpk::dsl::syntax {

struct Token {
  /// An Invalid token has been reported already.
  enum class Kind : uint8_t { Name, Keyword, Symbol, Number, String, Invalid, End };
  Kind kind = Kind::End;
  SourceRange where;

  std::string_view text() const { return where.text(); }
  std::string string() const { return std::string(text()); }
};

/// The last token is End. Between two tokens there is only white space and comments.
std::vector<Token> tokenize(const SourceFile &file, Diagnostics &diagnostics);

/// What a String token stands for, without its quotes and escapes.
std::string unquote(const Token &token);

} // namespace hpk::dsl::syntax
