#include "compiler/gpu/HeldTile.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/TypeUtilities.h"

namespace hpk::compiler {

StringRef gridAxisName(unsigned axis, unsigned rank) {
  return StringRef("zyx").substr(3 - rank + axis, 1);
}

HeldTile::HeldTile(Builder &b, const Step &step, const TimeTile &shape, ArrayRef<Value> extents)
    : b(b), step(step), shape(shape), rank(step.rank), extents(extents) {
  for (unsigned axis = 0; axis < rank; ++axis)
    threadIds.push_back(
        named("t" + gridAxisName(axis, rank), threadId(b, shape.workgroup, int(rank - 1 - axis))));
  for (const Field &field : step.fields) {
    Type type = field.type().getValueType();
    // There are no atomics on `index`.
    if (field.isShared)
      lds[&field] = allocateLds(b, field.name() + "_tile", shape.ldsShape(step, field),
                                type.isIndex() ? b.getI64Type() : type);
    registers[&field] = allocateRegisters(b, field.name() + "_own", shape.cellsPerThread, type);
  }
}

// Cells

Cell HeldTile::cellAt(Index number) {
  Cell cell{number, threadIds, {}};
  // A thread's cells are neighbours, which share loads, unless that would part a wave's.
  cell.position[0] = rank == 1 ? number * shape.workgroup[0] + threadIds[0]
                               : b(threadIds[0]) * shape.cellsPerThread + number;
  named(rank == 1 ? "place" : "row", cell.position[0]);
  for (unsigned axis = 0; axis < rank; ++axis) {
    Value index = start(axis) + cell.position[axis];
    if (step.periods[axis])
      index = ir::FoldOp::create(b, ir::Folding::Periodic, index, extents[axis]);
    cell.index.push_back(named(gridAxisName(axis, rank), index));
  }
  return cell;
}

void HeldTile::forEachCell(function_ref<void(const Cell &)> body) {
  unrolled(b, "cell", shape.cellsPerThread, [&](Index number) { body(cellAt(number)); });
}

Value HeldTile::isInside(ValueRange indices, ValueRange sizes) {
  Value all = b.boolean(true);
  for (auto [index, extent] : llvm::zip(indices, sizes))
    all = b.both(all, isInside(index, extent));
  return all;
}

Value HeldTile::owns(const Cell &cell, ValueRange sizes) {
  Value isInCore = b.boolean(true);
  SmallVector<Value> unwrapped;
  for (unsigned axis = 0; axis < rank; ++axis) {
    Index offset = b(cell.position[axis]) - shape.halos[axis].below;
    isInCore = b.both(isInCore, isInside(offset, b(shape.core(axis))));
    unwrapped.push_back(step.periods[axis] ? offset + origin[axis] : b(cell.index[axis]));
  }
  return b.both(isInCore, isInside(unwrapped, sizes));
}

// Global memory

SmallVector<Value> HeldTile::inArray(const Field &field, const Cell &cell) {
  auto indices = llvm::map_to_vector(field.component, [&](int64_t at) { return Value(b(at)); });
  llvm::append_range(indices, cell.index);
  return indices;
}

void HeldTile::load(ArrayRef<Value> corner) {
  origin.assign(corner);
  forEachCell([&](const Cell &cell) {
    for (const Field &field : step.fields) {
      auto read = [&] { return b.read(field.array, inArray(field, cell)); };
      auto blank = [&] { return zero(field); };
      setOwn(field, cell,
             field.lasts ? b.choose(isInside(cell.index, field.extents()), read, blank) : blank());
    }
  });
}

void HeldTile::store(const DenseMap<Value, Value> &next) {
  forEachCell([&](const Cell &cell) {
    for (Value array : step.results())
      b.when(owns(cell, ir::extentsOf(array).take_back(rank)), [&] {
        for (const Field *field : step.fieldsOf(array))
          b.write(next.at(array), inArray(*field, cell), own(*field, cell));
      });
  });
}

// LDS

SmallVector<Value> HeldTile::inLds(const Field &field, ArrayRef<Value> position) {
  SmallVector<Value> indices;
  for (auto [index, padding] : llvm::zip(position, step.padding(field)))
    indices.push_back(b(index) + padding.below);
  return indices;
}

Value HeldTile::forLds(const Field &field, Value value) {
  return b.convert(value, getElementTypeOrSelf(lds[&field]));
}

Value HeldTile::loadLds(const Field &field, ArrayRef<Value> position) {
  return b.convert(b.load(lds[&field], inLds(field, position)), field.type().getValueType());
}

void HeldTile::storeLds(const Field &field, ArrayRef<Value> position, Value value) {
  b.store(forLds(field, value), lds[&field], inLds(field, position));
}

void HeldTile::addToLds(const Field &field, ArrayRef<Value> position, Value value) {
  auto kind =
      isa<FloatType>(value.getType()) ? arith::AtomicRMWKind::addf : arith::AtomicRMWKind::addi;
  memref::AtomicRMWOp::create(b, kind, forLds(field, value), lds[&field], inLds(field, position));
}

/// Cells beyond the arrays get the values that the edges give them, so that reads test none.
void HeldTile::publish(const Statement &statement) {
  if (statement.shared.empty())
    return;
  gpu::BarrierOp::create(b);
  forEachCell([&](const Cell &cell) {
    for (const auto &[field, edges] : statement.shared) {
      Value value = own(*field, cell);
      for (size_t axis = edges.size(); axis-- > 0;)
        if (Value fill = edges[axis].fill)
          value = b.select(isInside(cell.index[axis], field->extents()[axis]), value,
                           scalars.lookupOrDefault(fill));
      storeLds(*field, cell.position, value);
    }
  });
  gpu::BarrierOp::create(b);
  for (const auto &[field, edges] : statement.shared)
    foldEdges(*field, edges);
}

/// For `clamp` and `mirror`, which only the tiles at the edge of the grid meet.
void HeldTile::foldEdges(const Field &field, ArrayRef<Statement::Edge> edges) {
  auto axes = llvm::filter_to_vector(llvm::seq<unsigned>(edges.size()), [&](unsigned axis) {
    return edges[axis].rule == ir::Rule::Clamp || edges[axis].rule == ir::Rule::Mirror;
  });
  if (axes.empty())
    return;
  ValueRange sizes = field.extents();
  Value isAtEdge = b.boolean(false);
  for (unsigned axis : axes)
    isAtEdge = b.either(isAtEdge,
                        b.either(start(axis) < 0, b(sizes[axis]) < start(axis) + shape.size(axis)));
  auto foldCell = [&](Index number) {
    Cell cell = cellAt(number);
    SmallVector<Value> from = cell.position;
    Value isOutside = b.boolean(false), isAtHand = b.boolean(true);
    for (unsigned axis : axes) {
      Value folded = ir::FoldOp::create(b, static_cast<ir::Folding>(edges[axis].rule),
                                        cell.index[axis], sizes[axis]);
      from[axis] = named("from_" + gridAxisName(axis, rank), b(folded) - start(axis));
      isOutside = b.either(isOutside, b.negate(isInside(cell.index[axis], sizes[axis])));
      isAtHand =
          b.both(isAtHand, b.both(b(0) < sizes[axis], isInside(from[axis], b(shape.size(axis)))));
    }
    b.when(b.both(isOutside, isAtHand),
           [&] { storeLds(field, cell.position, loadLds(field, from)); });
  };
  b.when(isAtEdge, [&] {
    rolled(b, "cell", shape.cellsPerThread, foldCell);
    gpu::BarrierOp::create(b);
  });
}

// Statements

void HeldTile::cloneWithTouches(const Statement &statement,
                                llvm::iterator_range<Block::iterator> ops, IRMapping &copies,
                                function_ref<Value(const Touch &)> replace) {
  for (Operation &op : ops)
    b.clone(op, copies);
  OpBuilder::InsertionGuard guard(b);
  for (Touch touch : statement.touches) {
    Access copy(copies.lookup(touch.access.op));
    touch.access = copy;
    b.setInsertionPoint(copy.op);
    if (Value value = replace(touch))
      copy.asRead().replaceAllUsesWith(named(nameOf(copy.asRead()), value));
    copy.op->erase();
  }
}

} // namespace hpk::compiler
