// Vectorize: run the iterations of a row in the lanes of a vector.
//
//   scf.for %x = %a to %b {                     scf.for %x = %a to %b step 8 {
//     scf.if %c { store %v, %u[%row + %x] }  =>   vector.maskedstore %u[%row + %x], %c, %v
//   } {hpk.lanes = 8}                           }
//
// The iterations are known to be independent, so there is nothing to prove. As on a GPU, a value is
// the same in all lanes, or rises by a constant from lane to lane, or is a vector; and a condition
// that differs between lanes becomes a mask. Rows with atomics or ragged inner loops stay scalar.
#include "compiler/analysis/Contents.h"
#include "compiler/dense/Mapping.h"
#include "compiler/ir/Rows.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_VECTORIZE
#include "Passes.h.inc"

namespace {

/// For each scalar variable of a reduction, the variable that holds a total for each lane.
using LaneTotals = DenseMap<Value, Value>;

class RowVectorizer {
public:
  RowVectorizer(scf::ForOp row, LaneTotals &laneTotals)
      : row(row), b(row), lanes(row->getAttrOfType<IntegerAttr>(lanesAttribute).getInt()),
        laneTotals(laneTotals) {
    varying.insert(row.getInductionVar());
    strides[row.getInductionVar()] = 1;
    row.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!differsByLane(op))
        return WalkResult::skip();
      varying.insert_range(op->getResults());
      if (std::optional<int64_t> stride = strideOfResult(*op))
        strides[op->getResult(0)] = *stride;
      if (auto loop = dyn_cast<scf::ForOp>(op))
        varying.insert_range(loop.getRegionIterArgs());
      return WalkResult::advance();
    });
  }

  bool isPossible() {
    auto visit = [&](Operation *op) {
      auto loop = dyn_cast<scf::ForOp>(op);
      bool isRagged = loop && (varying.contains(loop.getLowerBound()) ||
                               varying.contains(loop.getUpperBound()));
      return isRagged || isa<memref::AtomicRMWOp>(op);
    };
    return !holds(*row.getBody(), visit);
  }

  void run() {
    bool isWhole = row->hasAttr(wholeVectorsAttribute);
    scf::ForOp loop = b.loop("", row.getLowerBound(), row.getUpperBound(), lanes, [&](Index first) {
      copies.map(row.getInductionVar(), Value(first));
      if (!isWhole) {
        Index left = b(row.getUpperBound()) - first;
        withinRow = lanesBelow(left);
        fillsVector = left >= lanes;
      }
      build(*row.getBody(), withinRow);
    });
    if (isWhole)
      loop->setAttr(wholeVectorsAttribute, b.getUnitAttr());
    row.erase();
  }

