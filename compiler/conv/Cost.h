// Cost models as IR on the host, which folds to constants where the sizes are known.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

/// An f64 value with operators.
class Cost {
public:
  /// The right side of an operator: a number, or a value that is an index or an f64.
  struct Operand {
    template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
    Operand(Number constant) : constant(static_cast<double>(constant)) {}
    Operand(Value value) : value(value) {}
    Operand(Index index) : value(index) {}
    Operand(Cost cost) : value(cost.value) {}
    Value value;
    double constant = 0;
  };

  Cost(Builder &builder, Operand operand);
  operator Value() const { return value; }
  std::optional<double> constant() const;

  Cost operator+(Operand other) const;
  Cost operator*(Operand other) const;
  Cost operator/(Operand other) const;
  Cost min(Operand other) const;
  Cost max(Operand other) const;

private:
  template <typename Op>
  Cost apply(Operand other) const;

  Builder *builder;
  Value value;
};

/// Builds `variant(i)` so that it runs if `costs[i]` is the least, or the first of the least. A
/// variant that is known to lose is not built.
void buildCheapest(Builder &b, ArrayRef<Value> costs, function_ref<void(size_t)> variant);

} // namespace hpk::compiler
