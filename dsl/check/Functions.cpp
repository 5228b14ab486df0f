// Checks calls inside expressions: `fn`s, casts and built-in functions.
#include "dsl/check/Checker.h"

#include <algorithm>

namespace hpk::dsl {
namespace {

struct BuiltIn {
  std::string_view name;
  /// None for those that are made of several operations.
  std::optional<Operator> op;
  size_t least = 1, most = least;
};

constexpr BuiltIn builtIns[] = {{"abs", Operator::Abs},
                                {"min", Operator::Min, 2, SIZE_MAX},
                                {"max", Operator::Max, 2, SIZE_MAX},
                                {"floor", Operator::Floor},
                                {"ceil", Operator::Ceil},
                                {"round", Operator::Round},
                                {"sqrt", Operator::Sqrt},
                                {"pow", Operator::Pow, 2},
                                {"exp", Operator::Exp},
                                {"log", Operator::Log},
                                {"sin", Operator::Sin},
                                {"cos", Operator::Cos},
                                {"tan", Operator::Tan},
                                {"tanh", Operator::Tanh},
                                {"atan2", Operator::Atan2, 2},
                                {"erf", Operator::Erf},
                                {"isnan", Operator::IsNan},
                                {"clamp", std::nullopt, 3},
                                {"dot", std::nullopt, 2},
                                {"norm", std::nullopt}};

const BuiltIn *findBuiltIn(std::string_view name) {
  for (const BuiltIn &builtIn : builtIns)
    if (builtIn.name == name)
      return &builtIn;
  return nullptr;
}

} // namespace

bool Checker::hasArgumentCount(const syntax::Expr &call, size_t least, size_t most) {
  size_t given = call.operands.size();
  if (given >= least && given <= most)
    return true;
  std::string count = most == SIZE_MAX ? "at least " + counted(least, "argument")
                      : most > least   ? std::to_string(least) + " to " + counted(most, "argument")
                                       : counted(least, "argument");
  Diagnostic &diagnostic = error(call.where, code(call.token.text()) + " takes " + count +
                                                 ", but has " + std::to_string(given));
  if (most == SIZE_MAX)
    diagnostic.help("to reduce an array, write " + code(call.token.string() + "(i in 0..N: u[i])"));
  return false;
}

Value Checker::checkCall(const syntax::Expr &call) {
  std::vector<Value> arguments;
  arguments.reserve(call.operands.size());
  for (const syntax::Expr &operand : call.operands)
    arguments.push_back(checkValue(operand));

  // Only what can be called here hides a built-in, so `norm = norm(r);` works.
  std::string_view name = call.token.text();
  const Global *global = findGlobal(call.token);
  if (global && global->as<syntax::Fn>())
    return expandFn(*global, call, arguments);
  if (auto type = frame().types.find(name); type != frame().types.end())
    return checkCast(type->second, call, arguments);
  if (std::optional<Element> element = elementNamed(name))
    return checkCast(element, call, arguments);
  std::vector<std::string> candidates = matrixFunctionNames();
  if (name == "norm" ? arguments.size() == 1 && arguments[0].isSparse()
                     : std::ranges::count(candidates, name) > 0)
    return checkMatrixFunction(call, arguments);
  if (findBuiltIn(name))
    return checkBuiltIn(call, std::move(arguments));

  if (isValueName(name)) {
    error(call.token.where, code(name) + " is not a function")
        .help("subscripts go in square brackets");
  } else if (global || name == "swap") {
    error(call.token.where, code(name) + " gives no value")
        .help("call it as a statement of its own");
  } else if (name == "sum") {
    error(call.where, "`sum` needs a range").help("write `sum(i in 0..N: u[i])`");
  } else if (name == "inf") {
    error(call.where, "`inf` is a value, not a function").help("leave out the parentheses");
  } else {
    std::ranges::copy(elementNames(), std::back_inserter(candidates));
    for (const Global *visible : frame().global->module->visibleGlobals())
      if (visible->as<syntax::Fn>())
        candidates.push_back(visible->name.string());
    for (const BuiltIn &builtIn : builtIns)
      candidates.emplace_back(builtIn.name);
    reportUnknown(call.token, "function", candidates);
  }
  return {};
}

Value Checker::expandFn(const Global &global, const syntax::Expr &call,
                        const std::vector<Value> &arguments) {
  const syntax::Fn &fn = *global.as<syntax::Fn>();
  if (!hasArgumentCount(call, fn.parameters.size(), fn.parameters.size()))
    return {};
  Value result;
  expand(global, call.token.where, [&] {
    Diagnostics::Inside inside(diagnostics, call.where, fn.name.text());
    for (size_t n = 0; n < arguments.size(); ++n)
      declare(fn.parameters[n], {arguments[n], Kind::Let, fn.parameters[n].where});
    result = checkValues(fn.body);
  });
  return result;
}

Value Checker::checkCast(std::optional<Element> to, const syntax::Expr &call,
                         const std::vector<Value> &arguments) {
  if (!hasArgumentCount(call, 1, 1) || !to || !arguments[0])
    return {};
  const Value &operand = arguments[0];
  if (operand.isSparse() && !requireMatrixElement(*to, call.token.where))
    return {};
  if (operand.form == Value::Form::Matrix)
    return Value::ofMatrix(*matrixOf(operand, *to), call.where);
  return {.expr = build::convert(*to, operand.expr), .shape = operand.shape, .form = operand.form};
}

Value Checker::checkBuiltIn(const syntax::Expr &call, std::vector<Value> arguments) {
  const BuiltIn &builtIn = *findBuiltIn(call.token.text());
  if (!hasArgumentCount(call, builtIn.least, builtIn.most))
    return {};
  bool takesArrays = builtIn.name == "dot" || builtIn.name == "norm", isValid = true;
  for (Value &argument : arguments) {
    argument = requireNumber(takesArrays ? requireDense(argument) : requireScalar(argument));
    if (argument && takesArrays && !argument.isArray()) {
      error(argument.where,
            argument.describe() + ", but " + code(builtIn.name) + " takes whole arrays");
      argument = {};
    }
    isValid &= static_cast<bool>(argument);
  }
  if (!isValid)
    return {};

  Value result = arguments[0];
  if (builtIn.name == "dot")
    return checkDot(result, arguments[1], call.where);
  if (builtIn.name == "norm") {
    // The squares of integers would wrap long before their root is large.
    if (isInteger(result.type()))
      result = {retype(result, Element::F64), true, false, result.shape, result.where};
    // Those of f32 would underflow or overflow.
    bool widens = result.type() == Element::F32;
    if (widens)
      result = {retype(result, Element::F64), false, false, result.shape, result.where};
    Value root = applyWidened(Operator::Sqrt, {checkDot(result, result, call.where)}, call.where);
    if (widens && root)
      root.expr = retype(root, Element::F32);
    return root;
  }
  if (builtIn.name == "clamp") {
    result = applyWidened(Operator::Max, {result, arguments[1]}, call.where);
    return applyWidened(Operator::Min, {result, arguments[2]}, call.where);
  }

  Operator op = *builtIn.op;
  bool rounds = op == Operator::Floor || op == Operator::Ceil || op == Operator::Round;
  if (arguments.size() == 1)
    return rounds && isInteger(result.type()) ? result : applyWidened(op, arguments, call.where);
  for (const Value &argument : std::span(arguments).subspan(1))
    result = applyWidened(op, {result, argument}, call.where);
  return result;
}

Value Checker::checkDot(const Value &a, const Value &b, SourceRange where) {
  if (!requireSameShape(a, b, where))
    return {};
  auto [ranges, indices] = rangesOver(a.shape, where);
  Value product = applyWidened(Operator::Multiply, {cellOf(a, indices), cellOf(b, indices)}, where);
  return reduce(Reduction::Kind::Sum, std::move(ranges), product, where);
}

} // namespace hpk::dsl