private:
  bool differsByLane(Operation *root) {
    auto visit = [&](Operation *op) {
      return isa<ir::AccumulateOp>(op) ||
             llvm::any_of(op->getOperands(), [&](Value value) { return varying.contains(value); });
    };
    return holds(root, visit);
  }

  // Values

  VectorType vectorOf(Type element) const { return VectorType::get(lanes, element); }
  Value copyOf(Value value) { return copies.lookupOrDefault(value); }

  /// How a value rises from lane to lane, if evenly. Its copy is then the first lane's scalar.
  std::optional<int64_t> strideOf(Value value) {
    if (!varying.contains(value))
      return 0;
    auto known = strides.find(value);
    return known == strides.end() ? std::nullopt : std::optional(known->second);
  }

  Value ramp(Type element, int64_t stride) {
    SmallVector<Attribute> offsets;
    for (int64_t lane = 0; lane < lanes; ++lane)
      offsets.push_back(b.getIntegerAttr(element, lane * stride));
    return arith::ConstantOp::create(b, DenseElementsAttr::get(vectorOf(element), offsets));
  }

  Value splat(Value scalar) {
    return b.createOrFold<vector::BroadcastOp>(vectorOf(scalar.getType()), scalar);
  }

  Value vectorFor(Value value) {
    std::optional<int64_t> stride = strideOf(value);
    if (!stride)
      return copyOf(value);
    Value first = splat(copyOf(value));
    return *stride == 0 ? first : arith::AddIOp::create(b, first, ramp(value.getType(), *stride));
  }

  SmallVector<Value> vectorsFor(ValueRange values) {
    return llvm::map_to_vector(values, [&](Value value) { return vectorFor(value); });
  }

  // Masks. A null one has all lanes on.

  /// Compares in 32 bits, which takes half the registers of the indices themselves.
  Value lanesBelow(Value count) {
    Value bounded = b.convert(b(count).max(0).min(lanes), b.getI32Type());
    return b.compare(arith::CmpIPredicate::slt, ramp(b.getI32Type(), 1), splat(bounded));
  }
  Value within(Value mask, Value condition) { return mask ? b.both(mask, condition) : condition; }
  Value explicitly(Value mask) { return mask ? mask : b.integer(vectorOf(b.getI1Type()), 1); }
  Value anyLane(Value mask) {
    return vector::ReductionOp::create(b, vector::CombiningKind::OR, mask);
  }

  // Ops

  /// Returns what the block yields.
  SmallVector<Value> build(Block &block, Value mask) {
    for (Operation &op : block.without_terminator()) {
      if (!differsByLane(&op)) {
        b.clone(op, copies);
        continue;
      }
      TypeSwitch<Operation *>(&op)
          .Case<memref::LoadOp, memref::StoreOp, scf::IfOp, scf::ForOp, ir::AccumulateOp,
                ir::FailOp>([&](auto known) { build(known, mask); })
          .Default([&](Operation *) { buildElementwise(op); });
    }
    return vectorsFor(block.getTerminator()->getOperands());
  }

  std::optional<int64_t> strideOfResult(Operation &op) {
    if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
      return std::nullopt;
    std::optional<int64_t> lhs = strideOf(op.getOperand(0)), rhs = strideOf(op.getOperand(1));
    std::optional<int64_t> factor = getConstantIntValue(op.getOperand(1));
    // Small enough that no stride overflows.
    auto isSmall = [](std::optional<int64_t> number) { return number && llvm::isInt<24>(*number); };
    if (!isSmall(lhs) || !isSmall(rhs))
      return std::nullopt;
    if (isa<arith::MulIOp>(op))
      return isSmall(factor) ? std::optional(*lhs * *factor) : std::nullopt;
    return isa<arith::AddIOp>(op) ? *lhs + *rhs : *lhs - *rhs;
  }

  void buildElementwise(Operation &op) {
    Value result = op.getResult(0);
    if (strides.contains(result)) {
      b.clone(op, copies);
      return;
    }
    // `hpk.inside` on consecutive indices holds in one run of lanes.
    if (auto test = dyn_cast<arith::CmpIOp>(op);
        test && test.getPredicate() == arith::CmpIPredicate::ult && strideOf(test.getLhs()) == 1 &&
        strideOf(test.getRhs()) == 0) {
      Value first = copyOf(test.getLhs());
      auto lanesBefore = [&](Value at) { return lanesBelow(arith::SubIOp::create(b, at, first)); };
      Value tooLow = lanesBefore(b(0));
      return copies.map(result, b.both(b.negate(tooLow), lanesBefore(copyOf(test.getRhs()))));
    }
    OperationState state(op.getLoc(), op.getName(), vectorsFor(op.getOperands()),
                         vectorOf(result.getType()), op.getAttrs());
    copies.map(result, static_cast<OpBuilder &>(b).create(state)->getResult(0));
  }

  /// Lanes that are off load cell 0, which exists if any lane is on. With a mask, a chip without
  /// a fast gather would branch for each lane.
  Value gather(VectorType type, Value memory, Value cells, Value mask) {
    if (mask)
      cells = b.select(mask, cells, b.zero(cells.getType()));
    return vector::GatherOp::create(b, type, memory, Value(b(0)), cells, explicitly(Value()),
                                    b.zero(type));
  }

  void build(memref::LoadOp load, Value mask) {
    Value memory = copyOf(load.getMemRef()), cell = load.getIndices()[0], loaded;
    VectorType type = vectorOf(load.getType());
    if (strideOf(cell) != 1)
      loaded = gather(type, memory, vectorFor(cell), mask);
    else if (mask)
      loaded = vector::MaskedLoadOp::create(b, type, memory, copyOf(cell), mask, b.zero(type));
    else
      loaded = vector::LoadOp::create(b, type, memory, copyOf(cell));
    copies.map(load.getResult(), loaded);
  }

  void build(memref::StoreOp store, Value mask) {
    Value memory = copyOf(store.getMemRef()), cell = store.getIndices()[0];
    Value values = vectorFor(store.getValue());
    auto whole = [&] { vector::StoreOp::create(b, values, memory, copyOf(cell)); };
    auto masked = [&] { vector::MaskedStoreOp::create(b, memory, copyOf(cell), mask, values); };
    if (strideOf(cell) != 1)
      vector::ScatterOp::create(b, Type(), memory, Value(b(0)), vectorFor(cell), explicitly(mask),
                                values);
    else if (!mask)
      whole();
    else if (mask == withinRow) // A masked store is many times slower on some chips.
      b.when(fillsVector, whole, masked);
    else
      masked();
  }

  using Branch = function_ref<SmallVector<Value>()>;
  ValueRange branchOn(Value condition, TypeRange scalars, Branch then, Branch otherwise) {
    auto types = llvm::map_to_vector(scalars, [&](Type type) -> Type { return vectorOf(type); });
    auto branch = scf::IfOp::create(b, types, condition, /*addThenBlock=*/false,
                                    /*addElseBlock=*/false);
    b.fill(branch.getThenRegion(), 0, [&](ValueRange) { scf::YieldOp::create(b, then()); });
    b.fill(branch.getElseRegion(), 0, [&](ValueRange) { scf::YieldOp::create(b, otherwise()); });
    return branch.getResults();
  }

  /// Whether a block must not run, or is too slow to run, with all of its lanes off.
  bool needsALane(Block &block) {
    auto visit = [&](Operation *op) {
      auto load = dyn_cast<memref::LoadOp>(op);
      return load ? load.getIndices().empty() || strideOf(load.getIndices()[0]) != 1
                  : isa<memref::StoreOp, ir::FailOp, scf::ForOp, arith::DivSIOp>(op) ||
                        isa<math::MathDialect>(op->getDialect());
    };
    return holds(block, visit);
  }

  void build(scf::IfOp branch, Value mask) {
    auto side = [&](Block *block, Value sideMask) {
      return block ? build(*block, sideMask) : SmallVector<Value>();
    };
    if (!varying.contains(branch.getCondition())) {
      ValueRange results = branchOn(
          copyOf(branch.getCondition()), branch.getResultTypes(),
          [&] { return side(branch.thenBlock(), mask); },
          [&] { return side(branch.elseBlock(), mask); });
      return copies.map(branch.getResults(), results);
    }

    auto masked = [&](Block *block, Value condition) -> SmallVector<Value> {
      Value sideMask = within(mask, condition);
      if (!block || !needsALane(*block))
        return side(block, sideMask);
      auto zeros = [&] {
        return llvm::map_to_vector(branch.getResultTypes(),
                                   [&](Type type) { return b.zero(vectorOf(type)); });
      };
      return branchOn(
          anyLane(sideMask), branch.getResultTypes(), [&] { return side(block, sideMask); }, zeros);
    };
    Value condition = vectorFor(branch.getCondition());
    SmallVector<Value> then = masked(branch.thenBlock(), condition);
    SmallVector<Value> otherwise = masked(branch.elseBlock(), b.negate(condition));
    for (auto [result, ifTrue, ifFalse] : llvm::zip(branch.getResults(), then, otherwise))
      copies.map(result, b.select(condition, ifTrue, ifFalse));
  }

  void build(scf::ForOp loop, Value mask) {
    auto body = [&](OpBuilder &inner, Location, Value index, ValueRange carried) {
      OpBuilder::InsertionGuard guard(b);
      b.restoreInsertionPoint(inner.saveInsertionPoint());
      copies.map(loop.getInductionVar(), index);
      copies.map(loop.getRegionIterArgs(), carried);
      scf::YieldOp::create(b, build(*loop.getBody(), mask));
    };
    SmallVector<Value> initial = vectorsFor(loop.getInitArgs());
    auto copy = scf::ForOp::create(b, copyOf(loop.getLowerBound()), copyOf(loop.getUpperBound()),
                                   copyOf(loop.getStep()), initial, body);
    copies.map(loop.getResults(), copy.getResults());
  }

  void build(ir::AccumulateOp op, Value mask) {
    Value terms = vectorFor(op.getValue());
    if (mask)
      terms = b.select(mask, terms, b.identity(op.getCombiner(), terms.getType()));
    Value totals = laneTotalsFor(op);
    b.store(b.combine(op.getCombiner(), b.load(totals), terms), totals);
  }

  /// They join the scalar variable just before that is read, at the end of the tile.
  Value laneTotalsFor(ir::AccumulateOp op) {
    Value variable = op.getVariable(), &totals = laneTotals[variable];
    if (totals)
      return totals;
    Builder outside(variable.getDefiningOp());
    totals =
        outside.variable("", outside.identity(op.getCombiner(), vectorOf(op.getValue().getType())));
    outside.setInsertionPoint(*llvm::find_if(variable.getUsers(), llvm::IsaPred<memref::LoadOp>));
    Value all = outside.load(totals);
    for (int64_t lane = 0; lane < lanes; ++lane)
      ir::AccumulateOp::create(outside, op.getCombiner(), variable,
                               vector::ExtractOp::create(outside, all, lane));
    return totals;
  }

  void build(ir::FailOp fail, Value mask) {
    SmallVector<Value> values = vectorsFor(fail.getValues());
    // Wider than a bit, so that a lane can be picked at run time.
    Value active = arith::ExtUIOp::create(b, vectorOf(b.getI32Type()), explicitly(mask));
    b.loop("lane", 0, lanes, 1, [&](Index lane) {
      auto inLane = [&](Value all) -> Value {
        return vector::ExtractOp::create(b, all, OpFoldResult(Value(lane)));
      };
      b.when(b.convert(inLane(active), b.getI1Type()), [&] {
        ir::FailOp::create(b, fail.getMessage(), llvm::map_to_vector(values, inLane));
      });
    });
  }

  scf::ForOp row;
  Builder b;
  int64_t lanes;
  LaneTotals &laneTotals;
  DenseSet<Value> varying;
  DenseMap<Value, int64_t> strides;
  IRMapping copies;
  /// Unless the row is whole vectors: the lanes that lie within it, and whether all do.
  Value withinRow, fillsVector;
};

struct Vectorize : impl::VectorizeBase<Vectorize> {
  void runOnOperation() override {
    SmallVector<scf::ForOp> rows;
    getOperation().walk([&](scf::ForOp loop) {
      if (loop->hasAttr(lanesAttribute))
        rows.push_back(loop);
    });
    LaneTotals laneTotals;
    for (scf::ForOp row : rows)
      if (RowVectorizer vectorizer(row, laneTotals); vectorizer.isPossible())
        vectorizer.run();
    expandAccumulations(getOperation());
  }
};

} // namespace
} // namespace hpk::compiler
