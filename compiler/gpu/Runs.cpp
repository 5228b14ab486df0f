//   v[x] = 2 * u[x]     =>     load_run(u_run, &u[x0 + 4 * tx])
//                              for cell in 0..4: v_run[cell] = 2 * u_run[cell]
//                              store_run(&v[x0 + 4 * tx], v_run)
//
// Arrays are only aligned to their cells, and rows may have any length, so each row is tested.
#include "compiler/gpu/Runs.h"

#include "compiler/ir/Host.h"
#include "compiler/ir/Wave.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {
namespace {

constexpr int64_t runBytes = 16;
/// Beyond these, a thread has enough loads under way or enough to compute as it is.
constexpr int64_t maxCellBytes = 4, maxRows = 4, maxOps = 40;

/// The accesses to one row of an array.
using Row = SmallVector<Access>;

int64_t cellBytes(Access access) { return host::bytesOf(access.type().getCellType()); }
ValueRange indicesOf(Access access) { return access.op->getOperands().slice(1, access.rank()); }
bool loads(Access access) { return access.asRead() || access.asWrite().getAdds(); }
bool stores(Access access) { return access.asWrite(); }

/// Empty unless every access is at the point's own x, or is a read that does not depend on x.
SmallVector<Row> rowsOf(ir::ForallOp forall) {
  BlockArgument x = forall.getBody()->getArguments().back();
  auto isFixed = [&](Value index) {
    return index != x && (isa<BlockArgument>(index) || isDefinedOutside(index, forall));
  };
  SmallVector<Row> rows;
  std::vector<Access> accesses = Access::under(forall);
  for (Access access : accesses) {
    ValueRange indices = indicesOf(access);
    auto conflicts = [&](Access other) {
      return stores(other) && other.array() == access.array() &&
             !llvm::equal(indicesOf(other), indices);
    };
    if (access.op->getParentOp() != forall || llvm::any_of(accesses, conflicts))
      return {};
    if (access.asRead() && llvm::all_of(indices, isFixed))
      continue;
    if (!access.isInside() || indices.back() != x || !llvm::all_of(indices.drop_back(), isFixed) ||
        access.array().getDefiningOp<ir::TableOp>() ||
        (stores(access) && access.asWrite().getAtomic()))
      return {};
    Row *row = llvm::find_if(rows, [&](const Row &each) {
      return each[0].array() == access.array() && llvm::equal(indicesOf(each[0]), indices);
    });
    (row == rows.end() ? rows.emplace_back() : *row).push_back(access);
  }
  return rows;
}

/// Has the copy of `access` use a cell of `run`.
void redirect(Access access, Value run, Value cell) {
  Builder b(access.op);
  auto load = [&] { return b.convert(b.load(run, cell), access.type().getValueType()); };
  if (ir::WriteOp write = access.asWrite()) {
    Value value = write.getValue();
    if (write.getAdds())
      value = b.combine(ir::Combiner::Sum, load(), value);
    b.store(b.convert(value, access.type().getCellType()), run, cell);
  } else {
    access.asRead().replaceAllUsesWith(named(nameOf(access.asRead()), load()));
  }
  access.op->erase();
}

} // namespace

int64_t runLength(ir::ForallOp forall) {
  // The order of a reduction must not depend on where its arrays lie.
  int64_t ops = 0, widest = 1;
  forall.walk([&](Operation *op) { ops += isa<ir::AccumulateOp>(op) ? maxOps : 1; });
  SmallVector<Row> rows = rowsOf(forall);
  for (const Row &row : rows)
    widest = std::max(widest, cellBytes(row[0]));
  bool pays = ops <= maxOps && widest <= maxCellBytes && std::ssize(rows) <= maxRows &&
              llvm::any_of(rows, [](const Row &row) { return llvm::any_of(row, loads); });
  return pays ? runBytes / widest : 1;
}

void buildRuns(Builder &b, ir::ForallOp forall, const Plan &plan, ArrayRef<Value> origin,
               function_ref<void()> otherwise) {
  int64_t length = plan.perThread[0];
  size_t last = origin.size() - 1;
  IRMapping point;
  point.map(forall.getBody()->getArguments(), origin);
  Value isFast = b(forall.getEnds()[last]) >= b(origin[last]) + plan.tile(0);
  if (last > 0) {
    Value row = forall.getBody()->getArgument(last - 1);
    Index own = b(origin[last - 1]) + threadId(b, plan.workgroup, 1);
    point.map(row, named(nameOf(row), own));
    isFast = b.both(isFast, own < forall.getEnds()[last - 1]);
  }

  SmallVector<Row> rows = rowsOf(forall);
  SmallVector<Value> memories, starts;
  for (const Row &row : rows) {
    Access access = row[0];
    Builder host(b.getBlock()->getParentOp());
    for (Operation *op = b.getBlock()->getParentOp(); op; op = op->getParentOp())
      if (isa<host::KernelOp>(op))
        host.setInsertionPoint(op);
    auto type = MemRefType::get(ShapedType::kDynamic, access.type().getCellType());
    memories.push_back(
        named(nameOf(access.array()), ir::CellsOp::create(host, type, access.array())));
    Index start = b(0);
    for (unsigned axis = 0; axis < access.rank(); ++axis)
      start = start * access.extent(axis) + point.lookupOrDefault(access.index(axis));
    starts.push_back(start);
    isFast = b.both(isFast, wave::AlignedOp::create(b, memories.back(), start, length));
  }

  auto buildFast = [&] {
    Index first = b(named("first", threadId(b, plan.workgroup, 0) * length));
    SmallVector<Value> runs;
    for (auto [row, memory, start] : llvm::zip(rows, memories, starts)) {
      runs.push_back(
          allocateRegisters(b, nameOf(memory) + "_run", length, row[0].type().getCellType()));
      if (llvm::any_of(row, loads))
        wave::LoadRunOp::create(b, memory, b(start) + first, runs.back());
    }
    unrolled(b, "cell", length, [&](Index cell) {
      point.map(forall.getBody()->getArgument(last), Value(first + cell + origin[last]));
      for (Operation &op : *forall.getBody())
        b.clone(op, point);
      for (auto [row, run] : llvm::zip(rows, runs))
        for (Access access : row)
          redirect(Access(point.lookup(access.op)), run, cell);
    });
    for (auto [row, memory, start, run] : llvm::zip(rows, memories, starts, runs))
      if (llvm::any_of(row, stores))
        wave::StoreRunOp::create(b, memory, b(start) + first, run);
  };
  b.when(isFast, buildFast, otherwise);
}

} // namespace hpk::compiler
