// Subscripts as sums of multiples of loop indices, where a multiple may be known only at run time:
// `g * CG + c - 1` is {g: CG, c: 1} and -1.
#pragma once

#include "compiler/ir/Builder.h"

#include <map>

namespace hpk::compiler {

/// A sum of products of values that do not change within a statement, such as `2 * H * W - 1`.
class Coefficient {
public:
  Coefficient(int64_t constant = 0);
  explicit Coefficient(Value value) : products({{1, {value}}}) {}

  Coefficient operator+(const Coefficient &other) const;
  Coefficient operator*(const Coefficient &other) const;
  std::optional<int64_t> constant() const;
  /// The value that it is, if it is just one.
  Value value() const;
  /// Whether sums and products of two such are still small, and cannot overflow.
  bool isSmall() const;
  /// Computes it at the builder, which is outside `scope`. The arithmetic wraps.
  Index build(Builder &b, Operation *scope) const;

private:
  struct Product {
    int64_t factor;
    SmallVector<Value, 2> values;
  };
  void add(const Product &product);

  SmallVector<Product, 1> products;
};

struct Affine {
  /// Nothing unless `value` is of this kind in `indices`, with coefficients invariant in `scope`.
  static std::optional<Affine> of(Value value, ArrayRef<Value> indices, Operation *scope);

  bool uses(unsigned index) const { return terms.contains(index); }
  /// The multiple of `index`, if it is a constant.
  std::optional<int64_t> factorOf(unsigned index) const;
  Index build(Builder &b, ArrayRef<Value> point, Operation *scope) const;

  /// By position in `indices`. None is the constant 0.
  std::map<unsigned, Coefficient> terms;
  Coefficient offset;
};

} // namespace hpk::compiler
