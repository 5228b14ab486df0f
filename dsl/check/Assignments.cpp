// Checks assignments and `swap`.
//
//   u[z, x] = 0;   =>   forall z in 0..NZ, x in 0..NX { u[z, x] = 0; }
#include "dsl/check/Checker.h"

#include <algorithm>

namespace hpk::dsl {
namespace {

/// How `+=` and `-=` combine a cell with the value.
std::optional<Operator> updateOf(const syntax::Assign &assign) {
  if (assign.op.text() == "=")
    return std::nullopt;
  return assign.op.text() == "+=" ? Operator::Add : Operator::Subtract;
}

} // namespace

void Checker::check(const syntax::Assign &assign, SourceRange where) {
  const syntax::Expr &target = assign.targets[0];
  if (assign.targets.size() > 1 && updateOf(assign)) {
    error(assign.op.where, code(assign.op.text()) + " takes one target");
  } else if (assign.values.size() > 1) {
    assignSeveral(assign, where);
  } else if (assign.targets.size() > 1) {
    assignFactors(assign, where);
  } else if (target.kind == syntax::Expr::Kind::Subscript) {
    assignCells(assign, where);
  } else {
    const Variable *variable = findWritable(target, "assign to");
    Value value = checkOperand(assign.values[0]);
    if (variable)
      assignAll(*variable, target.token, value, where, updateOf(assign));
  }
}

void Checker::assignSeveral(const syntax::Assign &assign, SourceRange where) {
  if (assign.values.size() != assign.targets.size()) {
    error(assign.op.where, "this assigns " + counted(assign.values.size(), "value") + " to " +
                               counted(assign.targets.size(), "target"));
    return;
  }
  std::vector<Value> values;
  values.reserve(assign.values.size());
  for (size_t n = 0; n < assign.values.size(); ++n) {
    const syntax::Expr &name = assign.targets[n];
    if (name.kind == syntax::Expr::Kind::Subscript) {
      error(name.where, "only whole variables can be assigned together")
          .help("write one assignment for each; inside one `forall` they all read the old values");
      return;
    }
    values.push_back(keep(checkOperand(assign.values[n]), name.token, where));
  }
  std::set<const Variable *> assigned;
  for (size_t n = 0; n < values.size(); ++n) {
    const syntax::Expr &name = assign.targets[n];
    const Variable *target = findWritable(name, "assign to");
    if (target && !assigned.insert(target).second)
      error(name.where, code(name.where.text()) + " is assigned twice");
    else if (target)
      assignAll(*target, name.token, values[n], where);
  }
}

void Checker::assignCells(const syntax::Assign &assign, SourceRange where) {
  const syntax::Expr &target = assign.targets[0], &name = target.operands[0];
  const Variable *variable = findWritable(name, "assign to");
  Value array = variable ? checkSubscripted(name) : Value();

  NewScope scope(*this);
  std::vector<Range> ranges;
  for (size_t axis = 0; axis + 1 < target.operands.size(); ++axis) {
    const syntax::Expr &subscript = target.operands[axis + 1];
    if (subscript.kind != syntax::Expr::Kind::Name || isValueName(subscript.token.text()))
      continue;
    const Variable &index =
        newVariable(subscript.token.string(), Kind::Index, Element::I64, subscript.where);
    declare(subscript.token, Kind::Index, index);
    if (axis < array.shape.size())
      ranges.push_back({&index, build::integer(0, subscript.where), array.shape[axis],
                        build::integer(1, subscript.where)});
  }

  auto checkOneCell = [&] {
    std::optional<Exprs> indices = checkIndices(target, array);
    Value value = requireScalar(checkOperand(assign.values[0]));
    if (indices)
      emitAssign(*variable, std::move(*indices), value, name.token, target.where, where,
                 updateOf(assign));
  };
  if (ranges.empty()) {
    checkOneCell();
    return;
  }
  Override outside(outsideForall, outsideForall ? outsideForall : block);
  Block body = collect(checkOneCell);
  emit(where, Forall{std::move(ranges), std::move(body)});
}

void Checker::emitAssign(const Variable &target, Exprs indices, const Value &value, Token name,
                         SourceRange targetRange, SourceRange where,
                         std::optional<Operator> update) {
  if (!value)
    return;
  if (update && target.element == Element::Bool) {
    error(targetRange, "cannot add to " + code(name.text()) + ", which holds bool");
    return;
  }

  Value stored = value;
  if (update && target.element == Element::U8 && value.type() == Element::I64 &&
      (!value.isWeak || value.isWide)) {
    // The sum saturates, not each term. A term this far out saturates it too, and fits an i32.
    constexpr int64_t far = 1 << 30;
    ExprPtr bounded =
        build::apply(Operator::Max, {value.expr, build::integer(-far, where)}, value.where);
    bounded = build::apply(Operator::Min, {bounded, build::integer(far, where)}, value.where);
    stored = {build::convert(Element::I32, bounded)};
  }
  ExprPtr expr = storable(stored, target.element, name.text(), diagnostics);
  if (!expr)
    return;
  if (update == Operator::Subtract)
    expr = build::apply(Operator::Negate, {expr}, value.where);
  emit(where,
       Assign{&target, std::move(indices), update.has_value(), expr, name.string(), targetRange});
}

void Checker::checkSwap(const syntax::Call &call, SourceRange where) {
  auto isNamed = [](const syntax::Argument &argument) { return argument.name.has_value(); };
  if (call.arguments.size() != 2 ||
      std::any_of(call.arguments.begin(), call.arguments.end(), isNamed)) {
    error(where, "`swap` takes the names of two arrays");
    return;
  }
  std::vector<Value> arrays;

  for (const syntax::Argument &argument : call.arguments) {
    const Variable *variable = findWritable(argument.value, "swap");
    if (variable && !variable->isArray()) {
      error(argument.value.where,
            code(argument.value.where.text()) + " is a scalar, but `swap` exchanges arrays");
    } else if (variable) {
      arrays.push_back(checkValue(argument.value));
    }
  }
  if (arrays.size() != 2)
    return;

  auto holding = [&](size_t n) {
    if (arrays[0].isSparse() != arrays[1].isSparse())
      return arrays[n].describe();
    return code(arrays[n].where.text()) + " holds " +
           std::string(nameOf(arrays[n].variable->element));
  };
  if (arrays[0].variable == arrays[1].variable)
    error(arrays[1].where, "cannot swap " + code(arrays[1].where.text()) + " with itself");
  else if (arrays[0].variable->element != arrays[1].variable->element ||
           arrays[0].form != arrays[1].form)
    error(where, holding(0) + ", but " + holding(1))
        .help("`swap` needs arrays of one shape and type");
  else if (requireSameShape(arrays[0], arrays[1], where))
    emit(where, Swap{arrays[0].variable, arrays[1].variable});
}

} // namespace hpk::dsl
