// Checks the built-in functions on sparse matrices.
#include "dsl/check/Checker.h"

#include <algorithm>

namespace hpk::dsl {
namespace {

using Step = SparseStep::Kind;

struct MatrixFunction {
  std::string_view name;
  Step kind;
  size_t least = 1, most = least;
};

constexpr MatrixFunction matrixFunctions[] = {
    {"transpose", Step::Transpose}, {"lower", Step::Lower},     {"upper", Step::Upper},
    {"diagonal", Step::Diagonal},   {"identity", Step::Spread}, {"nnz", Step::Count},
    {"norm", Step::Norm},           {"split", Step::Split},     {"split_sym", Step::Split},
    {"sweep", Step::Sweep, 2, 4},   {"grow", Step::Grow, 2, 3}, {"largest", Step::Largest, 2},
    {"trisolve", Step::Solve, 2, 3}};

} // namespace

std::vector<std::string> Checker::matrixFunctionNames() {
  std::vector<std::string> names;
  for (const MatrixFunction &function : matrixFunctions)
    names.emplace_back(function.name);
  return names;
}

bool Checker::requireMatrix(const Value &value, const syntax::Expr &call) {
  if (!value.isSparse())
    error(value.where,
          value.describe() + ", but " + code(call.token.text()) + " needs a sparse matrix here");
  return value.isSparse();
}

bool Checker::requireSquare(const Value &matrix, const syntax::Expr &call) {
  return requireEqual(matrix.shape[0], matrix.shape[1],
                      nameIn(matrix.where) + " has {0} rows and {1} columns, but " +
                          code(call.token.text()) + " needs a square matrix",
                      matrix.where);
}

Value Checker::checkMatrixFunction(const syntax::Expr &call, const std::vector<Value> &arguments) {
  const MatrixFunction &function =
      *std::ranges::find(matrixFunctions, call.token.text(), &MatrixFunction::name);
  auto isValid = [](const Value &argument) { return static_cast<bool>(argument); };
  if (!hasArgumentCount(call, function.least, function.most) ||
      !std::ranges::all_of(arguments, isValid))
    return {};
  const Value &first = arguments[0];
  if (function.kind == Step::Spread)
    return checkIdentity(first, call.where);
  if (function.kind == Step::Diagonal && first.shape.size() == 1) {
    if (!requireNumber(first))
      return {};
    // Matrices hold floats.
    Value cells = isInteger(first.type())
                      ? Value{retype(first, Element::F64), true, false, first.shape, first.where}
                      : first;
    return cells.asDiagonal(Value::Form::Diagonal);
  }
  if (!requireMatrix(first, call))
    return {};

  Element element = elementOfMatrices({first});
  SparseStep step{function.kind, {}, {matrixOf(first, element)}};
  switch (function.kind) {
  case Step::Diagonal: return checkDiagonal(first, call.where);
  case Step::Solve: return checkTrisolve(call, arguments);
  case Step::Split:
  case Step::Sweep:
  case Step::Grow: return checkFactorStep(function.kind, call, arguments);
  case Step::Count: return deferDense(step, Element::I64, {}, call.where);
  case Step::Norm: return deferDense(step, element, {}, call.where);
  case Step::Transpose:
    return deferMatrix(step, element, {first.shape[1], first.shape[0]}, call.where);
  case Step::Largest:
    step.scalars = {requireInteger(arguments[1], "a count")};
    return step.scalars[0] ? deferMatrix(step, element, first.shape, call.where) : Value();
  default: return deferMatrix(step, element, first.shape, call.where);
  }
}

Value Checker::checkIdentity(const Value &size, SourceRange where) {
  ExprPtr extent = requireInteger(size, "a size");
  if (!extent)
    return {};
  if (int64_t known = integerValue(extent).value_or(0); known < 0 && !isDead) {
    error(size.where, "a size cannot be negative, but this is " + std::to_string(known));
    return {};
  }
  // Shapes are compared before the statement, so they must be known there.
  auto isLate = [&](const Expr &part) {
    const auto *use = as<Use>(part);
    return mayChangeOrFail(part) || (outsideForall && use && use->variable->kind == Kind::Let);
  };
  if (mayHoist && !outsideForall) {
    extent = freeze("size", extent);
  } else if (varies(*extent) || contains(*extent, isLate)) {
    error(size.where, "the size of a matrix cannot be worked out here")
        .help("make the matrix before this statement, with `let`");
    return {};
  }
  Value ones = Value::weak(build::constant(Element::F64, 1.0, where));
  ones.shape = {extent};
  return ones.asDiagonal(Value::Form::Diagonal);
}

Value Checker::checkDiagonal(const Value &argument, SourceRange where) {
  if (argument.isDiagonal())
    return argument.asDiagonal(Value::Form::DiagonalOf);
  const Exprs &shape = argument.shape;
  ExprPtr length =
      areIdentical(*shape[0], *shape[1]) ? shape[0] : build::apply(Operator::Min, shape, where);
  return deferDense({Step::Diagonal, {}, {argument.matrix}}, argument.type(), {length}, where)
      .asDiagonal(Value::Form::DiagonalOf);
}

Value Checker::checkTrisolve(const syntax::Expr &call, const std::vector<Value> &arguments) {
  Value vector = requireNumber(requireDense(arguments[1]));
  if (vector && vector.shape.size() != 1) {
    error(vector.where, vector.describe() + ", but `trisolve` needs a vector here");
    return {};
  }
  ExprPtr sweeps = arguments.size() > 2 ? requireInteger(arguments[2], "a count")
                                        : build::integer(0, call.where);
  if (!vector || !sweeps || !requireSquare(arguments[0], call))
    return {};
  return applyMatrix(Step::Solve, arguments[0], vector, {sweeps}, call.where);
}

Value Checker::checkFactorStep(Step kind, const syntax::Expr &call,
                               std::span<const Value> arguments) {
  Value smallest = Value::weak(build::integer(0, call.where));
  if (kind == Step::Sweep &&
      (arguments.size() == 4 || (arguments.size() == 3 && !arguments[2].isArray()))) {
    smallest = requireNumber(requireScalar(arguments.back()));
    arguments = arguments.first(arguments.size() - 1);
  }
  const Value &matrix = arguments.back();
  std::span<const Value> factors = arguments.first(arguments.size() - 1);
  auto isMatrix = [&](const Value &argument) { return requireMatrix(argument, call); };
  auto fits = [&](const Value &factor) { return requireSameShape(factor, matrix, call.where); };
  if (!smallest || !std::ranges::all_of(arguments, isMatrix) || !requireSquare(matrix, call) ||
      !std::ranges::all_of(factors, fits))
    return {};

  Element element = elementOfMatrices({arguments.begin(), arguments.end()});
  SparseStep step{kind, {}, {matrixOf(matrix, element)}};
  if (kind == Step::Sweep)
    step.scalars = {retype(smallest, element)};
  Value result = deferMatrix(std::move(step), element, matrix.shape, call.where);
  for (const Value &factor : factors)
    deferred.at(result.matrix).starts.push_back(matrixOf(factor, element));
  if (factors.size() == 2 || call.token.text() == "split")
    result.form = Value::Form::Factors;
  return result;
}

} // namespace hpk::dsl
