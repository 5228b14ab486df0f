// Copies a file's tokens and comments, in order, into lines.
#include "dsl/syntax/TokenWriter.h"

#include <utility>

namespace hpk::dsl::syntax {

std::vector<TokenWriter::Comment> TokenWriter::pendingComments() const {
  std::string_view source = peek().where.file->text;
  size_t end = peek().kind == Token::Kind::End ? source.size() : peek().where.begin;
  std::vector<Comment> comments;
  size_t lines = 0;
  for (size_t at = written; at < end; ++at) {
    if (source[at] == '\n') {
      ++lines;
    } else if (source[at] == '/') {
      size_t last = source.find_last_not_of(" \t\f\n", source.find('\n', at));
      comments.push_back({source.substr(at, last + 1 - at), std::exchange(lines, 0)});
      at = last;
    }
  }
  comments.push_back({{}, lines});
  return comments;
}

bool TokenWriter::hasCommentNext() const { return pendingComments().size() > 1; }

void TokenWriter::markWritten(const Comment &comment) {
  written = comment.text.data() + comment.text.size() - peek().where.file->text.data();
}

void TokenWriter::addCommentsToLayout() {
  for (const Comment &comment : pendingComments()) {
    if (!comment.text.empty()) {
      layout.comment(comment.text, comment.linesBefore > 0);
      markWritten(comment);
    }
  }
}

void TokenWriter::copy() {
  addCommentsToLayout();
  layout.word(peek().text());
  written = peek().where.end;
  ++next;
}

bool TokenWriter::copyIf(std::string_view text) {
  if (peek().text() != text)
    return false;
  copy();
  return true;
}

void TokenWriter::softBreak() {
  addCommentsToLayout();
  layout.softBreak();
}

void TokenWriter::wholeBreak() {
  addCommentsToLayout();
  layout.wholeBreak();
}

void TokenWriter::group(Layout::Indent groupIndent, const std::function<void()> &write) {
  // After a comment there is nothing to align under.
  layout.open(hasCommentNext() ? Layout::Indent::Hanging : groupIndent);
  addCommentsToLayout();
  write();
  layout.close();
}

void TokenWriter::endLine() {
  output += std::exchange(layout, {}).render(indent);
  if (Comment first = pendingComments().front(); !first.text.empty() && first.linesBefore == 0) {
    output.append(" ").append(first.text);
    markWritten(first);
  }
  output += '\n';
}

/// Returns whether the source has a blank line between them and the next token that may stay.
bool TokenWriter::writeCommentLines(bool mayBeBlankBefore) {
  std::vector<Comment> comments = pendingComments();
  for (size_t n = 0; n + 1 < comments.size(); ++n) {
    if (comments[n].linesBefore > 1 && (mayBeBlankBefore || n > 0))
      output += '\n';
    output.append(indent, ' ').append(comments[n].text).append("\n");
    markWritten(comments[n]);
  }
  return comments.back().linesBefore > 1 && (mayBeBlankBefore || comments.size() > 1);
}

void TokenWriter::beginLine(bool mayBeBlankBefore) {
  if (writeCommentLines(mayBeBlankBefore))
    output += '\n';
}

void TokenWriter::writeLastComments(bool mayBeBlankBefore) { writeCommentLines(mayBeBlankBefore); }

} // namespace hpk::dsl::syntax
