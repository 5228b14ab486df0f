#include "compiler/pieces/Tasks.h"

#include "compiler/analysis/Contents.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/Host.h"
#include "compiler/ir/Pieces.h"
#include "compiler/pieces/Checks.h"
#include "compiler/pieces/Effects.h"
#include "compiler/pieces/Localize.h"
#include "compiler/pieces/Slices.h"

#include <hpk/pieces.h>

#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

namespace hpk::compiler::pieces {
namespace {

Value listOf(Builder &b, const Twine &name, ValueRange values) {
  return named(name, host::ListOp::create(b, values));
}

Value isTask(Builder &b, Value task, int32_t kind) {
  return b.compare(arith::CmpIPredicate::eq, task, b.int32(kind));
}

template <typename Op>
void transcode(Builder &b, Value field, const Grid &grid) {
  Visit visit(b, grid);
  unsigned axis = grid.axesOf(field)[0];
  if (axis > 0)
    visit.askSlices(b, field, HPK_WINDOW_RAW);
  Value raw = visit.obtain(b, field, HPK_WINDOW_RAW);
  // The codec knows from the planes how long this is.
  Value packed =
      ir::ObtainOp::create(b, ir::ArrayType::get(b.getContext(), b.getI32Type(), 1),
                           "hpk_visit_window", Value(b(HPK_WINDOW_PACKED)), Value(b(HPK_FAR)));
  Value first = askVisit(b, "first_plane", HPK_VISIT_FIRST_PLANE);
  Value end = askVisit(b, "end_plane", HPK_VISIT_END_PLANE);
  int64_t rate = field.getDefiningOp()->getAttrOfType<IntegerAttr>(compressDirective).getInt();
  Op::create(b, nameOf(field), raw, axis, first, end, rate, named("packed", packed));
}

/// `takeSteps` may be null.
void serveTasks(Builder &b, ArrayRef<Value> used, const Grid &grid, const Fields &fields,
                function_ref<void(Value)> takeSteps) {
  llvm::SetVector<Value> codecs;
  for (Value field : used)
    if (Value codec = fields.codecs.lookup(field))
      codecs.insert(codec);

  Value current = b.variable("task", b.int32(HPK_TASK_NONE));
  auto next = [&] {
    b.store(request(b, "hpk_sweep_next", {}, b.getI32Type()), current);
    return b.negate(isTask(b, b.load(current), HPK_TASK_NONE));
  };
  b.loopWhile(next, [&] {
    Value task = b.load(current);
    if (takeSteps)
      b.when(b.either(isTask(b, task, HPK_TASK_STEPS), isTask(b, task, HPK_TASK_REHEARSAL)),
             [&] { takeSteps(task); });
    for (Value codec : codecs) {
      auto whenAsked = [&](int32_t kind, Builder::Body work) {
        b.when(isTask(b, task, kind), [&] {
          b.when(askVisit(b, "codec", HPK_VISIT_CODEC).equals(fields.numbers.lookup(codec)), work);
        });
      };
      whenAsked(HPK_TASK_DECODE, [&] { transcode<ir::DecodeOp>(b, codec, grid); });
      if (takeSteps)
        whenAsked(HPK_TASK_ENCODE, [&] { transcode<ir::EncodeOp>(b, codec, grid); });
    }
  });
}

/// A reduction, which goes from visit to visit in 64 bits.
struct Total {
  ir::Combiner combiner;
  Value running, partial;
};

class SweepLowering {
public:
  SweepLowering(const Sweep &sweep, Halos &halos, const Grid &grid, const Fields &fields)
      : sweep(sweep), halos(halos), grid(grid), fields(fields), b(sweep.ops.front()) {
    for (Operation *statement : sweep.statements())
      if (grid.touches(statement))
        placements.emplace_back(statement, grid.axes);
    for (auto [field, number] : fields.numbers) {
      if (llvm::none_of(field.getUsers(), [&](Operation *user) { return sweep.holds(user); }))
        continue;
      used.push_back(field);
      if (isSliced(field, sweep, grid))
        sliced[field] = number;
    }
  }

  void run(int64_t site, const DenseSet<Value> &ending) {
    // The sweep's own ops are about to move, so they cannot hold the builder's place.
    b.setInsertionPointAfter(sweep.ops.back());
    scf::ForOp loop = sweep.loop();
    request(b, "hpk_sweep_begin",
            {b(site), loop ? b(loop.getLowerBound()) : b(0), loop ? b(loop.getUpperBound()) : b(1),
             listOf(b, "reach", halos.reach.sides), listOf(b, "growth", halos.growth.sides)});
    describeUses(ending);
    describeSharedResults();
    serveTasks(b, used, grid, fields, [&](Value task) { takeSteps(task); });
    for (auto &[variable, total] : totals)
      finish(variable, total);
  }

private:
  void describeUses(const DenseSet<Value> &ending) {
    llvm::SetVector<Value> changed;
    for (Operation *op : sweep.ops)
      changed.insert_range(changedArrays(op));
    for (Value field : used) {
      bool isRead = halos.needs.contains(field);
      Halo halo =
          isRead ? halos.needs[field] : Halo{SmallVector<Value, 6>(2 * grid.axes.size(), b(0))};
      int32_t flags =
          (isRead ? HPK_USE_READ : 0) | (changed.contains(field) ? HPK_USE_WRITTEN : 0) |
          (halo.hasCorners ? HPK_USE_CORNERS : 0) | (ending.contains(field) ? HPK_USE_LAST : 0) |
          (sliced.contains(field) ? HPK_USE_SLICED : 0);
      request(b, "hpk_sweep_use",
              {b(fields.numbers.lookup(field)), b.int32(flags),
               listOf(b, nameOf(field) + "_halo", halo.sides)});
    }
    if (!sliced.empty())
      announceSlices(b, sweep, sliced);
  }

