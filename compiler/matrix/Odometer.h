// Several indices of a contraction, counted through as one number.
//
// A GPU has no 64-bit division. So only a workgroup's first number is divided into digits, and its
// lanes add small amounts to those.
#pragma once

#include "compiler/conv/Contraction.h"

namespace hpk::compiler {

class Odometer {
public:
  using Digits = SmallVector<Value>;

  /// The last index runs fastest. The builder is on the host.
  Odometer(Builder &b, const Contraction &contraction, ArrayRef<unsigned> indices);
  /// With other extents than the indices' own.
  Odometer(Builder &b, const Contraction &contraction, ArrayRef<unsigned> indices,
           ArrayRef<Value> extents);

  /// The first digit has no limit, so numbers from `count` on give points outside.
  Digits digitsOf(Builder &b, Index number) const;
  /// For an amount from 0 to 1024.
  Digits plus(Builder &b, Digits digits, Index amount) const;
  /// Needs no division. No digit of `amount` but the first is above its extent.
  Digits plus(Builder &b, Digits digits, const Digits &amount) const;
  /// The digits of 1, whatever the extents.
  Digits one(Builder &b) const;
  /// Sets the indices in `point`, and names the values after them.
  void place(const Digits &digits, MutableArrayRef<Value> point) const;

  SmallVector<unsigned> indices;
  /// At least 1, so that they can divide.
  SmallVector<Value> radices;
  Index count;

private:
  const Contraction *contraction;
};

/// `(digit + amount) / radix` and the remainder, for a digit below the radix and an amount from 0
/// to 1024, with a division of 32 bits.
std::pair<Index, Index> carryAndDigit(Builder &b, Index digit, Index amount, Index radix);

} // namespace hpk::compiler
