// The language's arithmetic, one operator at a time.
#include "dsl/reference/Value.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace hpk::dsl::reference {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Value integer(int64_t value) { return {.integer = value}; }
Value real(double value) { return {.real = value}; }

std::pair<int64_t, int64_t> limitsOf(Element element) {
  if (element == Element::U8)
    return {0, UINT8_MAX};
  if (element == Element::I32)
    return {INT32_MIN, INT32_MAX};
  return {INT64_MIN, INT64_MAX};
}

int64_t saturate(double value, Element to) {
  auto [lowest, highest] = limitsOf(to);
  if (std::isnan(value))
    return 0;
  if (value <= static_cast<double>(lowest))
    return lowest;
  return value >= static_cast<double>(highest) ? highest : static_cast<int64_t>(value);
}

Value wrap(uint64_t bits, Element type) {
  return integer(type == Element::I32 ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits));
}

/// The upper half of an f32, rounded to nearest with ties to even.
uint16_t toBFloat(float value) {
  constexpr uint32_t quietBit = 0x40;
  auto bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value))
    return bits >> 16 | quietBit;
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float fromBFloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

template <typename Number>
Value compare(Operator op, Number a, Number b) {
  switch (op) {
  case Operator::Equal: return integer(a == b);
  case Operator::NotEqual: return integer(a != b);
  case Operator::Less: return integer(a < b);
  case Operator::LessEqual: return integer(a <= b);
  case Operator::Greater: return integer(a > b);
  case Operator::GreaterEqual: return integer(a >= b);
  default: throw std::logic_error("an operator was given operands of the wrong type");
  }
}

/// Truncating division rounds the wrong way exactly when this holds of its remainder.
template <typename Number>
bool opposesDivisor(Number remainder, Number divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0);
}

Value applyToIntegers(Operator op, Element type, int64_t a, int64_t b) {
  // Unsigned arithmetic wraps, where signed arithmetic is undefined.
  uint64_t x = a, y = b;
  switch (op) {
  case Operator::Negate: return wrap(-x, type);
  case Operator::Abs: return wrap(a < 0 ? -x : x, type);
  case Operator::Add: return wrap(x + y, type);
  case Operator::Subtract: return wrap(x - y, type);
  case Operator::Multiply: return wrap(x * y, type);
  case Operator::Min: return integer(std::min(a, b));
  case Operator::Max: return integer(std::max(a, b));
  case Operator::FloorDivide:
    return b == -1 ? wrap(-x, type) : integer(a / b - (opposesDivisor(a % b, b) ? 1 : 0));
  case Operator::Modulo: return integer(b == -1 ? 0 : a % b + (opposesDivisor(a % b, b) ? b : 0));
  case Operator::IsNan: return integer(false);
  case Operator::Not: return integer(a == 0);
  default: return compare(op, a, b);
  }
}

double flooredRemainder(double a, double b) {
  double remainder = std::fmod(a, b);
  if (remainder == 0)
    return std::copysign(0.0, b);
  return opposesDivisor(remainder, b) ? remainder + b : remainder;
}

Value applyToFloats(Operator op, double a, double b) {
  switch (op) {
  case Operator::Negate: return real(-a);
  case Operator::Abs: return real(std::abs(a));
  case Operator::Add: return real(a + b);
  case Operator::Subtract: return real(a - b);
  case Operator::Multiply: return real(a * b);
  case Operator::Min: return real(std::isnan(a) || a < b ? a : b);
  case Operator::Max: return real(std::isnan(a) || a > b ? a : b);
  case Operator::FloorDivide: {
    // `a / b` may round up to a whole number, and would then disagree with the remainder.
    double quotient = std::nearbyint((a - flooredRemainder(a, b)) / b);
    return real(std::isfinite(quotient) ? quotient : std::floor(a / b));
  }
  case Operator::Modulo: return real(flooredRemainder(a, b));
  case Operator::Divide: return real(a / b);
  case Operator::Floor: return real(std::floor(a));
  case Operator::Ceil: return real(std::ceil(a));
  case Operator::Round: return real(std::nearbyint(a));
  case Operator::Sqrt: return real(std::sqrt(a));
  case Operator::Pow: return real(std::pow(a, b));
  case Operator::Exp: return real(std::exp(a));
  case Operator::Log: return real(std::log(a));
  case Operator::Sin: return real(std::sin(a));
  case Operator::Cos: return real(std::cos(a));
  case Operator::Tan: return real(std::tan(a));
  case Operator::Tanh: return real(std::tanh(a));
  case Operator::Atan2: return real(std::atan2(a, b));
  case Operator::Erf: return real(std::erf(a));
  case Operator::IsNan: return integer(std::isnan(a));
  default: return compare(op, a, b);
  }
}

} // namespace

