#include "compiler/import/Expressions.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <bit>

namespace hpk::compiler {

using dsl::Operator;

/// No array has, and no loop runs, more than 2^48 of anything.
constexpr int bitsOfCount = 48;
/// Where the trips of a loop are cut off, which no run lives to see.
constexpr int bitsOfTrips = 56;
constexpr int64_t mostTrips = int64_t(1) << bitsOfTrips;

/// Whether `test` holds for `expr` or for any part of it. A reduction counts as a whole.
static bool anyPart(const dsl::ExprPtr &expr, function_ref<bool(const dsl::Expr &)> test) {
  if (test(*expr))
    return true;
  if (const auto *convert = std::get_if<dsl::Convert>(&expr->node))
    return anyPart(convert->operand, test);
  const auto *apply = std::get_if<dsl::Apply>(&expr->node);
  return apply && llvm::any_of(apply->operands, [&](auto &part) { return anyPart(part, test); });
}

/// Whether evaluating `expr` needlessly could fail, or would cost more than a branch.
static bool mustBeNeeded(const dsl::ExprPtr &expr) {
  return anyPart(expr, [](const dsl::Expr &part) {
    const auto *apply = std::get_if<dsl::Apply>(&part.node);
    if (!apply)
      return std::holds_alternative<dsl::Read>(part.node) ||
             std::holds_alternative<dsl::Lookup>(part.node) ||
             std::holds_alternative<dsl::Reduction>(part.node);
    if (apply->op != Operator::FloorDivide && apply->op != Operator::Modulo)
      return false;
    const auto *divisor = std::get_if<dsl::Constant>(&apply->operands[1]->node);
    return !divisor || divisor->value == decltype(divisor->value)(int64_t(0));
  });
}

static bool isPositiveConstant(const dsl::ExprPtr &integer) {
  const auto *constant = std::get_if<dsl::Constant>(&integer->node);
  return constant && std::get<int64_t>(constant->value) > 0;
}

Type ExpressionImporter::typeOf(dsl::Element element) {
  switch (element) {
  case dsl::Element::Bool: return b.getI1Type();
  case dsl::Element::U8: return b.getI8Type();
  case dsl::Element::I32: return b.getI32Type();
  case dsl::Element::I64: return b.getIndexType();
  case dsl::Element::F16: return b.getF16Type();
  case dsl::Element::BF16: return b.getBF16Type();
  case dsl::Element::F32: return b.getF32Type();
  case dsl::Element::F64: return b.getF64Type();
  }
  llvm_unreachable("every element is handled");
}

Value ExpressionImporter::narrow(Value value, dsl::Element element) {
  return b.convert(b.convert(value, typeOf(element)), typeOf(dsl::loadedAs(element)));
}

Location ExpressionImporter::locationOf(const dsl::SourceRange &where) {
  if (!where.file)
    return b.getLoc();
  return FileLineColLoc::get(b.getContext(), where.file->path, where.line(), where.column());
}

Value ExpressionImporter::import(const dsl::ExprPtr &expr) {
  Location outer = b.getLoc();
  b.setLoc(locationOf(expr->where));
  Value value = std::visit([&](const auto &node) { return import(*expr, node); }, expr->node);
  b.setLoc(outer);
  return value;
}

SmallVector<Value> ExpressionImporter::import(ArrayRef<dsl::ExprPtr> exprs) {
  return llvm::map_to_vector(exprs, [&](const dsl::ExprPtr &expr) { return import(expr); });
}

// Leaves

Value ExpressionImporter::import(const dsl::Expr &expr, const dsl::Constant &constant) {
  if (const auto *real = std::get_if<double>(&constant.value))
    return b.real(typeOf(expr.type), *real);
  return b.integer(typeOf(expr.type), std::get<int64_t>(constant.value));
}

Value ExpressionImporter::import(const dsl::Expr &, const dsl::Use &use) {
  Value value = variables.at(use.variable);
  if (!isa<MemRefType>(value.getType()))
    return value;
  OpBuilder::InsertionGuard guard(b);
  if (loadPoint)
    b.setInsertionPoint(loadPoint);
  return b.load(value);
}

Value ExpressionImporter::import(const dsl::Expr &expr, const dsl::Read &read) {
  static constexpr ir::Rule ruleFor[] = {ir::Rule::Checked, ir::Rule::Constant, ir::Rule::Clamp,
                                         ir::Rule::Periodic, ir::Rule::Mirror};
  SmallVector<int32_t> rules;
  SmallVector<Value> indices = import(read.indices), fills;
  bool hasFills = llvm::any_of(read.boundaries, [](auto &boundary) { return !!boundary.value; });
  for (const dsl::Boundary &boundary : read.boundaries) {
    rules.push_back(static_cast<int32_t>(ruleFor[static_cast<size_t>(boundary.rule)]));
    if (hasFills)
      fills.push_back(boundary.value ? import(boundary.value) : b.zero(typeOf(expr.type)));
  }
  return ir::ReadOp::create(b, read.name, variables.at(read.array), indices, rules, fills);
}

Value ExpressionImporter::import(const dsl::Expr &expr, const dsl::Lookup &lookup) {
  const dsl::Table &table = *lookup.table;
  Type element = typeOf(expr.type);
  SmallVector<Attribute> entries;
  auto addEntries = [&](const auto &values) {
    for (auto value : values)
      entries.push_back(isa<FloatType>(element)
                            ? Attribute(b.getFloatAttr(element, static_cast<double>(value)))
                            : b.getIntegerAttr(element, static_cast<int64_t>(value)));
  };
  std::visit(addEntries, table.values);

  auto values = DenseElementsAttr::get(RankedTensorType::get(entries.size(), element), entries);
  auto extents = llvm::map_to_vector(table.shape, [&](int64_t n) -> Value { return b(n); });
  auto type = ir::ArrayType::get(b.getContext(), element, extents.size());
  Value array = named(table.name, ir::TableOp::create(b, type, extents, values));
  SmallVector<int32_t> rules(extents.size(), static_cast<int32_t>(ir::Rule::Checked));
  SmallVector<Value> indices = import(lookup.indices);
  return ir::ReadOp::create(b, table.name, array, indices, rules, ValueRange());
}

// Operators

Value ExpressionImporter::import(const dsl::Expr &, const dsl::Convert &convert) {
  Value operand = import(convert.operand), result = narrow(operand, convert.to);
  if (result != operand && !dsl::isFloat(convert.operand->type) && result.getType().isIndex())
    bits[result] = 32;
  return result;
}

Value ExpressionImporter::import(const dsl::Expr &, const dsl::Apply &apply) {
  if (apply.op == Operator::And || apply.op == Operator::Or || apply.op == Operator::Select)
    return importLazy(apply);
  SmallVector<Value> operands = import(apply.operands);
  return dsl::isFloat(apply.operands[0]->type) ? applyToFloats(apply.op, operands)
                                               : applyToIntegers(apply.op, operands);
}

Value ExpressionImporter::importLazy(const dsl::Apply &apply) {
  Value condition = import(apply.operands[0]);
  auto second = [&] { return import(apply.operands[1]); };
  auto last = [&] { return import(apply.operands.back()); };
  bool isLazy = llvm::any_of(llvm::drop_begin(apply.operands), mustBeNeeded);
  if (apply.op == Operator::And)
    return isLazy ? b.choose(condition, second, [&] { return b.boolean(false); })
                  : b.both(condition, second());
  if (apply.op == Operator::Or)
    return isLazy ? b.choose(
                        condition, [&] { return b.boolean(true); }, second)
                  : b.either(condition, second());
  if (isLazy)
    return b.choose(condition, second, last);
  Value ifTrue = second();
  return b.select(condition, ifTrue, last());
}

/// The common powers without a call, which is what a stencil's author expects.
static Value power(Builder &b, Value base, Value exponent) {
  auto times = [&](Value lhs, Value rhs) -> Value {
    return arith::MulFOp::create(b, lhs, rhs, arith::FastMathFlags::contract);
  };
  APFloat known(0.0);
  if (matchPattern(exponent, m_ConstantFloat(&known))) {
    auto real = [&](double value) { return b.real(base.getType(), value); };
    if (known.isExactlyValue(-1))
      return arith::DivFOp::create(b, real(1), base);
    if (known.isZero())
      return real(1);
    // Unlike sqrt, pow takes -0 to 0 and -inf to inf.
    if (known.isExactlyValue(0.5))
      return b.select(b.compare(arith::CmpFPredicate::OEQ, base, real(-INFINITY)), real(INFINITY),
                      math::AbsFOp::create(b, math::SqrtOp::create(b, base)));
    if (known.isExactlyValue(1))
      return base;
    if (known.isExactlyValue(2))
      return times(base, base);
    if (known.isExactlyValue(3))
      return times(times(base, base), base);
    if (known.isExactlyValue(4))
      return times(times(base, base), times(base, base));
  }
  return math::PowFOp::create(b, base, exponent);
}

Value ExpressionImporter::applyToFloats(Operator op, ValueRange operands) {
  using Predicate = arith::CmpFPredicate;
  constexpr auto fusable = arith::FastMathFlags::contract;
  Value x = operands.front(), y = operands.back();
  switch (op) {
  case Operator::Negate: return arith::NegFOp::create(b, x);
  case Operator::Abs: return math::AbsFOp::create(b, x);
  case Operator::Add: return b.combine(ir::Combiner::Sum, x, y);
  case Operator::Subtract: return arith::SubFOp::create(b, x, y, fusable);
  case Operator::Multiply: return arith::MulFOp::create(b, x, y, fusable);
  case Operator::Min: return b.combine(ir::Combiner::Min, x, y);
  case Operator::Max: return b.combine(ir::Combiner::Max, x, y);
  case Operator::FloorDivide: return ir::DivOp::create(b, x, y);
  case Operator::Modulo: return ir::ModOp::create(b, x, y);
  case Operator::Divide: return arith::DivFOp::create(b, x, y);
  case Operator::Floor: return math::FloorOp::create(b, x);
  case Operator::Ceil: return math::CeilOp::create(b, x);
  case Operator::Round: return math::RoundEvenOp::create(b, x);
  case Operator::Sqrt: return math::SqrtOp::create(b, x);
  case Operator::Pow: return power(b, x, y);
  case Operator::Exp: return math::ExpOp::create(b, x);
  case Operator::Log: return math::LogOp::create(b, x);
  case Operator::Sin: return math::SinOp::create(b, x);
  case Operator::Cos: return math::CosOp::create(b, x);
  case Operator::Tan: return math::TanOp::create(b, x);
  case Operator::Tanh: return math::TanhOp::create(b, x);
  case Operator::Atan2: return math::Atan2Op::create(b, x, y);
  case Operator::Erf: return math::ErfOp::create(b, x);
  case Operator::Equal: return b.compare(Predicate::OEQ, x, y);
  case Operator::NotEqual: return b.compare(Predicate::UNE, x, y);
  case Operator::Less: return b.compare(Predicate::OLT, x, y);
  case Operator::LessEqual: return b.compare(Predicate::OLE, x, y);
  case Operator::Greater: return b.compare(Predicate::OGT, x, y);
  case Operator::GreaterEqual: return b.compare(Predicate::OGE, x, y);
  case Operator::IsNan: return b.compare(Predicate::UNE, x, x);
  default: llvm_unreachable("not an operator of floats");
  }
}

int ExpressionImporter::bitsOf(Value integer) {
  if (std::optional<int64_t> constant = getConstantIntValue(integer))
    return std::bit_width(static_cast<uint64_t>(*constant < 0 ? ~*constant : *constant));
  return bits.lookup_or(integer, 63);
}

template <typename Op>
Value ExpressionImporter::arithmetic(Value lhs, Value rhs, int resultBits) {
  if (!lhs.getType().isIndex() || resultBits >= 63)
    return b.createOrFold<Op>(lhs, rhs);
  Value result = b.createOrFold<Op>(lhs, rhs, arith::IntegerOverflowFlags::nsw);
  bits.try_emplace(result, resultBits);
  return result;
}

Value ExpressionImporter::applyToIntegers(Operator op, ValueRange operands) {
  using Predicate = arith::CmpIPredicate;
  Value x = operands.front(), y = operands.back();
  Type type = x.getType();
  int wider = std::max(bitsOf(x), bitsOf(y));
  auto bounded = [&](Value result, int resultBits) {
    bits.try_emplace(result, std::min(resultBits, 63));
    return result;
  };
  auto negated = [&] { return arithmetic<arith::SubIOp>(b.zero(type), x, wider + 1); };
  auto divisor = [&] {
    Value isZero = b.compare(Predicate::eq, y, b.zero(type));
    if (!matchPattern(isZero, m_Zero()))
      b.when(isZero, [&] { b.fail("integer division by zero"); });
    return y;
  };

  switch (op) {
  case Operator::Negate: return negated();
  case Operator::Abs: return bounded(b.combine(ir::Combiner::Max, x, negated()), wider + 1);
  case Operator::Add: return arithmetic<arith::AddIOp>(x, y, wider + 1);
  case Operator::Subtract: return arithmetic<arith::SubIOp>(x, y, wider + 1);
  case Operator::Multiply: return arithmetic<arith::MulIOp>(x, y, bitsOf(x) + bitsOf(y) + 1);
  case Operator::Min: return bounded(b.combine(ir::Combiner::Min, x, y), wider);
  case Operator::Max: return bounded(b.combine(ir::Combiner::Max, x, y), wider);
  case Operator::FloorDivide:
    return bounded(b.createOrFold<ir::DivOp>(x, divisor()), bitsOf(x) + 1);
  case Operator::Modulo: return bounded(b.createOrFold<ir::ModOp>(x, divisor()), bitsOf(y));
  case Operator::Equal: return b.compare(Predicate::eq, x, y);
  case Operator::NotEqual: return b.compare(Predicate::ne, x, y);
  case Operator::Less: return b.compare(Predicate::slt, x, y);
  case Operator::LessEqual: return b.compare(Predicate::sle, x, y);
  case Operator::Greater: return b.compare(Predicate::sgt, x, y);
  case Operator::GreaterEqual: return b.compare(Predicate::sge, x, y);
  case Operator::IsNan: return b.boolean(false);
  case Operator::Not: return b.negate(x);
  default: llvm_unreachable("not an operator of integers");
  }
}

// Ranges and reductions

namespace {

struct Stretch {
  Value first, trips;
};

Stretch measure(Builder &, Index begin, Index end, Index step, bool isReversed) {
  Index lastTrip = (end - begin - 1).floorDiv(step);
  return {isReversed ? begin + lastTrip * step : begin, lastTrip + 1};
}

/// The same for bounds whose distance may be beyond an i64.
Stretch measureWide(Builder &b, Index begin, Index end, Index step, bool isReversed) {
  auto minus = [&](Value lhs, Value rhs) { return b(b.createOrFold<arith::SubIOp>(lhs, rhs)); };
  auto rest = [&](Value value) { return b(b.createOrFold<ir::ModOp>(value, Value(step))); };
  Index last = minus(end, b(1));
  if (step.constant() != 1)
    last = minus(last, rest(rest(last) - rest(begin)));
  Index lastTrip = minus(last.floorDiv(step), begin.floorDiv(step));
  Index trips = b(b.select(lastTrip < 0, b(mostTrips), lastTrip)).min(mostTrips) + 1;
  return {isReversed ? last : begin, b.select(begin < end, trips, b(0))};
}

} // namespace

void ExpressionImporter::bindSize(const dsl::Variable *size, Value value) {
  variables[size] = value;
  bits[value] = bitsOfCount;
}

ExpressionImporter::Box ExpressionImporter::takeBox(ArrayRef<dsl::Range> &ranges) {
  size_t count = 1;
  auto usesEarlierIndex = [&](const dsl::Expr &part) {
    const auto *use = std::get_if<dsl::Use>(&part.node);
    return use && llvm::any_of(ranges.take_front(count),
                               [&](auto &earlier) { return earlier.index == use->variable; });
  };
  // A range that can fail must not be evaluated when an earlier one is empty.
  auto isFree = [&](const dsl::ExprPtr &expr) {
    return !mustBeNeeded(expr) && !anyPart(expr, usesEarlierIndex);
  };
  while (count < ranges.size() && isFree(ranges[count].begin) && isFree(ranges[count].end) &&
         isPositiveConstant(ranges[count].step))
    ++count;

  Box box{ranges.take_front(count)};
  ranges = ranges.drop_front(count);
  for (const dsl::Range &range : box.ranges) {
    Index begin = b(import(range.begin)), end = b(import(range.end)), step = b(import(range.step));
    // A bound from an i64 variable or from data can be anything, such as an empty `min`. No later
    // arithmetic on the loop's bounds may overflow, so such a loop counts its trips from 0.
    bool isWide = std::max(bitsOf(begin), bitsOf(end)) > bitsOfTrips;
    if (step.constant() == 1 && !range.reverse && bitsOf(begin) <= bitsOfTrips) {
      box.begins.push_back(begin);
      box.ends.push_back(isWide ? end.max(begin).min(begin + mostTrips) : end);
      box.progressions.emplace_back();
      continue;
    }
    if (step.constant().value_or(0) < 1) {
      Location outer = b.getLoc();
      b.setLoc(locationOf(range.step->where));
      b.when(step < 1, [&] { b.fail("the step is {0}, but must be positive", Value(step)); });
      b.setLoc(outer);
      step = step.max(1);
    }
    Stretch stretch = (isWide ? measureWide : measure)(b, begin, end, step, range.reverse);
    bits.try_emplace(stretch.first, std::max(bitsOf(begin), bitsOf(end)));
    box.begins.push_back(b(0));
    box.ends.push_back(stretch.trips);
    box.progressions.push_back({stretch.first, step, isWide && bitsOf(step) + bitsOfTrips > 62});
  }
  return box;
}

void ExpressionImporter::bindIndices(const Box &box, ValueRange indices) {
  for (auto [range, begin, progression, index] :
       llvm::zip(box.ranges, box.begins, box.progressions, indices)) {
    auto [first, step, wraps] = progression;
    Value value = index;
    int valueBits = std::max(bitsOf(first ? first : begin), bitsOfCount) + 1;
    if (first) {
      if (wraps) {
        Value stride = range.reverse ? b(0) - step : b(step);
        value = arith::AddIOp::create(b, arith::MulIOp::create(b, index, stride), first);
      } else {
        value = range.reverse ? b(first) - b(index) * step : b(index) * step + first;
      }
      named(range.index->name + "_trip", index);
      valueBits = std::max(valueBits, bitsOfCount + bitsOf(step));
    }
    bits[value] = std::min(valueBits, 63);
    variables[range.index] = named(range.index->name, value);
  }
}

Value ExpressionImporter::import(const dsl::Expr &, const dsl::Reduction &reduction) {
  return importReduction(reduction, reduction.ranges);
}

Value ExpressionImporter::importReduction(const dsl::Reduction &reduction,
                                          ArrayRef<dsl::Range> ranges) {
  if (ranges.empty())
    return import(reduction.body);
  static constexpr ir::Combiner combinerFor[] = {ir::Combiner::Sum, ir::Combiner::Max,
                                                 ir::Combiner::Min};
  Box box = takeBox(ranges);
  auto reduce =
      ir::ReduceOp::create(b, typeOf(reduction.body->type),
                           combinerFor[static_cast<size_t>(reduction.kind)], box.begins, box.ends);
  FrozenVariables frozen(*this, reduce);
  b.fill(reduce.getRegion(), box.begins.size(), [&](ValueRange indices) {
    bindIndices(box, indices);
    ir::YieldOp::create(b, importReduction(reduction, ranges));
  });
  return reduce;
}

} // namespace hpk::compiler
