// Declares names and looks them up: a block's own first, then the file's, then the built-in ones.
#include "dsl/check/Checker.h"

#include "dsl/check/ForeignNames.h"
#include "runtime/support/Spelling.h"

#include <algorithm>
#include <limits>

namespace hpk::dsl {

const Checker::Binding *Checker::findLocal(std::string_view name) {
  for (auto scope = frame().scopes.rbegin(); scope != frame().scopes.rend(); ++scope)
    if (auto found = scope->find(name); found != scope->end())
      return &found->second;
  return nullptr;
}

const Global *Checker::findGlobal(Token name) {
  std::vector<const Global *> found = frame().global->module->find(name.text());
  if (found.size() > 1)
    error(name.where, code(name.text()) + " is declared in more than one imported file")
        .note(found[0]->name.where, "here")
        .note(found[1]->name.where, "and here");
  return found.empty() ? nullptr : found.front();
}

bool Checker::isValueName(std::string_view name) {
  std::vector<const Global *> globals = frame().global->module->find(name);
  return findLocal(name) || (!globals.empty() && globals.front()->as<syntax::Const>());
}

void Checker::declare(Token name, Binding binding) {
  auto [entry, isNew] = frame().scopes.back().emplace(name.text(), std::move(binding));
  if (!isNew)
    error(name.where, code(name.text()) + " is declared twice")
        .note(entry->second.where, "first declared here");
}

void Checker::declare(Token name, Kind kind, const Variable &variable,
                      std::vector<Boundary> rules) {
  Value value = valueOf(variable, name.where, name.string(), std::move(rules));
  value.variable = &variable;
  declare(name, {std::move(value), kind, name.where});
}

Value Checker::valueOf(const Variable &variable, SourceRange where, std::string name,
                       std::vector<Boundary> rules) const {
  if (variable.isSparse)
    return Value::ofMatrix(variable, where);
  if (!variable.isArray())
    return {.expr = build::use(variable, where), .where = where};
  rules.resize(variable.shape.size());
  Read cell{&variable, placeholderIndices(rules.size(), where), std::move(rules), std::move(name)};
  return {.expr = build::make(loadedAs(variable.element), where, std::move(cell)),
          .shape = variable.shape,
          .where = where};
}

Value Checker::checkName(Token name) {
  Value value;
  const Binding *local = findLocal(name.text());
  const Global *global = local ? nullptr : findGlobal(name);
  if (local) {
    value = local->value;
  } else if (global && global->as<syntax::Const>()) {
    value = valueOfConst(*global, name.where);
  } else if (name.text() == "inf") {
    value = Value::weak(
        build::constant(Element::F64, std::numeric_limits<double>::infinity(), name.where));
  } else if (global) {
    error(name.where, code(name.text()) + " is a " +
                          (global->as<syntax::Fn>() ? "`fn`" : "kernel") + ", not a value")
        .help("call it: " + code(name.string() + "(...)"));
  } else if (frame().types.contains(name.text())) {
    error(name.where, code(name.text()) + " is a type, not a value");
  } else {
    std::vector<std::string> candidates;
    for (auto scope = frame().scopes.rbegin(); scope != frame().scopes.rend(); ++scope)
      for (const auto &entry : *scope)
        candidates.emplace_back(entry.first);
    for (const Global *visible : frame().global->module->visibleGlobals())
      if (visible->as<syntax::Const>())
        candidates.push_back(visible->name.string());
    reportUnknown(name, "name", candidates);
  }
  if (!value)
    return value;

  // What the name simply denotes is now here; what was passed to a `fn` stays where it was written.
  spend(value.expr->size, name.where);
  if (value.variable || value.expr->size == 1) {
    auto node = value.expr->node;
    if (auto *read = std::get_if<Read>(&node))
      read->name = name.string();
    value.expr = build::make(value.type(), name.where, std::move(node));
  }
  return value;
}

void Checker::reportUnknown(Token name, std::string_view what,
                            const std::vector<std::string> &candidates) {
  if (!frame().unknownNames.insert(name.text()).second)
    return;
  spend(candidates.size(), name.where);
  Diagnostic &diagnostic =
      error(name.where, "unknown " + std::string(what) + " " + code(name.text()));
  bool isCallersName = false;
  for (const Frame &caller : frames)
    for (const Scope &scope : caller.scopes)
      isCallersName |= &caller != &frame() && scope.contains(name.text());
  if (isCallersName && frame().global->as<syntax::Fn>()) {
    diagnostic.help("a `fn` sees only its parameters and the file's names; pass " +
                    code(name.text()) + " as an argument");
    return;
  }
  for (const Module &module : modules) {
    if (&module != frame().global->module && module.globals.contains(name.text()) &&
        !isInLibrary(module.globals.at(name.text()).name.where) &&
        frame().global->module->find(name.text()).empty()) {
      diagnostic.help(code(module.file->path) + " declares it, but this file does not import that");
      return;
    }
  }
  if (what == "kernel" && libraryHasKernel(name.text())) {
    diagnostic.help("add `import sparse;`");
    return;
  }
  std::optional<std::string> advice = what == "function" ? adviceOnFunction(name.text())
                                      : what == "name"   ? adviceOnValue(name.text())
                                                         : std::nullopt;
  auto differsInCase = [&](const std::string &other) {
    return editDistance(name.text(), other) == 0;
  };
  if (advice && std::none_of(candidates.begin(), candidates.end(), differsInCase))
    diagnostic.help(*advice);
  else if (!diagnostic.suggest(name.text(), candidates) && isInSubscript && what == "name")
    diagnostic.help("an index comes from a `forall`, from a reduction, or from standing alone in a "
                    "subscript on the left; to sum over it, write " +
                    code("sum(" + name.string() + " in 0..N: ...)"));
}

const Variable *Checker::findWritable(const syntax::Expr &name, std::string_view action) {
  std::string refusal = "cannot " + std::string(action) + " " + code(name.where.text());
  if (name.kind != syntax::Expr::Kind::Name) {
    error(name.where, refusal)
        .help("only the name of a `var`, or of an `out` or `inout` parameter, can stand here");
    return nullptr;
  }
  const Binding *binding = findLocal(name.token.text());
  if (!binding) {
    if (checkName(name.token))
      error(name.where, refusal + ": it is a constant");
    return nullptr;
  }
  switch (binding->kind) {
  case Kind::Size: error(name.where, refusal + ": it is a size"); return nullptr;
  case Kind::Index: error(name.where, refusal + ": it is an index"); return nullptr;
  case Kind::Let:
    error(name.where, refusal + ": a `let` never changes")
        .help("declare it with `var`", binding->where);
    return nullptr;
  case Kind::In:
    error(name.where, refusal + ": the parameter is read-only")
        .help("mark it `out` or `inout`", binding->where);
    return nullptr;
  default: return binding->value.variable;
  }
}

} // namespace hpk::dsl
