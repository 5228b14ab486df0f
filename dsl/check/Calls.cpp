// Expands the call of a kernel in place, with the callee's names bound to the caller's variables.
#include "dsl/check/Checker.h"

#include <algorithm>

namespace hpk::dsl {

/// What a call gives to one parameter.
struct Checker::Actual {
  const syntax::Parameter *parameter;
  /// Null if the parameter takes its default.
  const syntax::Expr *argument = nullptr;
  Value value;
  /// What is passed by reference: every named array, and every scalar that the callee may write.
  const Variable *variable = nullptr;

  bool isArray() const { return !parameter->type.extents.empty(); }
  Token name() const { return parameter->name; }
  std::string text() const { return code(argument->where.text()); }
};

std::optional<std::vector<Checker::Actual>> Checker::matchArguments(const syntax::Call &call,
                                                                    const syntax::Kernel &kernel) {
  std::vector<Actual> actuals;
  std::vector<std::string> names;
  for (const syntax::Parameter &parameter : kernel.parameters) {
    actuals.push_back({&parameter});
    names.push_back(parameter.name.string());
  }

  std::string callee = code(kernel.name.text());
  bool hasSeenName = false;
  for (size_t n = 0; n < call.arguments.size(); ++n) {
    const syntax::Argument &argument = call.arguments[n];
    size_t position = n;
    if (argument.name)
      position = std::find(names.begin(), names.end(), argument.name->text()) - names.begin();
    if (argument.name && position == names.size())
      error(argument.name->where, callee + " has no parameter " + code(argument.name->text()))
          .suggest(argument.name->text(), names);
    else if (!argument.name && hasSeenName)
      error(argument.value.where, "an argument without a name cannot follow one with a name");
    else if (position >= names.size())
      error(argument.value.where, callee + " takes " + counted(names.size(), "argument") +
                                      ", but has " + std::to_string(call.arguments.size()));
    else if (actuals[position].argument)
      error(argument.name->where, code(names[position]) + " is given twice");
    else {
      actuals[position].argument = &argument.value;
      hasSeenName |= argument.name.has_value();
      continue;
    }
    return std::nullopt;
  }

  for (const Actual &actual : actuals) {
    if (!actual.argument && (!actual.parameter->defaultValue || actual.isArray())) {
      error(call.callee.where, "this call gives " + callee + " no " + code(actual.name().text()))
          .note(actual.name().where, "the parameter is declared here");
      return std::nullopt;
    }
  }
  return actuals;
}

bool Checker::evaluateArguments(std::vector<Actual> &actuals) {
  bool isValid = true;
  for (Actual &actual : actuals) {
    if (!actual.argument)
      continue;
    const syntax::Expr &argument = *actual.argument;
    bool isWritten = kindOf(*actual.parameter) != Kind::In;
    if (!isWritten || findWritable(argument, "let " + code(actual.name().text()) + " write to"))
      actual.value = checkOperand(argument);

    if (!actual.parameter->type.isSparse && actual.value.form == Value::Form::DiagonalOf)
      actual.value = actual.value.asVector();
    if (actual.value && actual.value.isSparse() != actual.parameter->type.isSparse) {
      std::vector<std::string> names;
      names.reserve(actuals.size());
      for (const Actual &each : actuals)
        names.push_back(each.name().string());
      error(argument.where, actual.value.describe() + ", but the parameter " +
                                code(actual.name().text()) +
                                (actual.value.isSparse() ? " is not" : " is a sparse matrix"))
          .help("the parameters are " + joined(names));
      actual.value = {};
    }
    size_t rank = actual.parameter->type.extents.size();
    if (actual.value && actual.value.shape.size() != rank) {
      auto having = [](size_t axes) {
        return axes == 0 ? " is a scalar" : " has " + counted(axes, "axis", "axes");
      };
      error(argument.where, actual.text() + having(actual.value.shape.size()) +
                                ", but the parameter " + code(actual.name().text()) + having(rank));
      actual.value = {};
    }
    isValid &= static_cast<bool>(actual.value);
    if (actual.isArray() || isWritten)
      actual.variable = actual.value.variable;
  }

  for (auto later = actuals.begin(); later != actuals.end(); ++later) {
    for (auto earlier = actuals.begin(); later->variable && earlier != later; ++earlier) {
      if (earlier->variable != later->variable ||
          !(earlier->parameter->mode || later->parameter->mode))
        continue;
      const Actual &written = later->parameter->mode ? *later : *earlier;
      error(later->argument->where, later->text() + " is passed as both " +
                                        code(earlier->name().text()) + " and " +
                                        code(later->name().text()) + ", and the kernel writes " +
                                        code(written.name().text()))
          .help("a written argument may not overlap another; pass a copy made with `let`");
      return false;
    }
  }
  return isValid;
}

std::optional<Element> Checker::bindType(Token name, const std::vector<Actual> &actuals) {
  // The first array of that type decides, and else the first scalar.
  for (bool wantsArrays : {true, false})
    for (const Actual &actual : actuals)
      if (actual.parameter->type.element.text() == name.text() && actual.isArray() == wantsArrays &&
          actual.value && !actual.value.isWeak)
        return actual.value.variable ? actual.value.variable->element : actual.value.type();
  return std::nullopt;
}

std::pair<const Checker::Actual *, size_t> Checker::findBinder(std::string_view size,
                                                               const std::vector<Actual> &actuals) {
  for (const Actual &actual : actuals) {
    const std::vector<syntax::Expr> &extents = actual.parameter->type.extents;
    for (size_t axis = 0; axis < extents.size(); ++axis)
      if (extents[axis].where.text() == size)
        return {&actual, axis};
  }
  return {nullptr, 0};
}

void Checker::bindGenerics(const Global &kernel, const std::vector<Actual> &actuals) {
  for (const Generic &generic : genericsOf(*kernel.as<syntax::Kernel>(), *kernel.module)) {
    Token name = generic.name;
    // A define of one of the compiled kernel's own names is for that kernel alone.
    bool takesDefine = generic.isLocal && !entryGenerics.contains(name.text());
    if (generic.isType) {
      std::optional<Element> element = takesDefine       ? definedType(name)
                                       : generic.isLocal ? std::nullopt
                                                         : bindType(name, actuals);
      frame().types[name.text()] = element.value_or(Element::F32);
      continue;
    }
    ExprPtr size;
    if (auto [binder, axis] = findBinder(name.text(), actuals); binder)
      size = bindLet(name.string(), binder->value.shape[axis], name.where);
    else if (std::optional<int64_t> defined = takesDefine ? definedSize(name) : std::nullopt)
      size = build::integer(*defined, name.where);
    if (!size)
      error(name.where, "no argument gives the size " + code(name.text()) + " a value")
          .help("make it the whole extent of a parameter, or a scalar parameter");
    declare(name, {Value{size}, Kind::Size, name.where});
  }
}

std::optional<Element> Checker::checkPassedElement(const Actual &actual) {
  std::optional<Element> element = checkElement(actual.parameter->type);
  if (!element || !actual.variable || actual.variable->element == *element)
    return element;
  error(actual.argument->where, actual.text() + " holds " +
                                    std::string(nameOf(actual.variable->element)) +
                                    ", but the parameter " + code(actual.name().text()) +
                                    " holds " + std::string(nameOf(*element)))
      .help("it is passed by reference, so it is not converted");
  return std::nullopt;
}

void Checker::bindScalar(const Actual &actual) {
  Token name = actual.name();
  Kind kind = kindOf(*actual.parameter);
  std::optional<Element> element = checkPassedElement(actual);
  checkDirectives(*actual.parameter, element);
  if (element && actual.variable) {
    declare(name, kind, *actual.variable);
    return;
  }

  Value value{.where = name.where};
  if (element)
    value.expr = actual.argument ? storable(actual.value, *element, name.text(), diagnostics)
                                 : checkDefault(*actual.parameter, *element);
  if (value && kind != Kind::In) {
    declare(name, kind, copyOf(value, name, name.where, element));
    return;
  }
  SourceRange where = actual.argument ? actual.argument->where : name.where;
  if (value)
    value.expr = bindLet(name.string(), build::convert(*element, value.expr), where);
  declare(name, {value, kind, name.where});
}

void Checker::bindArray(const Actual &actual, const std::vector<Actual> &actuals) {
  Token name = actual.name();
  const syntax::Type &type = actual.parameter->type;
  std::optional<Element> element = checkPassedElement(actual);
  std::vector<Directive> directives = checkDirectives(*actual.parameter, element);
  std::optional<Exprs> shape = checkShape(type);
  bool isValid = element && shape;
  for (size_t axis = 0; isValid && axis < shape->size(); ++axis) {
    std::string_view extent = type.extents[axis].where.text();
    std::string message =
        nameIn(actual.value.where) + " has {0} " + unitsOf(actual.value, axis) + ", but ";
    const Binding *size = findLocal(extent);
    if (size && size->kind == Kind::Size)
      message += nameIn(findBinder(extent, actuals).first->value.where) + " makes " + code(extent) +
                 " {1}";
    else
      message += "the parameter " + code(name.text()) + " needs {1}";
    isValid =
        requireEqual(actual.value.shape[axis], (*shape)[axis], message, actual.argument->where);
  }

  Kind kind = kindOf(*actual.parameter);
  if (!isValid) {
    declare(name, {Value(), kind, name.where});
    return;
  }
  const Variable &array = actual.variable
                              ? *actual.variable
                              : copyOf(actual.value, name, actual.argument->where, element);
  declare(name, kind, array);
  for (Directive &directive : directives)
    if (directive.name == "compress")
      compress(array, std::move(directive));
}

void Checker::bindParameters(const Global &kernel, const std::vector<Actual> &actuals) {
  bindGenerics(kernel, actuals);
  // Defaults may use the scalars that are given, and extents may use both.
  for (bool wantsGiven : {true, false})
    for (const Actual &actual : actuals)
      if (!actual.isArray() && (actual.argument != nullptr) == wantsGiven)
        bindScalar(actual);
  for (const Actual &actual : actuals)
    if (actual.isArray())
      bindArray(actual, actuals);

  // Only now, since the other arguments may have read these.
  for (const Actual &actual : actuals) {
    if (kindOf(*actual.parameter) != Kind::Out || !actual.variable)
      continue;
    SourceRange where = actual.argument->where;
    assignAll(*actual.variable, actual.name(),
              {build::constant(actual.variable->element, int64_t{0}, where)}, where);
  }
}

void Checker::check(const syntax::Call &call, SourceRange where) {
  std::string_view name = call.callee.text();
  const Global *global = findGlobal(call.callee);
  const auto *kernel = global ? global->as<syntax::Kernel>() : nullptr;
  if (!kernel && name == "swap") {
    checkSwap(call, where);
    return;
  }
  if (name == "require_sound" && isInLibrary(where)) {
    if (const Variable *factor = findWritable(call.arguments[0].value, "check"))
      emit(where, SparseStep{SparseStep::Kind::Check, {factor}});
    return;
  }
  if (!kernel && (global || findLocal(name))) {
    error(call.callee.where, code(name) + " is not a kernel")
        .help("only a kernel or `swap` can be called as a statement");
    return;
  }
  if (!kernel) {
    std::vector<std::string> candidates{"swap"};
    for (const Global *visible : frame().global->module->visibleGlobals())
      if (visible->as<syntax::Kernel>())
        candidates.push_back(visible->name.string());
    reportUnknown(call.callee, "kernel", candidates);
    return;
  }

  std::optional<std::vector<Actual>> actuals = matchArguments(call, *kernel);
  if (!actuals || !evaluateArguments(*actuals))
    return;
  expand(*global, call.callee.where, [&] {
    Block body = collect([&] {
      checkParameterForms(*kernel);
      bindParameters(*global, *actuals);
      Diagnostics::Inside inside(diagnostics, where, kernel->name.text());
      checkBody(*kernel);
    });
    emit(where, Call{kernel->name.string(), std::move(body)});
  });
}

} // namespace hpk::dsl
