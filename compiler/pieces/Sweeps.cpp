#include "compiler/pieces/Sweeps.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/LoopBody.h"
#include "compiler/pieces/Effects.h"

#include "llvm/ADT/SetOperations.h"

namespace hpk::compiler::pieces {

SmallVector<Operation *> Sweep::statements() const {
  SmallVector<Operation *> all;
  for (Operation *op : ops)
    llvm::append_range(all, statementsUnder(op));
  return all;
}

namespace {

/// The halo of a step grows with each trip of a loop inside it.
constexpr int64_t maxInnerTrips = 4;

/// The scalar variables and whole arrays that some ops use. Every piece sees the same ones.
struct SharedState {
  void add(Operation *root, const Grid &grid) {
    root->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (isa<MemRefType, ir::ArrayType>(operand.getType()) && !grid.isField(operand))
          (isa<ir::ReadOp, memref::LoadOp>(op) ? read : written).insert(operand);
    });
  }
  bool conflictsWith(const SharedState &other) const {
    return llvm::set_intersects(written, other.written) ||
           llvm::set_intersects(written, other.read) || llvm::set_intersects(read, other.written);
  }

  DenseSet<Value> read, written;
};

/// Whether each piece can take several steps of a loop before the next piece takes the same ones.
class Repetition {
public:
  Repetition(scf::ForOp loop, const Grid &grid) : loop(loop), grid(grid) {}

  bool isPossible() {
    auto visit = [&](Operation *op) {
      if (!allows(op))
        return WalkResult::interrupt();
      return isa<ir::ForallOp, ir::SerialOp>(op) ? WalkResult::skip() : WalkResult::advance();
    };
    return loop.getNumResults() == 0 && getConstantIntValue(loop.getStep()) == 1 &&
           !loop.getBody()->walk<WalkOrder::PreOrder>(visit).wasInterrupted();
  }

private:
  bool allows(Operation *op) {
    if (isa<ir::ForallOp, ir::SerialOp>(op))
      return grid.touches(op) ? allowsOnFields(Placement(op, grid.axes)) : allowsEverywhere(op);
    if (auto inner = dyn_cast<scf::ForOp>(op); inner && grid.touches(op)) {
      int64_t trips = tripsOf(inner.getLowerBound(), inner.getUpperBound()).value_or(0);
      return trips > 0 && trips <= maxInnerTrips;
    }
    if (isa<scf::WhileOp>(op))
      return false;
    // A rehearsal computes nothing, and must know the shapes all the same.
    if (isa<ir::DeclareOp>(op) &&
        llvm::any_of(op->getOperands(), [&](Value extent) { return isComputedInStep(extent); }))
      return false;
    return op->getNumRegions() > 0 || allowsEverywhere(op);
  }

  bool isComputedInStep(Value value) const {
    return llvm::any_of(sourcesOf(value, loop), [&](Value source) {
      return isa<MemRefType, ir::ArrayType>(source.getType()) && !isDefinedOutside(source, loop);
    });
  }

  /// Work that touches no field is done again for each piece, so it must leave the same behind.
  bool allowsEverywhere(Operation *root) {
    SharedState state;
    state.add(root, grid);
    return llvm::all_of(state.written, [&](Value memory) {
      return !isDefinedOutside(memory, loop) || usedOnlyBy(memory, [&](Operation *user) {
        auto write = dyn_cast<ir::WriteOp>(user);
        return write && !write.getAdds() && keepsRecord(Access(user), loop);
      });
    });
  }

  bool allowsOnFields(const Placement &placement) {
    auto isBounded = [&](const Linear &form) { return hasInvariantBounds(form, loop); };
    for (const Stance &stance : placement.stances)
      for (const Link &link : stance.links)
        if (!isBounded(link.spread.least) || !isBounded(link.spread.greatest) ||
            !llvm::all_of(link.overhangs, isBounded))
          return false;
    // After a piece's first step, the edges of what it changes are stale.
    if (llvm::any_of(placement.countingReads, [&](Operation *read) {
          return changedArrays(loop).contains(Access(read).array());
        }))
      return false;
    return llvm::all_of(placement.effects, [&](Operation *effect) {
      return isa<ir::FailOp>(effect) || placement.writesField(effect) || isInAnyOrder(effect);
    });
  }

  /// Whether the pieces can make their changes to a whole array or a scalar one after another.
  bool isInAnyOrder(Operation *effect) {
    Value memory = effect->getOperand(0);
    auto addsToo = [&](Operation *user) {
      if (!grid.touches(ir::launchAround(user) ? ir::launchAround(user) : user))
        return false;
      if (auto total = dyn_cast<ir::AccumulateOp>(user))
        return total.getCombiner() == cast<ir::AccumulateOp>(effect).getCombiner();
      return addsInAnyOrder(user);
    };
    return isDefinedOutside(memory, loop) &&
           (usedOnlyBy(memory, addsToo) ||
            (isa<ir::WriteOp>(effect) && keepsRecord(Access(effect), loop) &&
             hasOneOwnerPerCell(Access(effect))));
  }

