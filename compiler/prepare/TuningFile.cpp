// The file is replaced by renaming, so readers need no lock. Writers take one on a file beside it,
// for the time in which they read the entries, change their own and write them all.
#include "compiler/prepare/TuningFile.h"

#include "dsl/check/Modules.h"
#include "runtime/core/Tooling.h"
#include "runtime/run/Messages.h"
#include "runtime/run/OutputFiles.h"
#include "runtime/support/Cache.h"
#include "runtime/support/Files.h"
#include "runtime/support/ScopeExit.h"
#include "runtime/target/TuningEntries.h"

#include <nlohmann/json.hpp>

#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace hpk::tool {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Contents = TuningEntries;

constexpr const char *fileName = "tuning.json";

Contents read(const fs::path &path) try {
  if (std::error_code ignored; !fs::exists(path, ignored))
    return {};
  return parseTuningFile(readFile(path, mostTuningBytes));
} catch (const Error &error) {
  return {.flaw = error.what()};
}

void warnOf(const fs::path &path, const Contents &contents) {
  if (!contents.flaw.empty())
    run::printDiagnostics("hpkc: warning: the tuning file " + run::quote(path.string()) +
                          " is ignored: " + contents.flaw + "\n");
  if (contents.damagedEntries > 0)
    run::printDiagnostics("hpkc: warning: damaged entries of the tuning file " +
                          run::quote(path.string()) + " are ignored\n");
}

[[noreturn]] void refuse(const fs::path &path, const std::string &reason) {
  run::fail("cannot store in " + run::quote(path.string()) + ": " + reason +
            "; set HPK_TUNING_FILE to another");
}

Contents readToReplace(const fs::path &path) {
  if (std::error_code ignored; fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
    refuse(path, "it is not a regular file");
  Contents contents = read(path);
  if (contents.isOfAnotherVersion)
    refuse(path, contents.flaw);
  return contents;
}

/// Writers that reach one file by different links must take one lock, even before the file exists.
fs::path behindLinks(fs::path path) {
  constexpr int mostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < mostLinks && fs::is_symlink(path, ignored); ++links)
    path = path.parent_path() / fs::read_symlink(path, ignored);
  return path;
}

std::string deviceKeyOf(const compiler::Options &options, const run::Device *opened) {
  std::string name = deviceNameOf(options);
  if (!options.gpu)
    return name + ", " +
           std::to_string(hpk_tool_count_threads(opened ? opened->handle() : nullptr)) + " threads";
  // What is fastest in `sim` says nothing of the GPU itself.
  return opened && opened->isSim() ? "sim:" + name : name;
}

bool matches(const Json &entry, const Json &key) {
  return std::ranges::all_of(std::array{"kernel", "program", "sizes", "device"},
                             [&](const char *part) { return entry[part] == key[part]; });
}

} // namespace

Tuning::Tuning(const Checked &checked, const compiler::Options &options, const run::Device *opened)
    : kernel(checked.program.name), device(deviceKeyOf(options, opened)) {
  std::string text = options.conv + (options.gpu && options.gpu->allowsTf32 ? " tf32" : "");
  auto add = [&](std::string_view part) { text.append(1, '\0').append(part); };
  // Only what the user has written counts, so that an entry outlasts this release.
  for (const auto &file : checked.program.files)
    if (!dsl::isBuiltIn(*file))
      add(file->text);
  for (const dsl::Parameter &parameter : checked.program.parameters)
    add(dsl::nameOf(parameter.variable->element));
  for (const dsl::Size &size : checked.program.sizes)
    if (size.value)
      sizes[size.variable->name] = *size.value;
  // Sizes and types count the same whether they come from -D, from a file or by default.
  for (const auto &[name, value] : checked.options.defines)
    if (!sizes.contains(name) && !files::elementNamed(value)) {
      add(name);
      add(value);
    }
  program = digestOf(text);
}

fs::path Tuning::path() {
  const char *chosen = std::getenv("HPK_TUNING_FILE");
  if (chosen && *chosen)
    return chosen == std::string_view("off") ? "" : chosen;
  fs::path folder = cacheFolder();
  return folder.empty() ? folder : folder / fileName;
}

void Tuning::requireStorable() { readToReplace(path()); }

Json Tuning::key() const {
  return {{"kernel", kernel}, {"program", program}, {"sizes", sizes}, {"device", device}};
}

Tuning::Choices Tuning::load() const {
  Contents contents = read(path());
  warnOf(path(), contents);
  Json own = key();
  for (const Json &entry : contents.entries)
    if (matches(entry, own))
      return entry["choices"];
  return {};
}

void Tuning::store(const std::set<std::string> &sites, Choices choices) const {
  fs::path file = behindLinks(path()), lockFile = file.string() + ".lock";
  if (path() == cacheFolder() / fileName)
    makeCacheFolder();
  if (std::error_code ignored; file.has_parent_path())
    fs::create_directories(file.parent_path(), ignored);
  int lock = open(lockFile.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  ScopeExit unlocker([&] { close(lock); });
  if (lock < 0 || flock(lock, LOCK_EX) != 0)
    run::fail("cannot lock " + run::quote(lockFile.string()) + ": " + std::strerror(errno));

  Contents contents = readToReplace(file);
  run::OutputFiles outputFiles;
  // HPK_TUNING_FILE may name a file of the user's by mistake.
  std::string copy = file.string() + ".damaged";
  bool isDamaged = !contents.flaw.empty() || contents.damagedEntries > 0;
  try {
    if (isDamaged)
      outputFiles.add(copy, readFile(file));
  } catch (const Error &error) {
    refuse(file, std::string("it is damaged, and could not be copied: ") + error.what());
  }

  Json own = key();
  for (const Json &entry : contents.entries)
    if (matches(entry, own))
      for (const auto &[site, name] : entry["choices"].get<Choices>())
        if (!sites.contains(site))
          choices.emplace(site, name);
  own["choices"] = choices;
  std::erase_if(contents.entries.get_ref<Json::array_t &>(),
                [&](const Json &entry) { return matches(entry, own); });
  contents.entries.push_back(own);
  outputFiles.add(file, toTuningFile(contents.entries));
  outputFiles.commit();
  if (isDamaged)
    run::printDiagnostics("hpkc: warning: the damaged tuning file " + run::quote(file.string()) +
                          " is replaced; a copy is in " + run::quote(copy) + "\n");
}

} // namespace hpk::tool
