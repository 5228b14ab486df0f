// Evaluates formulas.
#include "runtime/run/Formula.h"

#include <algorithm>
#include <cmath>

namespace hpk::run {
namespace {

using Op = Formula::Op;
/// Wide enough that no operation on two i64 overflows.
using Wide = __int128;

Wide remainderOf(Wide a, Wide b) {
  if (b == 0)
    throw DivisionByZero();
  return a % b;
}
double remainderOf(double a, double b) { return std::fmod(a, b); }

/// Has the divisor's sign.
template <typename Value>
Value modulo(Value a, Value b) {
  Value rest = remainderOf(a, b);
  if (rest == 0)
    return b < 0 ? -Value(0) : Value(0);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

Wide floorDivide(Wide a, Wide b) { return (a - modulo(a, b)) / b; }
double floorDivide(double a, double b) {
  double whole = std::nearbyint((a - modulo(a, b)) / b);
  return std::isfinite(whole) ? whole : std::floor(a / b);
}

template <typename Value>
Value apply(Op op, Value a, Value b) {
  bool passesNan = std::isnan(static_cast<double>(b));
  switch (op) {
  case Op::Negate: return -a;
  case Op::Abs: return a <= 0 ? 0 - a : a;
  case Op::Add: return a + b;
  case Op::Subtract: return a - b;
  case Op::Multiply: return a * b;
  case Op::Min: return passesNan || b < a ? b : a;
  case Op::Max: return passesNan || b > a ? b : a;
  case Op::Modulo: return modulo(a, b);
  case Op::FloorDivide: return floorDivide(a, b);
  case Op::Divide: return a / b;
  default: return a;
  }
}

} // namespace

std::optional<Number> Formula::evaluate(const Values &values) const {
  if (op == Op::Constant)
    return constant;
  if (op == Op::Name) {
    auto found = values.find(name);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  }
  std::optional<Number> a = operands.front().evaluate(values);
  std::optional<Number> b = operands.size() > 1 ? operands.back().evaluate(values) : a;
  if (!a || !b)
    return std::nullopt;

  bool wraps = (type == Element::I32 || type == Element::I64) && !isFloat(operands.front().type);
  if (wraps) {
    Wide exact = apply(op, static_cast<Wide>(*a), static_cast<Wide>(*b));
    return type == Element::I32 ? static_cast<int32_t>(exact) : static_cast<int64_t>(exact);
  }
  if (op == Op::Convert)
    return narrow(type, *a);
  return narrow(type, apply(op, static_cast<double>(*a), static_cast<double>(*b)));
}

bool Formula::uses(const std::string &wanted) const {
  return (op == Op::Name && name == wanted) ||
         std::ranges::any_of(operands, [&](const Formula &part) { return part.uses(wanted); });
}

} // namespace hpk::run
