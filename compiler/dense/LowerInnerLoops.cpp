// LowerInnerLoops: turn the reductions and foralls that one thread runs into straight code or
// loops.
//
//   hpk.reduce sum [1] to [3] {                   %a = D2[1] * u[x + 1]
//     hpk.yield D2[%k] * u[%x + %k]         =>    %b = D2[2] * u[x + 2]
//   }                                             %a + %b
//
// Unrolled, a stencil's offsets and coefficients are constants, which is what CheckBounds and the
// vectoriser do best with. Whatever would grow too large becomes an `scf.for`.
#include "compiler/analysis/Linear.h"
#include "compiler/conv/Contraction.h"

#include "compiler/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_LOWERINNERLOOPS
#include "Passes.h.inc"

namespace {

constexpr int64_t maxUnrolledTrips = 32, maxUnrolledOps = 768;

/// A reduction, or a forall, which has no combiner and no running total.
struct InnerLoop {
  Block *body;
  ValueRange begins, ends;
  std::optional<ir::Combiner> combiner;
  Type type;
};

/// Inner axes are unrolled first.
size_t firstUnrolledAxis(const InnerLoop &loop) {
  int64_t ops = 0;
  loop.body->walk([&](Operation *) { ++ops; });
  size_t axis = loop.begins.size();
  for (; axis > 0; --axis) {
    std::optional<int64_t> trips = tripsOf(loop.begins[axis - 1], loop.ends[axis - 1]);
    if (!trips || *trips > maxUnrolledTrips || ops * *trips > maxUnrolledOps)
      break;
    ops *= *trips;
  }
  return axis;
}

/// Builds the axes from `axis` on. `total` is null before the first term.
Value build(Builder &b, const InnerLoop &loop, size_t axis, size_t firstUnrolled,
            IRMapping &mapping, Value total) {
  if (axis == loop.begins.size()) {
    for (Operation &op : *loop.body) {
      auto yield = dyn_cast<ir::YieldOp>(op);
      if (!yield) {
        b.clone(op, mapping);
        continue;
      }
      Value term = b.convert(mapping.lookupOrDefault(yield.getValue()), loop.type);
      total = total ? b.combine(*loop.combiner, total, term) : term;
    }
    return total;
  }

  Value index = loop.body->getArgument(axis);
  if (axis >= firstUnrolled) {
    for (int64_t trip = 0, trips = *tripsOf(loop.begins[axis], loop.ends[axis]); trip < trips;
         ++trip) {
      // A mapping of its own, since cloning keeps the block arguments that it finds mapped.
      IRMapping copy = mapping;
      copy.map(index, Value(b(loop.begins[axis]) + trip));
      total = build(b, loop, axis + 1, firstUnrolled, copy, total);
    }
    return total;
  }

  SmallVector<Value, 1> carried;
  if (loop.combiner)
    carried.push_back(total ? total : b.identity(*loop.combiner, loop.type));
  auto buildBody = [&](OpBuilder &inner, Location loc, Value counter, ValueRange running) {
    Builder body(loc, inner);
    mapping.map(index, named(nameOf(index), counter));
    Value next = running.empty() ? Value() : named(stringifyEnum(*loop.combiner), running[0]);
    next = build(body, loop, axis + 1, firstUnrolled, mapping, next);
    scf::YieldOp::create(body, next ? ValueRange(next) : ValueRange());
  };
  auto counted =
      scf::ForOp::create(b, loop.begins[axis], loop.ends[axis], b(1), carried, buildBody);
  return loop.combiner ? counted.getResult(0) : Value();
}

Value lower(Operation *op, const InnerLoop &loop) {
  Builder b(op);
  IRMapping mapping;
  Value total = build(b, loop, 0, firstUnrolledAxis(loop), mapping, Value());
  return total || !loop.combiner ? total : b.identity(*loop.combiner, loop.type);
}

/// Added up one by one, a long sum of f32 loses digits, and stops growing at 2^24 times its terms.
Type totalTypeOf(ir::ReduceOp reduce) {
  constexpr int64_t maxTermsInF32 = 8192;
  bool widens = reduce.getType().isF32() && reduce.getCombiner() == ir::Combiner::Sum &&
                !hasFewPoints(reduce.getBegins(), reduce.getEnds(), maxTermsInF32);
  return widens ? Float64Type::get(reduce.getContext()) : reduce.getType();
}

struct LowerInnerLoops : impl::LowerInnerLoopsBase<LowerInnerLoops> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      if (isContraction(op) && !contractions)
        return;
      op->removeAttr(contractionMark);
      if (auto reduce = dyn_cast<ir::ReduceOp>(op)) {
        Value total = lower(op, {reduce.getBody(), reduce.getBegins(), reduce.getEnds(),
                                 reduce.getCombiner(), totalTypeOf(reduce)});
        total = Builder(op).convert(total, reduce.getType());
        reduce.replaceAllUsesWith(named(nameOf(reduce), total));
        op->erase();
      } else if (auto forall = dyn_cast<ir::ForallOp>(op); forall && ir::launchAround(op)) {
        lower(op, {forall.getBody(), forall.getBegins(), forall.getEnds()});
        op->erase();
      }
    });
  }
};

} // namespace
} // namespace hpk::compiler