  void describeSharedResults() {
    llvm::MapVector<Value, bool> adds;
    for (const Placement &placement : placements)
      for (Operation *effect : placement.effects) {
        if (auto write = dyn_cast<ir::WriteOp>(effect); write && !placement.writesField(effect))
          adds[write.getArray()] |= addsInAnyOrder(effect);
        auto accumulate = dyn_cast<ir::AccumulateOp>(effect);
        if (!accumulate || totals.contains(accumulate.getVariable()))
          continue;
        Type wide = isa<FloatType>(accumulate.getValue().getType()) ? Type(b.getF64Type())
                                                                    : b.getIndexType();
        totals[accumulate.getVariable()] = {
            accumulate.getCombiner(),
            b.variable("so_far", b.identity(accumulate.getCombiner(), wide))};
      }
    // A rank without cells takes no steps, and so misses what the others all write.
    if (scf::ForOp loop = sweep.loop())
      for (Value array : changedArrays(loop))
        if (!grid.isField(array) && isDefinedOutside(array, loop))
          adds.try_emplace(array, false);
    for (auto [array, isSum] : adds) {
      auto type = cast<ir::ArrayType>(array.getType());
      request(b, "hpk_sweep_gather",
              {array, b.int32(isSum ? HPK_JOIN_SUM : HPK_JOIN_SET),
               b(host::bytesOf(type.getCellType())), b.int32(isa<FloatType>(type.getElement()))});
    }
  }

  void takeSteps(Value task) {
    Value isReal = isTask(b, task, HPK_TASK_STEPS);
    Visit visit(b, grid);
    DenseMap<Value, Value> windows;
    for (Value field : used) {
      if (sliced.contains(field))
        visit.askSlices(b, field, sliced[field]);
      windows[field] = visit.obtain(b, field, fields.numbers.lookup(field));
    }
    for (auto &[variable, total] : totals)
      total.partial =
          b.variable("partial", b.identity(total.combiner, getElementTypeOrSelf(variable)));
    if (scf::ForOp loop = sweep.loop()) {
      loop.setLowerBound(askVisit(b, "first_step", HPK_VISIT_FIRST_STEP));
      loop.setUpperBound(askVisit(b, "end_step", HPK_VISIT_END_STEP));
    }
    Operation *end = &*b.getInsertionPoint();
    for (Operation *op : sweep.ops)
      op->moveBefore(end);

    for (const Placement &placement : placements) {
      localize(placement, halos, visit);
      for (Operation *effect : placement.effects)
        if (auto accumulate = dyn_cast<ir::AccumulateOp>(effect))
          accumulate.getVariableMutable().assign(totals[accumulate.getVariable()].partial);
    }
    for (Operation *root : sweep.ops)
      root->walk([&](Operation *op) { moveToWindows(op, windows, visit); });
    if (sweep.loop())
      moveLoopInvariantCode(sweep.loop());

    // In a rehearsal the host reads zeros, which must neither fail a check nor count in a total.
    sweep.ops.front()->walk([&](ir::FailOp fail) {
      if (!ir::launchAround(fail))
        guard(fail, isReal);
    });
    b.when(isReal, [&] {
      for (Total &total : llvm::make_second_range(totals)) {
        Value before = b.load(total.running);
        b.store(
            b.combine(total.combiner, before, b.convert(b.load(total.partial), before.getType())),
            total.running);
      }
    });
  }

  void moveToWindows(Operation *op, const DenseMap<Value, Value> &windows, const Visit &visit) {
    for (OpOperand &operand : op->getOpOperands())
      if (Value window = windows.lookup(operand.get()))
        operand.set(window);
    if (auto declare = dyn_cast<ir::DeclareOp>(op); declare && grid.isField(declare)) {
      Builder before(op);
      op->setOperands(visit.extentsOf(before, declare));
    }
  }

  void finish(Value variable, const Total &total) {
    int32_t join = total.combiner == ir::Combiner::Sum   ? HPK_JOIN_SUM
                   : total.combiner == ir::Combiner::Max ? HPK_JOIN_MAX
                                                         : HPK_JOIN_MIN;
    Value own = b.load(total.running), before = b.load(variable);
    Value all = request(b, own.getType().isIndex() ? "hpk_join_integer" : "hpk_join_real",
                        {b.int32(join), own}, own.getType());
    // Over no points, the lowest i64 must not be cut to 32 bits before it meets the old value.
    Value after = b.combine(total.combiner, b.convert(before, own.getType()), all);
    b.store(b.convert(after, before.getType()), variable);
  }

  const Sweep &sweep;
  Halos &halos;
  const Grid &grid;
  const Fields &fields;
  Builder b;
  std::vector<Placement> placements;
  SmallVector<Value> used;
  DenseMap<Value, int64_t> sliced;
  llvm::MapVector<Value, Total> totals;
};

} // namespace

void lowerSweep(const Sweep &sweep, Halos &halos, int64_t site, const Grid &grid,
                const Fields &fields, const DenseSet<Value> &ending) {
  SweepLowering(sweep, halos, grid, fields).run(site, ending);
}

void deliver(Builder &b, ArrayRef<Value> parameters, int64_t site, const Grid &grid,
             const Fields &fields) {
  Value none = listOf(b, "no_halo", SmallVector<Value>(2 * grid.axes.size(), b(0)));
  request(b, "hpk_sweep_begin", {b(site), b(0), b(0), none, none});
  for (Value field : parameters)
    request(b, "hpk_sweep_use",
            {b(fields.numbers.lookup(field)), b.int32(HPK_USE_READ | HPK_USE_LAST), none});
  serveTasks(b, parameters, grid, fields, nullptr);
}

} // namespace hpk::compiler::pieces
