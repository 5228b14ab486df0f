// Reads and parses a file's imports, each once.
#include "dsl/check/Modules.h"

#include "dsl/Limits.h"
#include "dsl/check/Walk.h"
#include "dsl/syntax/Limits.h"
#include "dsl/syntax/Parser.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace hpk::dsl {
namespace {

namespace fs = std::filesystem;

constexpr const char *sparsePath = "<library>/sparse.hpk";
constexpr std::string_view sparseText =
#include "sparse.inc"
    ;

class Loader {
public:
  explicit Loader(Diagnostics &diagnostics) : diagnostics(diagnostics) {}

  const Module &load(const std::string &path, std::string_view text) {
    bytes += path == sparsePath ? 0 : text.size();
    Module &module = modules.emplace_back();
    module.file = std::make_shared<const SourceFile>(SourceFile::from(path, text));
    byIdentity[identityOf(path)] = &module;
    if (auto tree = syntax::parseFile(syntax::tokenize(*module.file, diagnostics), diagnostics))
      module.tree = std::move(*tree);

    loading.push_back(&module);
    for (const syntax::Declaration &declaration : module.tree.declarations)
      std::visit(Overloaded{[&](const syntax::Import &node) { addImport(module, node.name); },
                            [&](const auto &node) { declare(module, declaration, node.name); }},
                 declaration);
    loading.pop_back();
    return module;
  }

  std::list<Module> modules;

private:
  static fs::path identityOf(const fs::path &path) {
    std::error_code failure;
    fs::path canonical = fs::canonical(path, failure);
    return failure ? path : canonical;
  }

  void declare(Module &module, const syntax::Declaration &declaration, syntax::Token name) {
    auto [entry, isNew] = module.globals.emplace(name.text(), Global{&module, &declaration, name});
    if (!isNew)
      diagnostics.error(name.where, code(name.text()) + " is declared twice")
          .note(entry->second.name.where, "first declared here");
  }

  void addImport(Module &module, syntax::Token name) {
    const Module *imported = resolve(module, name);
    if (imported && std::count(module.imports.begin(), module.imports.end(), imported) == 0)
      module.imports.push_back(imported);
  }

  const Module *resolve(const Module &importer, syntax::Token name) {
    if (name.text() == "sparse") {
      auto known = byIdentity.find(identityOf(sparsePath));
      return known != byIdentity.end() ? known->second : &load(sparsePath, sparseText);
    }
    bool isString = name.kind == syntax::Token::Kind::String;
    fs::path path = fs::path(importer.file->path).parent_path() /
                    (isString ? syntax::unquote(name) : name.string() + ".hpk");

    if (auto known = byIdentity.find(identityOf(path)); known != byIdentity.end()) {
      if (std::count(loading.begin(), loading.end(), known->second) == 0)
        return known->second;
      diagnostics.error(name.where, code(known->second->file->path) + " ends up importing itself")
          .help("move what the files share into a third one");
      return nullptr;
    }
    if (loading.size() > limits::expansions) {
      diagnostics.error(name.where, "imports are nested more than " +
                                        std::to_string(limits::expansions) + " deep");
      return nullptr;
    }

    std::error_code failure;
    std::ifstream stream;
    if (fs::is_regular_file(path, failure))
      stream.open(path, std::ios::binary);
    if (!stream.is_open()) {
      std::string why =
          fs::exists(path, failure) ? "it is not a readable file" : "there is no such file";
      diagnostics.error(name.where, "cannot import `" + path.string() + "`: " + why);
      return nullptr;
    }
    if (bytes + fs::file_size(path, failure) > limits::sourceBytes) {
      diagnostics.error(name.where, "cannot import `" + path.string() + "`: " + tooMuchSource());
      return nullptr;
    }
    std::ostringstream text;
    text << stream.rdbuf();
    return &load(path.string(), text.str());
  }

  Diagnostics &diagnostics;
  std::map<fs::path, const Module *> byIdentity;
  std::vector<const Module *> loading;
  size_t bytes = 0;
};

} // namespace

bool isBuiltIn(const SourceFile &file) { return file.path == sparsePath; }

bool Global::isExported() const {
  return !isInLibrary(name.where) || libraryHasKernel(name.text());
}

std::vector<const Global *> Module::find(std::string_view name) const {
  if (auto own = globals.find(name); own != globals.end())
    return {&own->second};
  std::vector<const Global *> found;
  for (const Module *imported : imports)
    if (auto entry = imported->globals.find(name);
        entry != imported->globals.end() && entry->second.isExported())
      found.push_back(&entry->second);
  return found;
}

std::vector<const Global *> Module::visibleGlobals() const {
  std::vector<const Global *> visible;
  for (const auto &[name, global] : globals)
    visible.push_back(&global);
  for (const Module *imported : imports)
    for (const auto &[name, global] : imported->globals)
      if (global.isExported())
        visible.push_back(&global);
  return visible;
}

bool isInLibrary(SourceRange where) { return where.file && where.file->path == sparsePath; }

bool libraryHasKernel(std::string_view name) {
  constexpr std::string_view exported[] = {"parilu", "paric",    "parilut", "parict",
                                           "cg",     "bicgstab", "gmres"};
  return std::ranges::count(exported, name) > 0;
}

std::string tooMuchSource() {
  return "a file may have at most " + std::to_string(limits::sourceBytes >> 20) +
         " MiB together with its imports; pass large tables as arrays";
}

std::list<Module> loadModules(const std::string &path, std::string_view text,
                              Diagnostics &diagnostics) {
  Loader loader(diagnostics);
  loader.load(path, text);
  return std::move(loader.modules);
}

} // namespace hpk::dsl
