// ExpandArithmetic: rewrite hpk's own arithmetic in upstream ops, for machine code.
//
//   hpk.mod %a, %c4       =>   arith.andi %a, %c3
//   hpk.inside %i, %n     =>   arith.cmpi ult, %i, %n
//
// In HIP these ops are functions of <hpk/device.h>, which this file mirrors.
// Runs before Vectorize, which then needs to know only upstream ops.
#include "compiler/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_EXPANDARITHMETIC
#include "Passes.h.inc"

namespace {

using IntegerTest = arith::CmpIPredicate;
using FloatTest = arith::CmpFPredicate;

struct Division {
  Value quotient, remainder;
};

Division divideFloats(Builder &b, Value lhs, Value rhs) {
  Value zero = b.zero(lhs.getType()), rest = arith::RemFOp::create(b, lhs, rhs);
  Value isDivisorNegative = b.compare(FloatTest::OLT, rhs, zero);
  Value signsDiffer =
      arith::XOrIOp::create(b, b.compare(FloatTest::OLT, rest, zero), isDivisorNegative);
  rest = b.select(b.compare(FloatTest::OEQ, rest, zero),
                  b.select(isDivisorNegative, b.real(lhs.getType(), -0.0), zero),
                  b.select(signsDiffer, arith::AddFOp::create(b, rest, rhs), rest));
  // From the remainder, so that the two agree: 1 div 0.1 is 9, though 1 / 0.1 rounds to 10.
  Value whole = math::RoundEvenOp::create(
      b, arith::DivFOp::create(b, arith::SubFOp::create(b, lhs, rest), rhs));
  Value isFinite = b.compare(FloatTest::OEQ, arith::SubFOp::create(b, whole, whole), zero);
  return {b.select(isFinite, whole, math::FloorOp::create(b, arith::DivFOp::create(b, lhs, rhs))),
          rest};
}

Division divideIntegers(Builder &b, Value lhs, Value rhs) {
  auto constant = [&](int64_t value) { return b.integer(lhs.getType(), value); };
  if (int64_t known = getConstantIntValue(rhs).value_or(0); known > 0 && llvm::isPowerOf2_64(known))
    return {arith::ShRSIOp::create(b, lhs, constant(llvm::Log2_64(known))),
            arith::AndIOp::create(b, lhs, constant(known - 1))};

  // The lowest value over -1 would trap, as would a zero in a lane that is off.
  Value negates = b.compare(IntegerTest::eq, rhs, constant(-1));
  Value isZero = b.compare(IntegerTest::eq, rhs, constant(0));
  Value divisor = b.select(b.either(negates, isZero), constant(1), rhs);
  Value whole = arith::DivSIOp::create(b, lhs, divisor);
  Value rest = arith::SubIOp::create(b, lhs, arith::MulIOp::create(b, whole, divisor));
  Value signsDiffer = b.compare(IntegerTest::slt, arith::XOrIOp::create(b, rest, rhs), constant(0));
  Value adjusts = b.both(b.compare(IntegerTest::ne, rest, constant(0)), signsDiffer);
  whole = b.select(adjusts, arith::SubIOp::create(b, whole, constant(1)), whole);
  return {b.select(negates, arith::SubIOp::create(b, constant(0), lhs), whole),
          b.select(adjusts, arith::AddIOp::create(b, rest, rhs), rest)};
}

Division divide(Builder &b, Value lhs, Value rhs) {
  return isa<FloatType>(lhs.getType()) ? divideFloats(b, lhs, rhs) : divideIntegers(b, lhs, rhs);
}

Value saturate(Builder &b, Value real, Type type) {
  int64_t bits = type.getIntOrFloatBitWidth();
  double limit = -static_cast<double>(llvm::minIntN(bits));
  Value whole = arith::FPToSIOp::create(b, type, real);
  whole = b.select(b.compare(FloatTest::OGE, real, b.real(real.getType(), limit)),
                   b.integer(type, llvm::maxIntN(bits)), whole);
  whole = b.select(b.compare(FloatTest::OLE, real, b.real(real.getType(), -limit)),
                   b.integer(type, llvm::minIntN(bits)), whole);
  return b.select(b.compare(FloatTest::UNO, real, real), b.zero(type), whole);
}

Value isInside(Builder &b, Value index, Value extent) {
  return b.compare(IntegerTest::ult, index, extent);
}

/// Divides only for an index that is more than one axis away.
Value fold(Builder &b, ir::Folding rule, Index index, Index extent) {
  if (rule == ir::Folding::Clamp)
    return index.min(extent - 1).max(0);
  bool mirrors = rule == ir::Folding::Mirror;
  Index period = mirrors ? (extent - 1) * 2 : extent;
  Value above = mirrors ? period - index : index - period;
  Value below = mirrors ? b(0) - index : index + period;
  Value near = b.select(index < 0, below, b.select(index < extent, index, above));
  auto far = [&]() -> Value {
    Index phase = b(divideIntegers(b, index, period.max(1)).remainder);
    return mirrors ? phase.min(period - phase) : phase;
  };
  return b.choose(isInside(b, near, extent), [&] { return near; }, far);
}

/// Folding joins conversions, but bf16 has code only for the way to and from f32.
Value convertThroughF32(Builder &b, Operation *op) {
  Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
  Type fromScalar = getElementTypeOrSelf(from), toScalar = getElementTypeOrSelf(to);
  if (!(fromScalar.isBF16() || toScalar.isBF16()) || fromScalar.isF32() || toScalar.isF32())
    return {};
  Type middle = b.getF32Type();
  if (auto vector = dyn_cast<VectorType>(to))
    middle = vector.clone(middle);
  if (fromScalar.isBF16()) {
    op->setOperand(0, arith::ExtFOp::create(b, middle, op->getOperand(0)));
    return {};
  }
  Value wide = b.clone(*op)->getResult(0);
  wide.setType(middle);
  return arith::TruncFOp::create(b, to, wide);
}

Value expand(Builder &b, Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](ir::DivOp div) { return divide(b, div.getLhs(), div.getRhs()).quotient; })
      .Case([&](ir::ModOp mod) { return divide(b, mod.getLhs(), mod.getRhs()).remainder; })
      .Case([&](ir::SaturateOp cast) { return saturate(b, cast.getOperand(), cast.getType()); })
      .Case([&](ir::InsideOp test) { return isInside(b, test.getIndex(), test.getExtent()); })
      .Case([&](ir::FoldOp map) {
        return fold(b, map.getRule(), b(map.getIndex()), b(map.getExtent()));
      })
      .Case<arith::SIToFPOp, arith::UIToFPOp, arith::ExtFOp, arith::TruncFOp>(
          [&](Operation *) { return convertThroughF32(b, op); })
      .Default(Value());
}

struct ExpandArithmetic : impl::ExpandArithmeticBase<ExpandArithmetic> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      Builder b(op);
      if (Value value = expand(b, op)) {
        op->getResult(0).replaceAllUsesWith(value);
        op->erase();
      }
    });
    // Masked lanes compute addresses that nobody vouched for, and LLVM gains nothing from the
    // promise on 64-bit indices.
    getOperation().walk([](Operation *op) {
      TypeSwitch<Operation *>(op).Case<arith::AddIOp, arith::SubIOp, arith::MulIOp>(
          [](auto arithmetic) { arithmetic.setOverflowFlags(arith::IntegerOverflowFlags::none); });
    });
  }
};

} // namespace
} // namespace hpk::compiler
