// A file with the files that it imports, parsed, and the names that each declares.
#pragma once

#include "dsl/syntax/Tree.h"

#include <list>
#include <map>
#include <memory>

namespace hpk::dsl {

struct Module;

/// A `const`, `fn` or `kernel`.
struct Global {
  const Module *module;
  const syntax::Declaration *declaration;
  syntax::Token name;

  /// The library keeps its helpers from importers and from `-D`.
  bool isExported() const;

  template <typename Node>
  const Node *as() const {
    return std::get_if<Node>(declaration);
  }
};

struct Module {
  std::shared_ptr<const SourceFile> file;
  syntax::File tree;
  std::map<std::string_view, Global> globals;
  std::vector<const Module *> imports;

  /// Its own declaration of that name, or else those of the files that it imports itself.
  std::vector<const Global *> find(std::string_view name) const;
  std::vector<const Global *> visibleGlobals() const;
};

/// Whether the place is in the library that is built into the compiler.
bool isInLibrary(SourceRange where);

bool libraryHasKernel(std::string_view name);

/// What to say past the limit on the size of source.
std::string tooMuchSource();

/// The first is the main file. They are complete only if no error was reported.
std::list<Module> loadModules(const std::string &path, std::string_view text,
                              Diagnostics &diagnostics);

/// Whether it is a library that comes with the compiler.
bool isBuiltIn(const SourceFile &file);

} // namespace hpk::dsl
