#include "compiler/ir/Builder.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <limits>

namespace hpk::compiler {

// Index

Index::Index(Builder &builder, Operand operand)
    : builder(&builder),
      value(operand.value ? operand.value
                          : builder.integer(builder.getIndexType(), operand.constant)) {}

template <typename Op, typename... Flags>
Index Index::apply(Operand other, Flags... flags) const {
  return {*builder, builder->createOrFold<Op>(value, Value((*builder)(other)), flags...)};
}

constexpr auto noOverflow = arith::IntegerOverflowFlags::nsw;
Index Index::operator+(Operand other) const { return apply<arith::AddIOp>(other, noOverflow); }
Index Index::operator-(Operand other) const { return apply<arith::SubIOp>(other, noOverflow); }
Index Index::operator*(Operand other) const { return apply<arith::MulIOp>(other, noOverflow); }
Index Index::operator/(Operand other) const { return apply<arith::DivSIOp>(other); }
Index Index::operator%(Operand other) const { return apply<arith::RemSIOp>(other); }
Index Index::floorDiv(Operand other) const { return apply<ir::DivOp>(other); }
Index Index::min(Operand other) const { return apply<arith::MinSIOp>(other); }
Index Index::max(Operand other) const { return apply<arith::MaxSIOp>(other); }

Value Index::compare(arith::CmpIPredicate predicate, Operand other) const {
  return builder->compare(predicate, value, (*builder)(other));
}

// Scalars

static Location withoutName(Location location) {
  auto name = dyn_cast<NameLoc>(location);
  return name ? name.getChildLoc() : location;
}

Builder::Builder(Operation *op) : ImplicitLocOpBuilder(withoutName(op->getLoc()), op) {}

static Value splatConstant(Builder &b, Type type, TypedAttr scalar) {
  if (auto vector = dyn_cast<VectorType>(type))
    scalar = DenseElementsAttr::get(vector, Attribute(scalar));
  return arith::ConstantOp::create(b, scalar);
}

Value Builder::integer(Type type, int64_t value) {
  return splatConstant(*this, type, getIntegerAttr(getElementTypeOrSelf(type), value));
}

Value Builder::real(Type type, double value) {
  return splatConstant(*this, type, getFloatAttr(getElementTypeOrSelf(type), value));
}

Value Builder::negate(Value condition) {
  return createOrFold<arith::XOrIOp>(condition, integer(condition.getType(), 1));
}

Value Builder::select(Value condition, Value ifTrue, Value ifFalse) {
  return createOrFold<arith::SelectOp>(condition, ifTrue, ifFalse);
}

Value Builder::compare(arith::CmpIPredicate predicate, Value lhs, Value rhs) {
  return createOrFold<arith::CmpIOp>(predicate, lhs, rhs);
}

Value Builder::compare(arith::CmpFPredicate predicate, Value lhs, Value rhs) {
  return createOrFold<arith::CmpFOp>(predicate, lhs, rhs);
}

Value Builder::convert(Value value, Type to) {
  Type from = value.getType();
  if (from == to)
    return value;
  // Storage types meet the others only through the types that they load as.
  if (from.isF16() || from.isBF16())
    return convert(createOrFold<arith::ExtFOp>(getF32Type(), value), to);
  if (from.isInteger(1) && to.isInteger(8))
    return createOrFold<arith::ExtUIOp>(to, value);
  if (to.isInteger(1))
    return isa<FloatType>(from) ? compare(arith::CmpFPredicate::UNE, value, zero(from))
                                : compare(arith::CmpIPredicate::ne, value, zero(from));
  if (from.isInteger(1) || from.isInteger(8))
    return convert(createOrFold<arith::ExtUIOp>(getI32Type(), value), to);
  if (to.isF16() || to.isBF16())
    return createOrFold<arith::TruncFOp>(to, convert(value, getF32Type()));
  if (to.isInteger(8)) {
    Value whole = isa<FloatType>(from) ? convert(value, getI32Type()) : value;
    whole = combine(ir::Combiner::Max, whole, zero(whole.getType()));
    whole = combine(ir::Combiner::Min, whole, integer(whole.getType(), 255));
    return createOrFold<arith::TruncIOp>(to, convert(whole, getI32Type()));
  }

  if (isa<FloatType>(from) && isa<FloatType>(to))
    return to.isF64() ? createOrFold<arith::ExtFOp>(to, value)
                      : createOrFold<arith::TruncFOp>(to, value);
  if (isa<FloatType>(from))
    return convert(ir::SaturateOp::create(*this, to.isIndex() ? getI64Type() : to, value), to);
  if (isa<FloatType>(to))
    return createOrFold<arith::SIToFPOp>(to, from.isIndex() ? convert(value, getI64Type()) : value);
  // Narrowing is spelled out, since a pair of index casts would fold to nothing.
  if (from.isIndex() && to.isInteger(32))
    return createOrFold<arith::TruncIOp>(to, convert(value, getI64Type()));
  return createOrFold<arith::IndexCastOp>(to, value);
}

Value Builder::combine(ir::Combiner combiner, Value lhs, Value rhs) {
  bool isReal = isa<FloatType>(getElementTypeOrSelf(lhs));
  switch (combiner) {
  case ir::Combiner::Sum:
    return isReal ? createOrFold<arith::AddFOp>(lhs, rhs, arith::FastMathFlags::contract)
                  : createOrFold<arith::AddIOp>(lhs, rhs);
  case ir::Combiner::Max:
    return isReal ? createOrFold<arith::MaximumFOp>(lhs, rhs)
                  : createOrFold<arith::MaxSIOp>(lhs, rhs);
  case ir::Combiner::Min:
    return isReal ? createOrFold<arith::MinimumFOp>(lhs, rhs)
                  : createOrFold<arith::MinSIOp>(lhs, rhs);
  }
  llvm_unreachable("every combiner is handled");
}

Value Builder::identity(ir::Combiner combiner, Type type) {
  if (combiner == ir::Combiner::Sum)
    return zero(type);
  bool lowest = combiner == ir::Combiner::Max;
  Type scalar = getElementTypeOrSelf(type);
  if (isa<FloatType>(scalar))
    return real(type, (lowest ? -1 : 1) * std::numeric_limits<double>::infinity());
  int64_t bits = scalar.isIndex() ? 64 : scalar.getIntOrFloatBitWidth();
  return integer(type, lowest ? llvm::minIntN(bits) : llvm::maxIntN(bits));
}

// Memory

Value Builder::variable(StringRef name, Value initial) {
  Value memory = memref::AllocaOp::create(*this, MemRefType::get({}, initial.getType()));
  store(initial, memory);
  return named(name, memory);
}

Value Builder::load(Value memory, ValueRange indices) {
  return memref::LoadOp::create(*this, memory, indices);
}

void Builder::store(Value value, Value memory, ValueRange indices) {
  memref::StoreOp::create(*this, value, memory, indices);
}

Value Builder::declareArray(StringRef name, Type element, ValueRange extents) {
  auto type = ir::ArrayType::get(getContext(), element, extents.size());
  return named(name, ir::DeclareOp::create(*this, type, extents));
}

static SmallVector<int32_t> allInside(size_t rank) {
  return SmallVector<int32_t>(rank, static_cast<int32_t>(ir::Rule::Inside));
}

Value Builder::read(Value array, ValueRange indices) {
  return ir::ReadOp::create(*this, nameOf(array), array, indices, allInside(indices.size()),
                            ValueRange());
}

void Builder::write(Value array, ValueRange indices, Value value) {
  ir::WriteOp::create(*this, nameOf(array), array, indices, allInside(indices.size()), value);
}

// Control flow

void Builder::when(Value condition, Body then, Body otherwise) {
  if (matchPattern(condition, m_One()))
    return then();
  auto branch = scf::IfOp::create(*this, condition, static_cast<bool>(otherwise));
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  then();
  if (otherwise) {
    setInsertionPointToStart(branch.elseBlock());
    otherwise();
  }
}

void Builder::guard(Value condition, Block::iterator first, Block::iterator end) {
  Block *then = scf::IfOp::create(*this, condition, /*withElseRegion=*/false).thenBlock();
  then->getOperations().splice(then->begin(), getInsertionBlock()->getOperations(), first, end);
}

Value Builder::choose(Value condition, function_ref<Value()> then,
                      function_ref<Value()> otherwise) {
  if (matchPattern(condition, m_One()))
    return then();
  auto yielding = [&](function_ref<Value()> make) {
    return [this, make](OpBuilder &inner, Location) {
      InsertionGuard guard(*this);
      restoreInsertionPoint(inner.saveInsertionPoint());
      scf::YieldOp::create(*this, make());
    };
  };
  // A builder of its own, since the op's is in use while the branches are made.
  OpBuilder outer(*this);
  return scf::IfOp::create(outer, getLoc(), condition, yielding(then), yielding(otherwise))
      .getResult(0);
}

scf::ForOp Builder::loop(StringRef name, Index::Operand begin, Index::Operand end,
                         Index::Operand step, function_ref<void(Index)> body) {
  Value from = (*this)(begin), to = (*this)(end), by = (*this)(step);
  auto loop = scf::ForOp::create(*this, from, to, by);
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  body((*this)(named(name, loop.getInductionVar())));
  return loop;
}

scf::WhileOp Builder::loopWhile(function_ref<Value()> condition, Body body) {
  auto loop = scf::WhileOp::create(*this, TypeRange(), ValueRange());
  fill(loop.getBefore(), 0,
       [&](ValueRange) { scf::ConditionOp::create(*this, condition(), ValueRange()); });
  fill(loop.getAfter(), 0, [&](ValueRange) {
    body();
    scf::YieldOp::create(*this);
  });
  return loop;
}

ir::ForallOp Builder::forall(StringRef label, ValueRange begins, ValueRange ends,
                             function_ref<void(ValueRange)> body) {
  auto forall = ir::ForallOp::create(*this, label, begins, ends);
  fill(forall.getRegion(), begins.size(), body);
  return forall;
}

void Builder::fill(Region &region, size_t indices, function_ref<void(ValueRange)> body) {
  InsertionGuard guard(*this);
  Block *block = createBlock(&region, {}, SmallVector<Type>(indices, getIndexType()),
                             SmallVector<Location>(indices, getLoc()));
  body(block->getArguments());
}

void Builder::fail(const Twine &message, ValueRange values) {
  // Braces in a path must not pass for the places of values.
  std::string position;
  for (char c : positionOf(getLoc()))
    position.append(c == '{' || c == '}' ? 2 : 1, c);
  ir::FailOp::create(*this, (position + ": error: " + message).str(), values);
}

// Names and places

StringRef nameOf(Value value) {
  auto name = dyn_cast<NameLoc>(value.getLoc());
  return name ? name.getName().getValue() : StringRef();
}

Value named(const Twine &name, Value value) {
  StringAttr text = StringAttr::get(value.getContext(), name);
  if (!text.empty() && nameOf(value).empty() && !matchPattern(value, m_Constant()))
    value.setLoc(NameLoc::get(text, value.getLoc()));
  return value;
}

std::string positionOf(Location location) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  if (!place)
    return {};
  return (place.getFilename().getValue() + ":" + Twine(place.getLine()) + ":" +
          Twine(place.getColumn()))
      .str();
}

} // namespace hpk::compiler
