#include "compiler/matrix/Odometer.h"

namespace hpk::compiler {

static SmallVector<Value> extentsOf(const Contraction &contraction, ArrayRef<unsigned> indices) {
  return llvm::map_to_vector(indices, [&](unsigned index) { return contraction.extent(index); });
}

Odometer::Odometer(Builder &b, const Contraction &contraction, ArrayRef<unsigned> indices)
    : Odometer(b, contraction, indices, extentsOf(contraction, indices)) {}

Odometer::Odometer(Builder &b, const Contraction &contraction, ArrayRef<unsigned> indices,
                   ArrayRef<Value> extents)
    : indices(indices), count(b(1)), contraction(&contraction) {
  for (auto [index, extent] : llvm::zip(indices, extents)) {
    radices.push_back(named(contraction.name(index) + "_count", b(extent).max(1)));
    count = count * extent;
  }
}

Odometer::Digits Odometer::digitsOf(Builder &b, Index number) const {
  Digits digits(indices.size());
  for (size_t place = digits.size(); place-- > 0;) {
    Index rest = place ? b(named("rest", number / radices[place])) : b(0);
    digits[place] = named(contraction->name(indices[place]) + "0",
                          place ? number - rest * radices[place] : number);
    number = rest;
  }
  return digits;
}

static std::pair<Index, Index> divideSmall(Builder &b, Index dividend, Index divisor) {
  Value top = b.convert(dividend, b.getI32Type()), bottom = b.convert(divisor, b.getI32Type());
  return {b(b.convert(b.createOrFold<arith::DivSIOp>(top, bottom), b.getIndexType())),
          b(b.convert(b.createOrFold<arith::RemSIOp>(top, bottom), b.getIndexType()))};
}

std::pair<Index, Index> carryAndDigit(Builder &b, Index digit, Index amount, Index radix) {
  if (amount.constant() == 0)
    return {amount, digit};
  constexpr int64_t large = 2048;
  if (radix.constant() && *radix.constant() < INT32_MAX - large)
    return divideSmall(b, digit + amount, radix);
  // A large radix is passed at most once. It stands in for a smaller one that is as far away.
  Index cut = b(named("cut", (radix - large).max(0)));
  Index lowered = b(named("lowered", (digit - cut).max(0)));
  auto [carry, rest] = divideSmall(b, lowered + amount, radix - cut);
  named("carry", carry);
  return {carry, b(b.select(carry.equals(0), digit + amount, rest))};
}

Odometer::Digits Odometer::plus(Builder &b, Digits digits, Index amount) const {
  for (size_t place = digits.size(); place-- > 1;)
    std::tie(amount, digits[place]) = carryAndDigit(b, b(digits[place]), amount, b(radices[place]));
  if (!digits.empty())
    digits[0] = b(digits[0]) + amount;
  return digits;
}

Odometer::Digits Odometer::plus(Builder &b, Digits digits, const Digits &amount) const {
  Index carry = b(0);
  for (size_t place = digits.size(); place-- > 0;) {
    Index sum = b(digits[place]) + amount[place] + carry;
    Value wraps = place ? named("wraps", sum >= radices[place]) : b.boolean(false);
    digits[place] = b.select(wraps, sum - radices[place], sum);
    carry = b(b.select(wraps, b(1), b(0)));
  }
  return digits;
}

Odometer::Digits Odometer::one(Builder &b) const {
  Digits digits(indices.size(), b(0));
  digits.back() = b(1);
  return digits;
}

void Odometer::place(const Digits &digits, MutableArrayRef<Value> point) const {
  for (auto [index, digit] : llvm::zip(indices, digits))
    point[index] = named(contraction->name(index), digit);
}

} // namespace hpk::compiler
