// Calls the front end.
#include "compiler/prepare/Source.h"

#include "compiler/prepare/Describe.h"
#include "dsl/syntax/Limits.h"
#include "runtime/run/Messages.h"
#include "runtime/support/Files.h"

namespace hpk::tool {

Source::Source(std::string path)
    : path(std::move(path)), text(readFile(this->path, dsl::limits::sourceBytes)) {
  if (text.starts_with("\177ELF"))
    run::fail(run::quote(this->path) + " is machine code, not source; `hpk-run` runs a library");
}

Checked Source::check(const dsl::CheckOptions &options) const {
  dsl::Diagnosed<dsl::Program> result = dsl::check(path, text, options);
  if (!result.value)
    run::fail(result.diagnostics);
  return {std::move(*result.value), options, result.diagnostics};
}

run::Binding Source::bind(const run::Request &request) const {
  dsl::CheckOptions options{request.selection.kernel, request.selection.defines};
  options.parametersOnly = true;
  run::Manifest manifest = describe(check(options).program, options.defines);
  if (auto types = typesOfInputs(manifest, request); !types.empty()) {
    options.defines.merge(types);
    manifest = describe(check(options).program, options.defines);
  }
  return {manifest, request};
}

Checked Source::specialise(const run::Binding &binding) const {
  const run::Manifest &manifest = binding.manifest();
  dsl::CheckOptions options{manifest.kernel, manifest.defines};
  for (const auto &[name, value] : binding.values()) {
    const run::Parameter *scalar = manifest.findParameter(name);
    if (!scalar)
      options.defines.emplace(name, toText(run::Element::I64, value));
    else if (!scalar->isOutput() && !isFloat(scalar->element) &&
             scalar->element != run::Element::Bool)
      options.knownScalars[name] = static_cast<int64_t>(value);
  }
  return check(options);
}

} // namespace hpk::tool
