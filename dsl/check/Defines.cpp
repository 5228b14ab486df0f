// Applies `-D NAME=VALUE` to sizes, types and constants. Errors point at what the name refers to.
#include "dsl/check/Checker.h"
#include "dsl/syntax/Parser.h"

#include <algorithm>

namespace hpk::dsl {
namespace {

std::string spelled(const CheckOptions &options, const std::string &name) {
  return code("-D " + name + "=" + options.defines.at(name));
}

} // namespace

void Checker::checkDefineNames(const Global &kernel) {
  if (options.defines.empty())
    return;
  for (const Generic &generic : genericsOf(*kernel.as<syntax::Kernel>(), *kernel.module))
    entryGenerics.insert(generic.name.text());

  std::vector<std::string> known(entryGenerics.begin(), entryGenerics.end());
  for (const Module &module : modules) {
    for (const auto &[name, global] : module.globals) {
      if (global.as<syntax::Const>() && global.isExported())
        known.emplace_back(name);
      if (const auto *other = global.as<syntax::Kernel>())
        for (const Generic &generic : genericsOf(*other, module))
          if (generic.isLocal && &global != &kernel)
            known.push_back(generic.name.string());
    }
  }

  const std::vector<syntax::Parameter> &parameters = kernel.as<syntax::Kernel>()->parameters;
  for (const auto &[name, text] : options.defines) {
    if (std::count(known.begin(), known.end(), name) > 0)
      continue;
    Diagnostic &diagnostic =
        error(kernel.name.where, spelled(options, name) + ": " + code(kernel.name.text()) +
                                     " has no size, type or constant named " + code(name));
    auto isNamed = [&](const syntax::Parameter &parameter) {
      return parameter.name.text() == name;
    };
    if (std::any_of(parameters.begin(), parameters.end(), isNamed))
      diagnostic.help(code(name) + " is a parameter: give it without `-D` when the kernel is run");
    else if (!diagnostic.suggest(name, known) && !known.empty())
      diagnostic.help("the names that `-D` can set are " + joined(known));
  }
}

bool Checker::isOverridden(const Global &constant) const {
  // The kernel's sizes and types, and the main file's names, hide other constants here too.
  if (!options.defines.contains(constant.name.string()) || !constant.isExported() ||
      entryGenerics.contains(constant.name.text()))
    return false;
  const Module &main = modules.front();
  auto own = main.globals.find(constant.name.text());
  return own == main.globals.end() || &own->second == &constant;
}

Value Checker::valueOfDefine(Token name) {
  const SourceFile &text =
      defineTexts.emplace_back(SourceFile::from("-D", options.defines.at(name.string())));
  Diagnostics lexical;
  std::optional<syntax::Expr> expr = syntax::parseConstant(syntax::tokenize(text, lexical));

  // The value sees none of the file's names, and one message stands for whatever is wrong in it.
  const Module nothing;
  const syntax::Declaration declaration = syntax::Const{name};
  const Global holder{&nothing, &declaration, name};
  Value value;
  if (expr) {
    Override silenced(diagnostics, Diagnostics());
    expand(holder, name.where, [&] { value = checkConstant(*expr, name.text()); });
    expanded.erase(&holder);
  }
  return value;
}

Value Checker::overrideConst(Token name, const Value &original) {
  Value value = valueOfDefine(name);
  bool isBool = original.type() == Element::Bool;
  if (!value || value.shape.size() != original.shape.size() ||
      (value.type() == Element::Bool) != isBool) {
    std::string expected = isBool ? "`true` or `false`" : "a number";
    if (original.isArray())
      expected = "a table with " + counted(original.shape.size(), "axis", "axes");
    error(name.where, spelled(options, name.string()) + ": expected " + expected);
    return {};
  }
  if (isFloat(original.type())) {
    value.expr = retype(value, original.type());
    value.isWeak = original.isWeak;
    value.isWide = false;
  } else if (!original.isWeak && isInteger(value.type()) && !value.isWide) {
    value.expr = retype(value, original.type());
    value.isWeak = false;
  }
  return value;
}

std::optional<int64_t> Checker::definedSize(Token name) {
  if (!options.defines.contains(name.string()))
    return std::nullopt;
  Value value = valueOfDefine(name);
  std::optional<int64_t> size = integerValue(value.expr);
  if (size && *size >= 0 && isInteger(value.type()))
    return size;
  error(name.where, spelled(options, name.string()) + ": a size is a whole number, 0 or more");
  return std::nullopt;
}

std::optional<Element> Checker::definedType(Token name) {
  auto define = options.defines.find(name.string());
  if (define == options.defines.end())
    return std::nullopt;
  std::optional<Element> element = elementNamed(define->second);
  if (!element)
    error(name.where,
          spelled(options, name.string()) + ": a type is one of " + joined(elementNames()));
  return element;
}

} // namespace hpk::dsl
