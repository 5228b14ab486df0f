// A source file, checked as often as it takes to fit it to its arguments.
#pragma once

#include "dsl/Frontend.h"
#include "runtime/run/Binding.h"

namespace hpk::tool {

/// A checked program, with the options and the warnings of its check.
struct Checked {
  dsl::Program program;
  dsl::CheckOptions options;
  std::string warnings;

  /// Of the main file and its imports.
  std::vector<std::string> paths() const {
    std::vector<std::string> all;
    for (const auto &file : program.files)
      all.push_back(file->path);
    return all;
  }
};

/// Errors in the program are thrown, as the front end words them.
class Source {
public:
  explicit Source(std::string path);
  Source(std::string path, std::string text) : path(std::move(path)), text(std::move(text)) {}

  Checked check(const dsl::CheckOptions &options) const;

  /// Binds what `request` gives, after its files have settled the named types.
  run::Binding bind(const run::Request &request) const;

  /// The program for just the sizes and types of a complete binding.
  Checked specialise(const run::Binding &binding) const;

private:
  std::string path, text;
};

} // namespace hpk::tool
