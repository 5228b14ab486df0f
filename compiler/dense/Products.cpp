#include "compiler/dense/Products.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace hpk::compiler {

std::optional<FusableProduct> FusableProduct::behind(Value value) {
  auto negation = value.getDefiningOp<arith::NegFOp>();
  auto product = (negation ? negation.getOperand() : value).getDefiningOp<arith::MulFOp>();
  if (!product || product.getFastmath() != arith::FastMathFlags::contract)
    return std::nullopt;
  return FusableProduct{product, bool(negation)};
}

Value FusableProduct::addedTo(Builder &b, Value addend) const {
  Value factor = op->getOperand(1);
  return math::FmaOp::create(b, op->getOperand(0),
                             isNegated ? b.createOrFold<arith::NegFOp>(factor) : factor, addend);
}

Value FusableProduct::takenFrom(Builder &b, Value addend) const {
  return FusableProduct{op, !isNegated}.addedTo(b, addend);
}

Value addToCell(Builder &b, Value old, Value term) {
  if (!isa<FloatType>(term.getType()))
    return b.combine(ir::Combiner::Sum, old, term);
  std::optional<FusableProduct> product = FusableProduct::behind(term);
  return product ? product->addedTo(b, old) : b.createOrFold<arith::AddFOp>(old, term);
}

static Value keptFromFusing(Builder &b, Value value) {
  std::optional<FusableProduct> product = FusableProduct::behind(value);
  if (!product)
    return value;
  Value rounded = arith::MulFOp::create(b, product->op.getLhs(), product->op.getRhs());
  return product->isNegated ? arith::NegFOp::create(b, rounded) : rounded;
}

Value readBack(Builder &b, Value value, ir::ArrayType array) {
  return b.roundTo(keptFromFusing(b, value), array.getElement());
}

void spellOutAddition(ir::WriteOp write) {
  if (!write.getAdds())
    return;
  Builder b(write);
  Value old = b.read(write.getArray(), write.getIndices());
  write.getValueMutable().assign(b.combine(ir::Combiner::Sum, old, write.getValue()));
  write.setAdds(false);
}

} // namespace hpk::compiler