Value convert(Value value, Element from, Element to) {
  if (to == Element::Bool)
    return integer(isFloat(from) ? value.real != 0 : value.integer != 0);
  if (isInteger(to)) {
    if (isFloat(from))
      return integer(saturate(value.real, to));
    if (to == Element::U8)
      return integer(std::clamp<int64_t>(value.integer, 0, UINT8_MAX));
    return wrap(value.integer, to);
  }
  if (to == Element::F64)
    return isFloat(from) ? value : real(static_cast<double>(value.integer));
  float single = isFloat(from) ? static_cast<float>(value.real) : static_cast<float>(value.integer);
  if (to == Element::F16)
    return real(static_cast<_Float16>(single));
  return real(to == Element::BF16 ? fromBFloat(toBFloat(single)) : single);
}

Value apply(Operator op, Element type, Value a, Value b) {
  return isFloat(type) ? applyToFloats(op, a.real, b.real)
                       : applyToIntegers(op, type, a.integer, b.integer);
}

Value identityOf(Reduction::Kind kind, Element type) {
  if (kind == Reduction::Kind::Sum)
    return isFloat(type) ? real(0) : integer(0);
  if (kind == Reduction::Kind::Max)
    return isFloat(type) ? real(-infinity) : integer(limitsOf(type).first);
  return isFloat(type) ? real(infinity) : integer(limitsOf(type).second);
}

size_t bytesOf(Element element) {
  switch (element) {
  case Element::Bool:
  case Element::U8: return 1;
  case Element::F16:
  case Element::BF16: return 2;
  case Element::I32:
  case Element::F32: return 4;
  default: return 8;
  }
}

Value load(Element element, const void *cells, int64_t cell) {
  switch (element) {
  case Element::Bool: return integer(static_cast<const uint8_t *>(cells)[cell] != 0);
  case Element::U8: return integer(static_cast<const uint8_t *>(cells)[cell]);
  case Element::I32: return integer(static_cast<const int32_t *>(cells)[cell]);
  case Element::I64: return integer(static_cast<const int64_t *>(cells)[cell]);
  case Element::F16: return real(static_cast<const _Float16 *>(cells)[cell]);
  case Element::BF16: return real(fromBFloat(static_cast<const uint16_t *>(cells)[cell]));
  case Element::F32: return real(static_cast<const float *>(cells)[cell]);
  default: return real(static_cast<const double *>(cells)[cell]);
  }
}

void store(Element element, void *cells, int64_t cell, Value value) {
  Value narrow = convert(value, loadedAs(element), element);
  switch (element) {
  case Element::Bool:
  case Element::U8: static_cast<uint8_t *>(cells)[cell] = narrow.integer; break;
  case Element::I32: static_cast<int32_t *>(cells)[cell] = narrow.integer; break;
  case Element::I64: static_cast<int64_t *>(cells)[cell] = narrow.integer; break;
  case Element::F16:
    static_cast<_Float16 *>(cells)[cell] = static_cast<_Float16>(narrow.real);
    break;
  case Element::BF16: static_cast<uint16_t *>(cells)[cell] = toBFloat(narrow.real); break;
  case Element::F32: static_cast<float *>(cells)[cell] = narrow.real; break;
  case Element::F64: static_cast<double *>(cells)[cell] = narrow.real; break;
  }
}

} // namespace hpk::dsl::reference
