// Computes operations on known numbers exactly as the program would at run time.
#include "dsl/check/Fold.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hpk::dsl {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Rounds to a binary format with this many significant bits and this largest exponent.
double roundTo(double value, int bits, int maxExponent) {
  if (!std::isfinite(value) || value == 0)
    return value;
  int lastBit = std::max(std::ilogb(value), 1 - maxExponent) - (bits - 1);
  double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -lastBit)), lastBit);
  return std::abs(rounded) >= std::ldexp(1, maxExponent + 1) ? std::copysign(infinity, value)
                                                             : rounded;
}

double roundTo(Element to, double value) {
  if (to == Element::F64)
    return value;
  double single = roundTo(value, 24, 127);
  if (to == Element::F16)
    return roundTo(single, 11, 15);
  return to == Element::BF16 ? roundTo(single, 8, 127) : single;
}

template <typename Integer>
int64_t saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value))
    return 0;
  if (value >= static_cast<double>(Limits::max()))
    return Limits::max();
  return value <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<int64_t>(value);
}

template <typename T>
std::optional<bool> compare(Operator op, T a, T b) {
  switch (op) {
  case Operator::Equal: return a == b;
  case Operator::NotEqual: return a != b;
  case Operator::Less: return a < b;
  case Operator::LessEqual: return a <= b;
  case Operator::Greater: return a > b;
  case Operator::GreaterEqual: return a >= b;
  default: return std::nullopt;
  }
}

std::optional<int64_t> foldIntegers(Operator op, int64_t a, int64_t b) {
  // Unsigned arithmetic wraps, as the language's does.
  uint64_t wrappingA = a, wrappingB = b;
  switch (op) {
  case Operator::Negate: return -wrappingA;
  case Operator::Abs: return a < 0 ? -wrappingA : wrappingA;
  case Operator::Add: return wrappingA + wrappingB;
  case Operator::Subtract: return wrappingA - wrappingB;
  case Operator::Multiply: return wrappingA * wrappingB;
  case Operator::Min: return std::min(a, b);
  case Operator::Max: return std::max(a, b);
  case Operator::Not: return a == 0;
  case Operator::And: return a & b;
  case Operator::Or: return a | b;
  case Operator::FloorDivide:
  case Operator::Modulo: {
    if (b == 0)
      return std::nullopt;
    if (b == -1)
      return op == Operator::Modulo ? 0 : -wrappingA;
    bool roundedUp = a % b != 0 && (a < 0) != (b < 0);
    return op == Operator::Modulo ? a % b + (roundedUp ? b : 0) : a / b - (roundedUp ? 1 : 0);
  }
  default: return compare(op, a, b);
  }
}

double floatModulo(double a, double b) {
  double rest = std::fmod(a, b);
  if (rest == 0)
    return std::copysign(0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

/// Agrees with the remainder: `1 div 0.1` is 9, although `1 / 0.1` rounds to 10.
double floatFloorDivide(double a, double b) {
  double quotient = std::nearbyint((a - floatModulo(a, b)) / b);
  return std::isfinite(quotient) ? quotient : std::floor(a / b);
}

Number foldFloats(Operator op, double a, double b) {
  switch (op) {
  case Operator::Negate: return -a;
  case Operator::Abs: return std::abs(a);
  case Operator::Add: return a + b;
  case Operator::Subtract: return a - b;
  case Operator::Multiply: return a * b;
  case Operator::Min: return std::isnan(b) ? b : std::min(a, b);
  case Operator::Max: return std::isnan(b) ? b : std::max(a, b);
  case Operator::FloorDivide: return floatFloorDivide(a, b);
  case Operator::Modulo: return floatModulo(a, b);
  case Operator::Divide: return a / b;
  case Operator::Floor: return std::floor(a);
  case Operator::Ceil: return std::ceil(a);
  case Operator::Round: return std::nearbyint(a);
  case Operator::Sqrt: return std::sqrt(a);
  case Operator::Pow: return std::pow(a, b);
  case Operator::Exp: return std::exp(a);
  case Operator::Log: return std::log(a);
  case Operator::Sin: return std::sin(a);
  case Operator::Cos: return std::cos(a);
  case Operator::Tan: return std::tan(a);
  case Operator::Tanh: return std::tanh(a);
  case Operator::Atan2: return std::atan2(a, b);
  case Operator::Erf: return std::erf(a);
  case Operator::IsNan: return int64_t{std::isnan(a)};
  default: return int64_t{*compare(op, a, b)};
  }
}

} // namespace

std::optional<Number> fold(Operator op, Element type, std::span<const Number> operands) {
  if (op == Operator::Select)
    return operands[std::get<int64_t>(operands[0]) != 0 ? 1 : 2];
  const Number &a = operands.front(), &b = operands.back();
  if (std::holds_alternative<double>(a))
    return foldConversion(type, foldFloats(op, std::get<double>(a), std::get<double>(b)));
  if (std::optional<int64_t> result = foldIntegers(op, std::get<int64_t>(a), std::get<int64_t>(b)))
    return foldConversion(type, *result);
  return std::nullopt;
}

Number foldConversion(Element to, Number value) {
  if (const double *real = std::get_if<double>(&value)) {
    switch (to) {
    case Element::Bool: return int64_t{*real != 0};
    case Element::U8: return saturate<uint8_t>(*real);
    case Element::I32: return saturate<int32_t>(*real);
    case Element::I64: return saturate<int64_t>(*real);
    default: return roundTo(to, *real);
    }
  }
  int64_t whole = std::get<int64_t>(value);
  switch (to) {
  case Element::Bool: return int64_t{whole != 0};
  case Element::U8: return std::clamp<int64_t>(whole, 0, 255);
  case Element::I32: return int64_t{static_cast<int32_t>(whole)};
  case Element::I64: return whole;
  case Element::F64: return static_cast<double>(whole);
  default: return roundTo(to, static_cast<float>(whole));
  }
}

Operator combinerOf(Reduction::Kind kind) {
  if (kind == Reduction::Kind::Sum)
    return Operator::Add;
  return kind == Reduction::Kind::Max ? Operator::Max : Operator::Min;
}

Number emptyValueOf(Reduction::Kind kind, Element type) {
  if (kind == Reduction::Kind::Sum)
    return foldConversion(type, 0.0);
  return foldConversion(type, kind == Reduction::Kind::Max ? -infinity : infinity);
}

} // namespace hpk::dsl
