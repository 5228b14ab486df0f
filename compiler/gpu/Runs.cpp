//   v[x] = 2 * u[x]     =>     u_run = load<4>(&u[x])
//                              for place in 0..4: v_new[place] = 2 * u_run[place]
//                              store(&v[x], v_new)
//
// Where the rows of an array are aligned, a run lies wholly inside it or wholly outside.
#include "compiler/gpu/Runs.h"

#include "compiler/dense/Products.h"
#include "compiler/gpu/Workgroup.h"
#include "compiler/ir/Host.h"
#include "compiler/ir/Wave.h"
#include "compiler/ir/WholeArrays.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

#include <numeric>

namespace hpk::compiler {
namespace {

constexpr int64_t runBytes = 16;
/// Beyond these, a thread has enough to compute as it is, and its code would only grow.
constexpr int64_t maxOpsPerAccess = 12, maxOps = 400;

ir::ArrayType typeOf(Value array) { return cast<ir::ArrayType>(array.getType()); }
ValueRange indicesOf(Access access) { return access.op->getOperands().slice(1, access.rank()); }

/// Whether `index` is the same for all points of a run, and at hand before the body runs.
bool isFixed(Value index, ir::ForallOp forall) {
  return isDefinedOutside(index, forall) ||
         llvm::is_contained(forall.getBody()->getArguments().drop_back(), index);
}

Value memoryOf(Builder &b, Value array) {
  Builder host(b.getBlock()->getParent()->getParentOfType<host::KernelOp>());
  return cellsOf(host, nameOf(array), array);
}

Value flatten(Builder &b, Value array, ValueRange indices) {
  Index cell = b(0);
  for (auto [index, extent] : llvm::zip(indices, ir::extentsOf(array)))
    cell = cell * extent + index;
  return cell;
}

/// Zeros, if the run is beyond an axis that does not fold.
Value loadRun(Builder &b, const Footprint &footprint, ArrayRef<Value> first, int64_t length) {
  SmallVector<Value> indices(first);
  Value isInside = b.boolean(true);
  for (auto [axis, index, extent] :
       llvm::zip(footprint.axes, indices, ir::extentsOf(footprint.array)))
    if (axis.rule >= ir::Rule::Clamp)
      index = ir::FoldOp::create(b, static_cast<ir::Folding>(axis.rule), index, extent);
    else
      isInside = b.both(isInside, b.createOrFold<ir::InsideOp>(index, extent));
  auto type = VectorType::get(length, typeOf(footprint.array).getCellType());
  Value memory = memoryOf(b, footprint.array);
  auto load = [&]() -> Value {
    return vector::LoadOp::create(b, type, memory, flatten(b, footprint.array, indices));
  };
  return named(footprint.name() + "_run", b.choose(isInside, load, [&] { return b.zero(type); }));
}

SmallVector<Value> shifted(Builder &b, ArrayRef<Value> indices, Index along) {
  SmallVector<Value> moved(indices);
  moved.back() = b(moved.back()) + along;
  return moved;
}

} // namespace

std::optional<SmallVector<Row>> writtenRows(ir::ForallOp forall) {
  SmallVector<Row> rows;
  for (Access access : Access::under(forall)) {
    if (access.asRead()) {
      if (!seesOldCell(access, forall))
        return std::nullopt;
      continue;
    }
    ValueRange indices = indicesOf(access);
    if (!access.isInside() || access.asWrite().getAtomic() ||
        indices.back() != forall.getBody()->getArguments().back() ||
        !llvm::all_of(indices.drop_back(), [&](Value index) { return isFixed(index, forall); }))
      return std::nullopt;
    Row *row = llvm::find_if(rows, [&](const Row &each) {
      return each[0].array() == access.array() &&
             llvm::equal(indicesOf(each[0]), indices, [](Value own, Value other) {
               return distanceBetween(own, other).value_or(0) == 0;
             });
    });
    bool isFirst = row == rows.end();
    if (isFirst ? access.op->getParentOp() != forall : !llvm::equal(indicesOf((*row)[0]), indices))
      return std::nullopt;
    (isFirst ? rows.emplace_back() : *row).push_back(access);
  }
  return rows;
}

void readOldCellsFirst(ir::ForallOp forall, ArrayRef<Row> rows) {
  for (const Row &row : rows) {
    ir::WriteOp write = row[0].asWrite();
    if (!write.getAdds())
      continue;
    Value old = Builder(&forall.getBody()->front()).read(write.getArray(), write.getIndices());
    Builder b(write);
    write.getValueMutable().assign(addToCell(b, old, write.getValue()));
    write.setAdds(false);
  }
}

int64_t longestRun(ir::ForallOp forall, ArrayRef<Footprint> footprints, ArrayRef<Row> rows) {
  DenseSet<Operation *> fetched;
  SmallVector<Value> arrays;
  for (const Footprint &footprint : footprints) {
    for (const Footprint::Use &use : footprint.uses)
      fetched.insert(use.read);
    if (!footprint.axisAlong(0))
      continue;
    if (footprint.axes.back().dimension != 0 || footprint.array.getDefiningOp<ir::TableOp>())
      return 1;
    arrays.push_back(footprint.array);
  }
  std::vector<Access> accesses = Access::under(forall);
  auto gathers = [&](Access access) {
    return access.asRead() && !fetched.contains(access.op) &&
           !llvm::all_of(indicesOf(access), [&](Value index) { return isFixed(index, forall); });
  };
  int64_t ops = 0, widest = 1;
  forall.walk([&](Operation *) { ++ops; });
  if (arrays.empty() || llvm::any_of(accesses, gathers) ||
      ops > std::min(maxOps, maxOpsPerAccess * std::ssize(accesses)))
    return 1;

  for (const Row &row : rows)
    arrays.push_back(row[0].array());
  for (Value array : arrays)
    widest = std::max<int64_t>(widest, host::bytesOf(typeOf(array).getCellType()));
  // Each cell of a stencil's run costs several registers, however narrow it is in memory.
  bool isStencil = llvm::any_of(footprints, [](auto &each) { return each.countCells() > 1; });
  int64_t length = runBytes / std::max<int64_t>(widest, isStencil ? 2 : 1);
  // Where most rows are known not to be aligned, single cells do better.
  for (Value array : arrays)
    if (ValueRange extents = ir::extentsOf(array); extents.size() > 1)
      length = std::gcd(length, getConstantIntValue(extents.back()).value_or(length));
  return length;
}

Value isAlignedForRuns(Builder &b, Value array, int64_t length, Index end) {
  ValueRange extents = ir::extentsOf(array);
  Value hasWholeRuns = (b(extents.back()) % length).equals(0);
  if (extents.size() == 1)
    hasWholeRuns = b.either(hasWholeRuns, b(extents[0]) >= end + length);
  return b.both(hasWholeRuns, wave::AlignedOp::create(b, memoryOf(b, array), b(0), length));
}

void fetchRun(Builder &b, const Footprint &footprint, ArrayRef<Value> first, int64_t length,
              Reach wanted, bool isAligned, function_ref<void(Index place, Value)> keep) {
  auto keepAll = [&](function_ref<Value(Index)> valueAt) {
    unrolled(b, "place", wanted.size(), [&](Index number) {
      Index place = number + wanted.low;
      keep(place, valueAt(place));
    });
  };
  auto fetchCells = [&] {
    keepAll([&](Index place) { return footprint.fetch(b, shifted(b, first, place)); });
  };
  if (!isAligned || wanted.size() == 1)
    return fetchCells();

  auto isInside = [&](size_t axis) {
    return b.createOrFold<ir::InsideOp>(first[axis], ir::extentsOf(footprint.array)[axis]);
  };
  bool needsFills = llvm::any_of(footprint.axes, [](const Footprint::Axis &axis) {
    return axis.fill && !matchPattern(axis.fill, m_PosZeroFloat()) &&
           !matchPattern(axis.fill, m_Zero());
  });
  auto fetchWhole = [&] {
    Value run = loadRun(b, footprint, first, length);
    keepAll([&](Index place) {
      Value value = b.convert(vector::ExtractOp::create(b, run, OpFoldResult(Value(place))),
                              footprint.valueType());
      for (size_t axis = first.size(); needsFills && axis-- > 0;)
        if (Value fill = footprint.axes[axis].fill)
          value = b.select(isInside(axis), value, fill);
      return value;
    });
  };
  // Beyond the end of a row, these two rules do not map a run to a run.
  ir::Rule rule = footprint.axes.back().rule;
  bool scatters = rule == ir::Rule::Clamp || rule == ir::Rule::Mirror;
  b.when(scatters ? isInside(first.size() - 1) : b.boolean(true), fetchWhole, fetchCells);
}

RunWriter::RunWriter(Builder &b, const Row &row, int64_t length)
    : b(b), row(row), length(length), run(allocateRegisters(b, nameOf(row[0].array()) + "_new",
                                                            length, row[0].type().getCellType())) {}

void RunWriter::redirect(const IRMapping &copies, Index cell) const {
  for (Access original : row) {
    auto write = cast<ir::WriteOp>(copies.lookup(original.op));
    Builder there(write);
    Value value = write.getValue();
    if (write.getAdds())
      value = addToCell(there, there.convert(there.load(run, Value(cell)), value.getType()), value);
    there.store(there.convert(value, original.type().getCellType()), run, Value(cell));
    write.erase();
  }
}

void RunWriter::store(ValueRange point, bool isAligned,
                      function_ref<Value(Index cell)> exists) const {
  Access write = row[0];
  IRMapping mapping;
  mapping.map(write.op->getBlock()->getArguments(), point);
  auto first = llvm::map_to_vector(indicesOf(write),
                                   [&](Value index) { return mapping.lookupOrDefault(index); });
  Value memory = memoryOf(b, write.array()), start = flatten(b, write.array(), first);
  auto storeCells = [&] {
    unrolled(b, "place", length, [&](Index cell) {
      b.when(exists(cell),
             [&] { b.store(b.load(run, Value(cell)), memory, Value(b(start) + cell)); });
    });
  };
  if (!isAligned)
    return storeCells();
  auto storeRun = [&] {
    auto cells = llvm::map_to_vector(llvm::seq(length),
                                     [&](int64_t cell) { return b.load(run, Value(b(cell))); });
    auto type = VectorType::get(length, write.type().getCellType());
    vector::StoreOp::create(b, vector::FromElementsOp::create(b, type, cells), memory, start);
  };
  b.when(b.both(exists(b(0)), exists(b(length - 1))), storeRun, storeCells);
}

} // namespace hpk::compiler
