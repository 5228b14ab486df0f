// A thin layer over OpBuilder: index arithmetic with operators, and control flow as lambdas.
#pragma once

#include "compiler/ir/Hpk.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Builders.h"

namespace hpk::compiler {

using namespace mlir;

class Builder;

/// An `index` value. Arithmetic on it folds at once, and is promised not to overflow.
class Index {
public:
  /// The right side of an operator.
  struct Operand {
    Operand(int64_t constant) : constant(constant) {}
    Operand(int constant) : constant(constant) {}
    Operand(Value value) : value(value) {}
    Operand(Index index) : value(index.value) {}
    Value value;
    int64_t constant = 0;
  };

  Index(Builder &builder, Operand operand);
  operator Value() const { return value; }
  std::optional<int64_t> constant() const { return getConstantIntValue(value); }

  Index operator+(Operand other) const;
  Index operator-(Operand other) const;
  Index operator*(Operand other) const;
  /// As in C, so for a dividend that is not negative. The divisor is positive in all three.
  Index operator/(Operand other) const;
  Index operator%(Operand other) const;
  Index floorDiv(Operand other) const;
  /// Rounds up; gives at most 0 for a dividend below 1.
  Index ceilDiv(Operand other) const { return (*this + (Index(*builder, other) - 1)) / other; }
  Index min(Operand other) const;
  Index max(Operand other) const;

  Value operator<(Operand other) const { return compare(arith::CmpIPredicate::slt, other); }
  Value operator>=(Operand other) const { return compare(arith::CmpIPredicate::sge, other); }
  Value equals(Operand other) const { return compare(arith::CmpIPredicate::eq, other); }

private:
  template <typename Op, typename... Flags>
  Index apply(Operand other, Flags... flags) const;
  Value compare(arith::CmpIPredicate predicate, Operand other) const;

  Builder *builder;
  Value value;
};

class Builder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  /// Builds just before `op`, at its place in the source.
  explicit Builder(Operation *op);

  Index operator()(Index::Operand operand) { return {*this, operand}; }
  /// A constant of any scalar or vector type.
  Value integer(Type type, int64_t value);
  Value real(Type type, double value);
  Value zero(Type type) { return arith::ConstantOp::create(*this, getZeroAttr(type)); }
  Value int32(int64_t value) { return integer(getI32Type(), value); }
  Value boolean(bool value) { return integer(getI1Type(), value); }

  Value both(Value first, Value second) { return createOrFold<arith::AndIOp>(first, second); }
  Value either(Value first, Value second) { return createOrFold<arith::OrIOp>(first, second); }
  Value negate(Value condition);
  Value select(Value condition, Value ifTrue, Value ifFalse);
  Value compare(arith::CmpIPredicate predicate, Value lhs, Value rhs);
  Value compare(arith::CmpFPredicate predicate, Value lhs, Value rhs);

  /// HPK's conversions between any two scalar types, where i8 is u8.
  Value convert(Value value, Type type);
  /// `value` in its own type, after it has been stored as `element`.
  Value roundTo(Value value, Type element) {
    return convert(convert(value, element), value.getType());
  }
  /// For integers, which wrap, and for floats.
  Value combine(ir::Combiner combiner, Value lhs, Value rhs);
  Value identity(ir::Combiner combiner, Type type);

  /// A scalar variable that starts as `initial`.
  Value variable(StringRef name, Value initial);
  Value load(Value memory, ValueRange indices = {});
  void store(Value value, Value memory, ValueRange indices = {});

  Value declareArray(StringRef name, Type element, ValueRange extents);
  /// Accesses whose indices are known to be inside.
  Value read(Value array, ValueRange indices);
  void write(Value array, ValueRange indices, Value value);

  using Body = function_ref<void()>;
  void when(Value condition, Body then, Body otherwise = nullptr);
  /// Puts the ops from `first` to `end` under a condition, which goes at the builder.
  void guard(Value condition, Block::iterator first, Block::iterator end);
  /// Runs only the branch that it picks.
  Value choose(Value condition, function_ref<Value()> then, function_ref<Value()> otherwise);
  scf::ForOp loop(StringRef name, Index::Operand begin, Index::Operand end, Index::Operand step,
                  function_ref<void(Index)> body);
  scf::WhileOp loopWhile(function_ref<Value()> condition, Body body);
  ir::ForallOp forall(StringRef label, ValueRange begins, ValueRange ends,
                      function_ref<void(ValueRange)> body);
  /// Gives an op's empty region a block with `indices` arguments, and builds `body` in it.
  void fill(Region &region, size_t indices, function_ref<void(ValueRange)> body);

  /// Fails the run with `message`, after the position of this builder's location.
  void fail(const Twine &message, ValueRange values = {});
};

/// The name that the source or a pass gave to a value, or an empty one.
StringRef nameOf(Value value);
/// Names a value that has no name yet and is not a constant.
Value named(const Twine &name, Value value);

/// `file:line:column`, or nothing.
std::string positionOf(Location location);

} // namespace hpk::compiler
