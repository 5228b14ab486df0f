// Makes checked expressions, and folds those whose operands are constants.
#include "dsl/check/Build.h"

#include "dsl/Limits.h"

#include <algorithm>

namespace hpk::dsl {
namespace build {

ExprPtr make(Element type, SourceRange where, decltype(Expr::node) node) {
  Expr expr{type, where, std::move(node)};
  forEachOperand(expr, [&](const Expr &operand) {
    expr.depth = std::max(expr.depth, operand.depth + 1);
    expr.size += operand.size;
    if (expr.size > limits::expressionSize)
      throw LimitExceeded{where, "this expression has more than " +
                                     std::to_string(limits::expressionSize) +
                                     " operations once expanded"};
  });
  if (expr.depth > limits::expressionDepth)
    throw LimitExceeded{where, "this expression is more than " +
                                   std::to_string(limits::expressionDepth) + " operations deep"};
  return std::make_shared<const Expr>(std::move(expr));
}

ExprPtr constant(Element type, Number value, SourceRange where) {
  return make(loadedAs(type), where, Constant{foldConversion(type, value)});
}

ExprPtr integer(int64_t value, SourceRange where) { return constant(Element::I64, value, where); }

ExprPtr use(const Variable &variable, SourceRange where) {
  return make(loadedAs(variable.element), where, Use{&variable});
}

ExprPtr apply(Operator op, Exprs operands, SourceRange where) {
  if (std::optional<int64_t> first = integerValue(operands[0])) {
    if (op == Operator::Select)
      return operands[*first != 0 ? 1 : 2];
    if (op == Operator::And || op == Operator::Or)
      return operands[(*first != 0) == (op == Operator::And) ? 1 : 0];
  }

  bool givesBool = op >= Operator::Equal && op != Operator::Select;
  Element type = givesBool ? Element::Bool : operands.back()->type;
  std::vector<Number> numbers;
  for (const ExprPtr &operand : operands)
    if (const auto *known = as<Constant>(*operand))
      numbers.push_back(known->value);
  if (numbers.size() == operands.size())
    if (std::optional<Number> result = fold(op, type, numbers))
      return constant(type, *result, where);
  return make(type, where, Apply{op, std::move(operands)});
}

ExprPtr convert(Element to, ExprPtr operand) {
  if (operand->type == to)
    return operand;
  SourceRange where = operand->where;
  if (const auto *known = as<Constant>(*operand))
    return constant(to, known->value, where);
  return make(loadedAs(to), where, Convert{to, std::move(operand)});
}

ExprPtr lookup(Element type, const Table &table, Exprs indices, SourceRange where) {
  std::vector<int64_t> known;
  for (const ExprPtr &index : indices)
    if (std::optional<int64_t> value = integerValue(index))
      known.push_back(*value);
  if (known.size() == indices.size())
    if (std::optional<Number> entry = entryOf(table, known))
      return constant(type, *entry, where);
  return make(type, where, Lookup{&table, std::move(indices)});
}

ExprPtr substitute(const ExprPtr &expr, std::span<const Variable> variables, const Exprs &values) {
  auto replace = [&](const ExprPtr &operand) { return substitute(operand, variables, values); };
  auto replaceAll = [&](Exprs operands) {
    for (ExprPtr &operand : operands)
      operand = replace(operand);
    return operands;
  };

  if (const auto *use = as<Use>(*expr))
    for (size_t n = 0; n < values.size(); ++n)
      if (use->variable == &variables[n])
        return values[n];
  if (const auto *node = as<Apply>(*expr))
    return apply(node->op, replaceAll(node->operands), expr->where);
  if (const auto *node = as<Convert>(*expr))
    return convert(node->to, replace(node->operand));
  if (const auto *node = as<Lookup>(*expr))
    return lookup(expr->type, *node->table, replaceAll(node->indices), expr->where);
  if (const auto *node = as<Read>(*expr))
    return make(expr->type, expr->where,
                Read{node->array, replaceAll(node->indices), node->boundaries, node->name});
  // A reduction is a scalar, so it cannot depend on which cell of a whole array is meant.
  return expr;
}

} // namespace build

std::optional<int64_t> integerValue(const ExprPtr &expr) {
  const auto *known = expr ? as<Constant>(*expr) : nullptr;
  if (!known || isFloat(expr->type))
    return std::nullopt;
  return std::get<int64_t>(known->value);
}

std::optional<Number> entryOf(const Table &table, const std::vector<int64_t> &indices) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    if (indices[axis] < 0 || indices[axis] >= table.shape[axis])
      return std::nullopt;
    offset = offset * table.shape[axis] + indices[axis];
  }
  return std::visit([&](const auto &values) { return Number(values[offset]); }, table.values);
}

bool areIdentical(const Expr &a, const Expr &b) {
  if (&a == &b)
    return true;
  auto haveSameHead =
      Overloaded{[](const Constant &x, const Constant &y) { return x.value == y.value; },
                 [](const Use &x, const Use &y) { return x.variable == y.variable; },
                 [](const Read &x, const Read &y) { return x.array == y.array; },
                 [](const Lookup &x, const Lookup &y) { return x.table == y.table; },
                 [](const Apply &x, const Apply &y) { return x.op == y.op; },
                 [](const Convert &x, const Convert &y) { return x.to == y.to; },
                 [](const auto &, const auto &) { return false; }};
  if (a.type != b.type || a.size != b.size || !std::visit(haveSameHead, a.node, b.node))
    return false;

  std::vector<const Expr *> left, right;
  forEachOperand(a, [&](const Expr &operand) { left.push_back(&operand); });
  forEachOperand(b, [&](const Expr &operand) { right.push_back(&operand); });
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](const Expr *x, const Expr *y) { return areIdentical(*x, *y); });
}

} // namespace hpk::dsl