  /// Pieces are at different steps at one time, so no two may write one cell of a record.
  bool hasOneOwnerPerCell(Access write) {
    Operation *statement = ir::launchAround(write.op);
    auto isCommon = [&](unsigned axis) {
      return llvm::all_of(Access::under(statement), [&](Access other) {
        return other.array() != write.array() || isSameIndex(other.index(axis), write.index(axis));
      });
    };
    auto isRowOfStep = [&](unsigned axis) {
      Linear row = linearize(write.index(axis));
      return isCommon(axis) && row.terms.erase(loop.getInductionVar()) &&
             llvm::all_of(row.terms, [&](auto term) { return isInvariant(term.first, loop); });
    };
    auto axes = llvm::seq(write.rank());
    if (loopsAround(statement, loop).empty() && llvm::any_of(axes, isRowOfStep))
      return true;
    auto keepsItsCell = [&](unsigned axis) {
      return isCommon(axis) || isSteady(write.index(axis));
    };
    auto keepsItsPlace = [&](const GridAxis &axis) {
      return llvm::all_of(axis.accessesUnder(statement),
                          [&](Access access) { return isSteady(access.index(axis.of(access))); });
    };
    return llvm::all_of(axes, keepsItsCell) && llvm::all_of(grid.axes, keepsItsPlace);
  }

  /// Whether `index` is the same each time that the loop reaches its statement.
  bool isSteady(Value index) {
    auto visit = [&](Operation *op) {
      Value changing;
      if (auto counted = dyn_cast<scf::ForOp>(op); counted && !ir::launchAround(op))
        changing = counted.getInductionVar();
      else if (isa<ir::DeclareOp, memref::AllocaOp>(op))
        changing = op->getResult(0);
      return changing && dependsOn(index, changing, loop);
    };
    return !holds(loop, visit);
  }

  bool usedOnlyBy(Value memory, function_ref<bool(Operation *)> isAllowed) {
    return llvm::all_of(memory.getUsers(), [&](Operation *user) {
      return !loop->isAncestor(user) || isAllowed(user);
    });
  }

  scf::ForOp loop;
  const Grid &grid;
};

class Grouping {
public:
  explicit Grouping(const Grid &grid) : grid(grid) {}

  void groupIn(Block &block) {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      SharedState own;
      own.add(op, grid);
      bool holdsBlocks = op->getNumRegions() > 0 && !isa<ir::ForallOp, ir::SerialOp>(op);
      bool touches = grid.touches(op) && !isa<ir::BindOp>(op);
      if (own.conflictsWith(shared) || op->hasTrait<OpTrait::IsTerminator>() ||
          (touches && holdsBlocks))
        close();

      if (touches && holdsBlocks) {
        groupUnder(op);
      } else if (touches) {
        open.ops.push_back(op);
        shared.add(op, grid);
      } else if (!open.ops.empty()) {
        op->moveBefore(open.ops.front());
      }
    }
  }

  std::vector<Sweep> sweeps;

private:
  void groupUnder(Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op); loop && Repetition(loop, grid).isPossible())
      return sweeps.push_back({{op}});
    for (Region &region : op->getRegions())
      for (Block &block : region)
        groupIn(block);
  }

  /// Leaves out the making of fields that outlast the sweep, and their first zeros, which cost
  /// nothing until a piece needs them.
  void close() {
    Sweep sweep;
    for (Operation *op : open.ops) {
      bool staysOut = false;
      if (isa<ir::DeclareOp>(op))
        staysOut = !llvm::all_of(op->getUsers(), [&](Operation *user) { return open.holds(user); });
      if (auto zero = dyn_cast<ir::ZeroOp>(op))
        staysOut = !sweep.holds(zero.getArray().getDefiningOp()) &&
                   llvm::none_of(zero.getArray().getUsers(),
                                 [&](Operation *user) { return sweep.holds(user); });
      if (!staysOut)
        sweep.ops.push_back(op);
      else if (!sweep.ops.empty())
        op->moveBefore(sweep.ops.front());
    }
    if (!sweep.ops.empty())
      sweeps.push_back(std::move(sweep));
    open = {};
    shared = {};
  }

  const Grid &grid;
  Sweep open;
  SharedState shared;
};

} // namespace

std::vector<Sweep> formSweeps(func::FuncOp function, const Grid &grid) {
  Grouping grouping(grid);
  grouping.groupIn(function.front());
  return grouping.sweeps;
}

} // namespace hpk::compiler::pieces
