// Checks operators, subscripts, reductions and ranges.
#include "dsl/check/Checker.h"

#include <algorithm>

namespace hpk::dsl {
namespace {

using Syntax = syntax::Expr::Kind;

Operator binaryOperator(std::string_view spelling) {
  static const std::map<std::string_view, Operator> operators = {
      {"+", Operator::Add},           {"-", Operator::Subtract},
      {"*", Operator::Multiply},      {"/", Operator::Divide},
      {"div", Operator::FloorDivide}, {"%", Operator::Modulo},
      {"==", Operator::Equal},        {"!=", Operator::NotEqual},
      {"<", Operator::Less},          {"<=", Operator::LessEqual},
      {">", Operator::Greater},       {">=", Operator::GreaterEqual},
      {"&&", Operator::And},          {"||", Operator::Or}};
  return operators.at(spelling);
}

} // namespace

Value Checker::checkValue(const syntax::Expr &expr) {
  Value value = checkValues(expr);
  if (value.form != Value::Form::Factors)
    return value;
  error(expr.where, code(expr.where.text()) + " gives two matrices, but one value is needed here")
      .help("name them first, as in `let L, U = split(A);`");
  return {};
}

Value Checker::checkValues(const syntax::Expr &expr) {
  Override level = descend(expr.where);
  Value value = [&] {
    switch (expr.kind) {
    case Syntax::Literal: return checkLiteral(expr.token, false, expr.where);
    case Syntax::Name: return checkName(expr.token);
    case Syntax::Parentheses: return checkValues(expr.operands[0]);
    case Syntax::Unary: return checkUnary(expr);
    case Syntax::Chain: return checkChain(expr);
    case Syntax::Conditional: return checkConditional(expr);
    case Syntax::Call: return checkCall(expr);
    case Syntax::Subscript: return checkSubscript(expr);
    case Syntax::Reduction: return checkReduction(expr);
    case Syntax::Table: break; // Only a `const` can hold one.
    }
    return Value();
  }();
  value.where = expr.where;
  return value;
}

Value Checker::requireDense(Value value) {
  if (value.form == Value::Form::DiagonalOf)
    return value.asVector();
  if (!value.isSparse())
    return value;
  error(value.where, value.describe() + ", which cannot stand here")
      .help("`A * x` and `diagonal(A)` give vectors, and `nnz(A)` and `norm(A)` numbers");
  return {};
}

Value Checker::requireScalar(Value value) {
  value = requireDense(std::move(value));
  if (!value || !value.isArray())
    return value;
  error(value.where, code(value.where.text()) + " is a whole array, but one value is needed here")
      .help("use subscripts, as in `y[i] = f(x[i])`");
  return {};
}

Value Checker::requireNumber(Value value) {
  if (!value || value.type() != Element::Bool)
    return value;
  error(value.where, value.describe() + ", but a number is needed here")
      .help("cast it, as in `i32(x)`; join conditions with `&&` or `||`");
  return {};
}

ExprPtr Checker::requireBool(const Value &value) {
  if (!requireScalar(value))
    return nullptr;
  if (value.type() == Element::Bool)
    return value.expr;
  error(value.where, value.describe() + ", but a condition is a bool")
      .help("compare it, as in `x != 0`");
  return nullptr;
}

ExprPtr Checker::requireInteger(const Value &value, std::string_view role) {
  if (!requireScalar(value))
    return nullptr;
  if (isInteger(value.type()))
    return retype(value, Element::I64);
  bool hasDivision = value.where.text().find('/') != std::string_view::npos;
  error(value.where, value.describe() + ", but " + std::string(role) + " is an integer")
      .help(hasDivision ? "`/` always gives a float; `div` divides integers, and `i64(round(a / "
                          "b))` counts steps of a float"
                        : "cast it with `i64(...)`");
  return nullptr;
}

Value Checker::checkUnary(const syntax::Expr &expr) {
  const syntax::Expr &operand = expr.operands[0];
  if (expr.token.text() == "!") {
    ExprPtr condition = checkCondition(operand);
    return condition ? Value{build::apply(Operator::Not, {condition}, expr.where)} : Value();
  }
  if (operand.kind == Syntax::Literal && operand.token.kind == Token::Kind::Number)
    return checkLiteral(operand.token, true, expr.where);
  Value value = requireNumber(checkValue(operand));
  if (!value)
    return value;
  if (value.isSparse())
    return scaleMatrix(Operator::Multiply, value, Value::weak(build::integer(-1, expr.where)),
                       expr.where);
  Value negated = applyWidened(Operator::Negate, {value}, expr.where);
  negated.shape = value.shape;
  return negated;
}

Value Checker::checkGuarded(const syntax::Expr &expr, const ExprPtr &condition, bool when) {
  Override hoisting(mayHoist, false);
  Override dead(isDead, isDead || !condition || integerValue(condition) == int64_t{!when});
  return checkValue(expr);
}

Value Checker::checkChain(const syntax::Expr &expr) {
  Value result = checkValue(expr.operands[0]);
  for (size_t n = 0; n < expr.operators.size(); ++n) {
    const syntax::Expr &next = expr.operands[n + 1];
    SourceRange where{expr.where.file, expr.where.begin, next.where.end};
    Operator op = binaryOperator(expr.operators[n].text());
    if (op == Operator::And || op == Operator::Or) {
      ExprPtr left = requireBool(result);
      ExprPtr right = requireBool(checkGuarded(next, left, op == Operator::And));
      result = left && right ? Value{build::apply(op, {left, right}, where)} : Value();
    } else {
      result = checkBinary(expr.operators[n], result, checkValue(next), where);
    }
    result.where = where;
  }
  return result;
}

Value Checker::checkBinary(Token spelling, const Value &left, const Value &right,
                           SourceRange where) {
  if (!left || !right)
    return {};
  Operator op = binaryOperator(spelling.text());
  bool comparesBools = (op == Operator::Equal || op == Operator::NotEqual) &&
                       left.type() == Element::Bool && right.type() == Element::Bool;
  if (!comparesBools && (!requireNumber(left) || !requireNumber(right)))
    return {};
  if (left.isSparse() || right.isSparse())
    return combineMatrices(op, spelling, left, right, where);
  if (left.isArray() || right.isArray())
    return combineArrays(op, spelling, left, right, where);

  bool dividesIntegers =
      (op == Operator::FloorDivide || op == Operator::Modulo) && isInteger(left.type());
  if (dividesIntegers && right.isWeak && integerValue(right.expr) == 0 && !isDead) {
    error(right.where, "integer division by zero");
    return {};
  }
  return applyWidened(op, {left, right}, where);
}

Value Checker::checkConditional(const syntax::Expr &expr) {
  ExprPtr condition = checkCondition(expr.operands[0]);
  Value then = checkGuarded(expr.operands[1], condition, true);
  Value otherwise = checkGuarded(expr.operands[2], condition, false);
  if (then.isSparse() || otherwise.isSparse()) {
    error(expr.where, "`?:` cannot choose between matrices")
        .help("assign them under `if` and `else`");
    return {};
  }
  then = requireScalar(then);
  otherwise = requireScalar(otherwise);
  if (!condition || !then || !otherwise)
    return {};
  if ((then.type() == Element::Bool) != (otherwise.type() == Element::Bool)) {
    error(otherwise.where, otherwise.describe() + ", but " + then.describe())
        .help("both sides of `:` are numbers, or both are bools");
    return {};
  }
  return applyWidened(Operator::Select, {Value{condition}, then, otherwise}, expr.where);
}

std::optional<Exprs> Checker::checkIndices(const syntax::Expr &subscript, const Value &array) {
  Override inSubscript(isInSubscript, true);
  Exprs indices;
  bool isValid = static_cast<bool>(array);
  for (const syntax::Expr &index : std::span(subscript.operands).subspan(1)) {
    indices.push_back(requireInteger(check(index), "an index"));
    isValid &= indices.back() != nullptr;
  }
  if (array && indices.size() != array.shape.size()) {
    std::string name = code(subscript.operands[0].where.text());
    error(subscript.where, array.isArray()
                               ? name + " has " + counted(array.shape.size(), "axis", "axes") +
                                     ", but " + counted(indices.size(), "subscript")
                               : name + " is a scalar, and takes no subscripts");
    return std::nullopt;
  }
  return isValid ? std::optional(std::move(indices)) : std::nullopt;
}

Value Checker::checkSubscripted(const syntax::Expr &expr) {
  Value array = checkValue(expr);
  if (!array.isSparse() || array.form == Value::Form::DiagonalOf)
    return requireDense(array);
  error(expr.where, array.describe() + ", and takes no subscripts")
      .help("work on it as a whole; `diagonal(A)[i]` reads its diagonal, and "
            "`var d: f64[N] = diagonal(A);` makes that a vector");
  return {};
}

Value Checker::checkSubscript(const syntax::Expr &expr) {
  Value array = checkSubscripted(expr.operands[0]);
  std::optional<Exprs> indices = checkIndices(expr, array);
  if (!indices)
    return {};
  if (as<Read>(*array.expr) || as<Lookup>(*array.expr))
    array.expr = build::make(array.type(), expr.where, array.expr->node);
  return cellOf(array, *indices);
}

// A range such as `1..N-1` is rightly empty for a small N, so bound sizes alone prove nothing.
bool Checker::runsFromHighToLow(const ExprPtr &begin, const Value &end) {
  constexpr int64_t comparingSteps = 1000;
  symbolic.stepsLeft = comparingSteps;
  std::optional<Linear> first = symbolic.integer(*begin), last = symbolic.integer(*end.expr);
  if (!first || !last)
    return false;
  if (first->isConstant())
    return end.isWeakConstant() && first->constant > last->constant;
  bool isCount = std::all_of(first->terms.begin(), first->terms.end(),
                             [](auto term) { return term.second > 0; });
  return symbolic.isPositive(first->minus(*last)) ||
         (isCount && end.isWeakConstant() && last->constant <= 1);
}

std::optional<std::vector<Range>> Checker::checkRanges(std::span<const syntax::Range> ranges) {
  Override hoisting(mayHoist, false);
  std::vector<Range> checked;
  bool isValid = true;
  for (const syntax::Range &range : ranges) {
    constexpr std::string_view role = "a part of a range";
    ExprPtr begin = requireInteger(check(range.begin), role);
    Value writtenEnd = check(range.end);
    ExprPtr end = requireInteger(writtenEnd, role);
    if (range.reverse && begin && end && !isDead && runsFromHighToLow(begin, writtenEnd)) {
      SourceRange ends{range.begin.where.file, range.begin.where.begin, range.end.where.end};
      diagnostics.warning(ends, code(ends.text()) + " runs from high to low, so it is empty")
          .help("write the low end first: `reverse 0..N` counts from N-1 down to 0");
    }
    ExprPtr step = build::integer(1, range.index.where);
    if (range.step) {
      Value written = check(*range.step);
      step = requireInteger(written, role);
      if (step && written.isWeak && integerValue(step).value_or(1) < 1 && !isDead) {
        error(written.where, "the step of a range must be at least 1, but it is " +
                                 std::to_string(*integerValue(step)))
            .help("count down with `reverse`, as in `k in reverse 0..N`");
        step = nullptr;
      }
    }
    const Variable &index =
        newVariable(range.index.string(), Kind::Index, Element::I64, range.index.where);
    declare(range.index, Kind::Index, index);
    checked.push_back({&index, begin, end, step, range.reverse});
    isValid &= begin && end && step;
  }
  return isValid ? std::optional(std::move(checked)) : std::nullopt;
}

Value Checker::checkReduction(const syntax::Expr &expr) {
  NewScope scope(*this);
  std::optional<std::vector<Range>> ranges = checkRanges(expr.ranges);
  Override hoisting(mayHoist, false);
  Value body = requireNumber(requireScalar(check(expr.operands[0])));
  if (!ranges || !body)
    return {};
  std::string_view word = expr.token.text();
  auto kind = word == "sum"   ? Reduction::Kind::Sum
              : word == "max" ? Reduction::Kind::Max
                              : Reduction::Kind::Min;
  return reduce(kind, std::move(*ranges), body, expr.where);
}

Value Checker::reduce(Reduction::Kind kind, std::vector<Range> ranges, const Value &body,
                      SourceRange where) {
  constexpr int64_t foldingSteps = 2000;
  ExprPtr expr = build::make(body.type(), where, Reduction{kind, std::move(ranges), body.expr});
  Value value{expr, body.isWeak, body.isWide, {}, where};
  Value folded = foldWithin(foldingSteps, value);
  // An empty `max` of weak integers is the lowest value of a type that is not settled yet.
  return folded && (kind == Reduction::Kind::Sum || !folded.isWide) ? folded : value;
}

} // namespace hpk::dsl
