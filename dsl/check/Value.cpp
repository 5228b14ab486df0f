// The rules by which types meet.
#include "dsl/check/Value.h"

#include <algorithm>

namespace hpk::dsl {
namespace {

/// Pushes `type` down a weak expression, so that `D2[k] / 2` is an f32 division of an f32 entry.
/// Float arithmetic that does not vary stays f64 and narrows once, as it does when bound sizes fold
/// it.
ExprPtr adopt(const ExprPtr &expr, Element type) {
  if (const auto *lookup = as<Lookup>(*expr))
    return build::make(type, expr->where, *lookup);

  // Integer arithmetic stays exact, and only its result becomes a float.
  bool computesInType = isFloat(expr->type) ? varies(*expr) : !isFloat(type);
  // A norm's squares keep their range.
  if (const auto *root = as<Apply>(*expr);
      root && root->op == Operator::Sqrt && as<Reduction>(*root->operands[0]))
    return build::convert(type, expr);
  if (const auto *apply = as<Apply>(*expr);
      apply && (computesInType || apply->op == Operator::Select)) {
    Exprs operands = apply->operands;
    for (ExprPtr &operand : operands)
      if (operand->type == expr->type)
        operand = adopt(operand, type);
    return build::apply(apply->op, std::move(operands), expr->where);
  }
  if (const auto *reduction = as<Reduction>(*expr); reduction && computesInType)
    return build::make(type, expr->where,
                       Reduction{reduction->kind, reduction->ranges, adopt(reduction->body, type)});
  if (const auto *convert = as<Convert>(*expr))
    return build::convert(type, convert->operand);
  return build::convert(type, expr);
}

bool needsFloats(Operator op) {
  return (op >= Operator::Divide && op <= Operator::Erf) || op == Operator::IsNan;
}

} // namespace

bool fitsI32(int64_t value) { return value == static_cast<int32_t>(value); }

Value Value::weak(ExprPtr expr, bool isWide) {
  if (expr->type == Element::Bool)
    return {std::move(expr)};
  if (std::optional<int64_t> value = integerValue(expr))
    isWide = !fitsI32(*value);
  return {std::move(expr), true, isWide};
}

Value Value::ofMatrix(const Variable &matrix, SourceRange where) {
  return {.expr = build::constant(matrix.element, 0.0, where),
          .shape = matrix.shape,
          .where = where,
          .form = Form::Matrix,
          .matrix = &matrix};
}

std::string Value::describe() const {
  if (isSparse())
    return code(where.text()) + " is a sparse matrix";
  std::string kind(nameOf(type()));
  if (isWeak)
    kind = isFloat(type()) ? "a float" : "an integer";
  return code(where.text()) + " is " + (isArray() && !isWeak ? "an array of " + kind : kind);
}

ExprPtr retype(const Value &value, Element type) {
  if (value.type() == type)
    return value.expr;
  return value.isWeak ? adopt(value.expr, type) : build::convert(type, value.expr);
}

Value applyWidened(Operator op, const std::vector<Value> &operands, SourceRange where) {
  std::span<const Value> widened = std::span(operands).subspan(op == Operator::Select ? 1 : 0);
  // Element is ordered by width, with every float above every integer.
  std::optional<Element> strongest;
  bool hasFloat = needsFloats(op), isWide = false;
  for (const Value &operand : widened) {
    hasFloat |= isFloat(operand.type());
    isWide |= operand.isWide;
    if (!operand.isWeak)
      strongest = std::max(strongest.value_or(Element::Bool), operand.type());
  }
  if (hasFloat && strongest && !isFloat(*strongest))
    strongest.reset();
  Element type = strongest.value_or(hasFloat ? Element::F64 : Element::I64);
  if (type == Element::I32 && isWide)
    type = Element::I64;

  Exprs exprs;
  if (op == Operator::Select)
    exprs.push_back(operands[0].expr);
  for (const Value &operand : widened)
    exprs.push_back(retype(operand, type));
  ExprPtr result = build::apply(op, std::move(exprs), where);
  Value value = strongest ? Value{result} : Value::weak(result, isWide && !hasFloat);
  value.where = where;
  return value;
}

ExprPtr storable(const Value &value, Element element, std::string_view targetName,
                 Diagnostics &diagnostics) {
  if (!value)
    return nullptr;
  std::string elementName(nameOf(element));
  auto refuse = [&](const std::string &why) -> Diagnostic & {
    return diagnostics.error(value.where,
                             why + ", but " + code(targetName) + " holds " + elementName);
  };

  if ((element == Element::Bool) != (value.type() == Element::Bool)) {
    refuse(value.describe())
        .help(element == Element::Bool
                  ? "write `true` or `false`, or compare, as in `x != 0`"
                  : "a bool becomes a number through a cast: `" + elementName + "(...)`");
    return nullptr;
  }
  if (isInteger(element) && isFloat(value.type())) {
    refuse(value.describe())
        .help("give " + code(targetName) + " a float type, or truncate with `" + elementName +
              "(...)`");
    return nullptr;
  }
  if (element == Element::I32 && value.isWide) {
    refuse(code(value.where.text()) + " needs an i64").help("use i64, or wrap it with `i32(...)`");
    return nullptr;
  }
  if (element == Element::U8 && value.type() == Element::I64 && (!value.isWeak || value.isWide))
    return build::convert(Element::U8, value.expr);
  return retype(value, loadedAs(element));
}

} // namespace hpk::dsl
