// Copies a file's tokens and comments, in order, into lines.
#pragma once

#include "dsl/syntax/Layout.h"
#include "dsl/syntax/Lexer.h"

#include <functional>

namespace hpk::dsl::syntax {

/// Its user chooses only the white space, so no token or comment can be lost, added or moved.
class TokenWriter {
public:
  explicit TokenWriter(const std::vector<Token> &tokens) : tokens(tokens) {}

  const Token &peek() const { return tokens[next]; }
  /// Copies the next token, after any comments before it.
  void copy();
  /// The same, if it has this spelling.
  bool copyIf(std::string_view text);
  void space() { layout.word(" "); }
  /// A space, or a new line if what follows does not fit.
  void softBreak();
  /// A space, or a new line if the rest of the group fits there and not here.
  void wholeBreak();
  /// Whatever `write` adds is kept on one line if possible.
  void group(Layout::Indent groupIndent, const std::function<void()> &write);

  /// Ends the line with its comment, if it has one.
  void endLine();
  /// Starts a line, after the comment lines before it and at most one blank line between each.
  void beginLine(bool mayBeBlankBefore);
  /// The comment lines before a `}` or the end of the file.
  void writeLastComments(bool mayBeBlankBefore);
  bool hasCommentNext() const;

  size_t indent = 0;
  std::string output;

private:
  struct Comment {
    std::string_view text;
    /// How many lines end between it and whatever precedes it.
    size_t linesBefore;
  };
  /// The comments before the next token that are not yet written. The token is last, with no text.
  std::vector<Comment> pendingComments() const;
  void markWritten(const Comment &comment);
  void addCommentsToLayout();
  bool writeCommentLines(bool mayBeBlankBefore);

  const std::vector<Token> &tokens;
  size_t next = 0;
  /// Everything in the source before this offset has been written.
  size_t written = 0;
  Layout layout;
};

} // namespace hpk::dsl::syntax
