#include "compiler/gpu/TimeTileCost.h"

namespace hpk::compiler {
namespace {

/// With 16, NVIDIA's assembler spills to keep two workgroups on a unit.
constexpr int64_t maxCellsPerThread = 12;
/// A cell keeps an offset and tests of its bounds for each further shape among the arrays.
constexpr int64_t registersPerShape = 4;
/// 64 lanes at 1.5 GHz, with a fused multiply-add as two. LDS serves a quarter of that.
constexpr double gigaOpsPerUnit = 192, opsPerLdsAccess = 4;

/// By rank. LDS lets few workgroups share a unit, so large ones come first.
const std::vector<Shape> workgroups[] = {
    {{256, 1, 1}}, {{64, 8, 1}, {128, 4, 1}, {64, 4, 1}}, {{32, 16, 1}}};

double cellBytesOf(Value array) {
  return double(host::bytesOf(cast<ir::ArrayType>(array.getType()).getCellType()));
}

double wordsOf(const Field &field) { return double(registersOf(field.type().getValueType())); }

} // namespace

TimeTileCost::TimeTileCost(const Step &step, const GpuLimits &limits, double gigabytesPerSecond)
    : step(step), limits(limits) {
  for (const auto &[op, statement] : step.statements) {
    for (const Field *field : llvm::make_first_range(statement.shared))
      ldsAccesses += repeatsOf(op) * wordsOf(*field);
    if (statement.kind == Statement::Kind::Stencil &&
        llvm::all_of(statement.anchors, [](auto &anchor) { return anchor.pointAxis; }))
      addStencil(statement);
  }
  step.loop->walk([&](Operation *op) {
    if (isa<ir::CopyOp, ir::ZeroOp>(op))
      for (Value array : op->getOperands())
        plainBytes += repeatsOf(op) * cellBytesOf(array) * double(step.fieldsOf(array).size());
  });
  double opsPerByte = gigaOpsPerUnit * double(limits.computeUnits) / gigabytesPerSecond;
  arithmetic /= opsPerByte;
  ldsAccesses *= opsPerLdsAccess / opsPerByte;
}

void TimeTileCost::addStencil(const Statement &stencil) {
  stencil.op->walk([&](Operation *op) {
    if (op->getNumResults() == 1 && !op->getResultTypes()[0].isIndex() && isPure(op) &&
        !isInvariant(op->getResult(0), stencil.op))
      arithmetic += repeatsOf(op) * double(registersOf(op->getResultTypes()[0]));
  });

  llvm::SmallDenseSet<std::tuple<Value, const Field *, int>> moved;
  for (Access access : Access::under(stencil.op)) {
    auto touch =
        llvm::find_if(stencil.touches, [&](auto &each) { return each.access.op == access.op; });
    const Field *field = touch == stencil.touches.end() ? nullptr : touch->field;
    // The cache serves the neighbours of an array whose own cells the threads hold.
    if (!field && !step.fieldsOf(access.array()).empty()) {
      ldsAccesses += repeatsOf(access.op);
      continue;
    }
    if (field && touch->isShared)
      ldsAccesses += repeatsOf(access.op) * wordsOf(*field);
    if (access.asWrite())
      moved.insert({access.array(), field, 1});
    if (access.rank() >= step.rank && (access.asRead() || access.asWrite().getAdds()))
      moved.insert({access.array(), field, 0});
  }
  for (auto [array, field, direction] : moved) {
    double bytes = repeatsOf(stencil.op) * cellBytesOf(array);
    plainBytes += bytes;
    bytesInEachStep += field ? 0 : bytes;
  }
}

/// In one step. A branch is taken every other time.
double TimeTileCost::repeatsOf(Operation *op) const {
  Operation *parent = op->getParentOp();
  if (parent == step.loop)
    return 1;
  if (auto inner = dyn_cast<scf::ForOp>(parent))
    return repeatsOf(parent) *
           double(tripsOf(inner.getLowerBound(), inner.getUpperBound()).value_or(100));
  return repeatsOf(parent) * (isa<scf::IfOp>(parent) && !ir::launchAround(parent) ? 0.5 : 1);
}

double TimeTileCost::timeOf(const TimeTile &tile) const {
  double redundancy = 1, bytes = 0;
  for (unsigned axis = 0; axis < step.rank; ++axis)
    redundancy *= double(tile.size(axis)) / double(tile.core(axis));
  for (const Field &field : step.fields)
    bytes += field.lasts ? cellBytesOf(field.array) * (redundancy + field.evolves) : 0;
  return bytes / double(tile.depth) + redundancy * (arithmetic + ldsAccesses + bytesInEachStep);
}

bool TimeTileCost::fits(const TimeTile &tile, int64_t ldsBytes) const {
  int64_t registers = 0;
  SmallVector<ValueRange> shapes;
  for (const Field &field : step.fields) {
    auto isSame = [&](ValueRange shape) {
      return llvm::equal(shape, field.extents(), isSameIndex);
    };
    if (llvm::none_of(shapes, isSame))
      shapes.push_back(field.extents());
    Type type = field.type().getValueType();
    registers += tile.cellsPerThread * registersOf(type);
    ldsBytes -= field.isShared ? ldsBytesOf(tile.ldsShape(step, field), type) : 0;
  }
  registers += tile.cellsPerThread * registersPerShape * (std::ssize(shapes) - 1);
  return registers <= registersForCells && ldsBytes >= 0 &&
         llvm::product_of(tile.workgroup) <= limits.maxThreads &&
         llvm::all_of(llvm::seq(step.rank), [&](unsigned axis) { return tile.core(axis) > 0; });
}

std::optional<TimeTile> TimeTileCost::cheapest(int64_t fewest, int64_t most,
                                               int64_t ldsBytes) const {
  std::optional<TimeTile> best;
  for (int64_t depth = fewest; depth <= most; ++depth) {
    SmallVector<Step::Halo> halos = step.haloAfter(depth);
    for (const Shape &workgroup : workgroups[step.rank - 1]) {
      TimeTile tile{workgroup, maxCellsPerThread, depth, halos};
      while (tile.cellsPerThread > 0 && !fits(tile, ldsBytes))
        --tile.cellsPerThread;
      // Of two that cost much the same, the shallower and smaller spreads better over a small grid.
      if (tile.cellsPerThread > 0 && (!best || timeOf(tile) < 0.95 * timeOf(*best)))
        best = tile;
    }
  }
  return best;
}

} // namespace hpk::compiler
