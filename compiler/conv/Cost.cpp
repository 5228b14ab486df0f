#include "compiler/conv/Cost.h"

namespace hpk::compiler {

Cost::Cost(Builder &builder, Operand operand)
    : builder(&builder),
      value(operand.value ? builder.convert(operand.value, builder.getF64Type())
                          : builder.real(builder.getF64Type(), operand.constant)) {}

std::optional<double> Cost::constant() const {
  APFloat known(0.0);
  if (!matchPattern(value, m_ConstantFloat(&known)))
    return std::nullopt;
  return known.convertToDouble();
}

template <typename Op>
Cost Cost::apply(Operand other) const {
  return {*builder, builder->createOrFold<Op>(value, Value(Cost(*builder, other)))};
}

Cost Cost::operator+(Operand other) const { return apply<arith::AddFOp>(other); }
Cost Cost::operator*(Operand other) const { return apply<arith::MulFOp>(other); }
Cost Cost::operator/(Operand other) const { return apply<arith::DivFOp>(other); }
Cost Cost::min(Operand other) const { return apply<arith::MinimumFOp>(other); }
Cost Cost::max(Operand other) const { return apply<arith::MaximumFOp>(other); }

/// For when no variant before `first` is the cheapest. A cost that is NaN, as 0 / 0 is for an empty
/// statement, beats none.
static void buildFrom(Builder &b, ArrayRef<Value> costs, size_t first,
                      function_ref<void(size_t)> variant) {
  Value wins = b.boolean(true);
  for (Value other : costs.drop_front(first + 1))
    wins = b.both(wins, b.compare(arith::CmpFPredicate::ULE, costs[first], other));
  auto rest = [&] { buildFrom(b, costs, first + 1, variant); };
  if (matchPattern(wins, m_Zero()))
    return rest();
  b.when(wins, [&] { variant(first); }, rest);
}

void buildCheapest(Builder &b, ArrayRef<Value> costs, function_ref<void(size_t)> variant) {
  buildFrom(b, costs, 0, variant);
}

} // namespace hpk::compiler
