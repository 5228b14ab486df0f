// A stencil on one cell of a time tile: it reads registers and LDS, and writes registers.
#include "compiler/dense/Products.h"
#include "compiler/gpu/HeldStatements.h"

namespace hpk::compiler {
namespace {

/// Whether the stencil may as well run at cells outside the arrays, and runs at all inside them.
bool runsEverywhere(const Statement &stencil) {
  auto isHarmless = [](const Touch &touch) {
    return touch.access.asRead() || setsWholeArray(touch.access);
  };
  return Access::under(stencil.op).size() == stencil.touches.size() &&
         llvm::all_of(stencil.touches, isHarmless);
}

Value readNeighbour(HeldTile &tile, const Touch &read, const Cell &cell, bool appliesRules) {
  Builder &b = tile.b;
  SmallVector<Value> position;
  for (auto [axis, offset] : llvm::enumerate(read.offsets)) {
    Index distance = offset.size() > 1 ? b(read.index(axis)) - cell.index[axis] : b(offset.low);
    if (appliesRules && read.folds(axis) && read.rule(axis) != ir::Rule::Periodic) {
      Value folded = ir::FoldOp::create(b, static_cast<ir::Folding>(read.rule(axis)),
                                        read.index(axis), read.extent(axis));
      // Only a cell outside the arrays could find it further off.
      distance =
          (b(folded) - cell.index[axis]).max(read.reach[axis].low).min(read.reach[axis].high);
    }
    position.push_back(b(cell.position[axis]) + distance);
  }
  Value value = tile.loadLds(*read.field, position);
  for (unsigned axis = tile.rank; appliesRules && axis-- > 0;)
    if (Value fill = read.fill(axis))
      value = b.select(tile.isInside(read.index(axis), read.extent(axis)), value, fill);
  return value;
}

void writeOwn(HeldTile &tile, const Touch &write, const Cell &cell) {
  Builder &b = tile.b;
  Value value = write.access.asWrite().getValue();
  if (write.access.asWrite().getAdds())
    value = addToCell(b, tile.own(*write.field, cell), value);
  value = b.roundTo(value, write.field->type().getElement());
  tile.setOwn(*write.field, cell, value);
}

/// Several tiles compute a cell, but only one may write it to a record.
void guardRecords(HeldTile &tile, const Statement &stencil, const Cell &cell,
                  const IRMapping &copies) {
  OpBuilder::InsertionGuard guard(tile.b);
  for (Access access : Access::under(stencil.op)) {
    if (!access.asWrite() || tile.step.evolves(access.array()))
      continue;
    Operation *write = copies.lookup(access.op);
    tile.b.setInsertionPoint(write);
    tile.b.when(tile.owns(cell, tile.extents), [&] { tile.b.clone(*write); });
    write->erase();
  }
}

} // namespace

void buildStencil(HeldTile &tile, const Statement &stencil, const Cell &cell) {
  Builder &b = tile.b;
  auto forall = cast<ir::ForallOp>(stencil.op);
  IRMapping copies = tile.scalars;
  auto mapped = [&](Value value) { return b(copies.lookupOrDefault(value)); };
  Value runs = b.boolean(true);
  for (auto [axis, anchor] : llvm::enumerate(stencil.anchors)) {
    Index index = b(cell.index[axis]) - anchor.offset.low;
    for (auto [term, factor] : anchor.base.terms)
      index = index - mapped(term) * factor;
    if (std::optional<unsigned> own = anchor.pointAxis) {
      copies.map(forall.getBody()->getArgument(*own), Value(index));
      runs = b.both(runs, b.both(index >= mapped(forall.getBegins()[*own]),
                                 index < mapped(forall.getEnds()[*own])));
    } else {
      runs = b.both(runs, index.equals(0));
    }
  }
  b.when(runsEverywhere(stencil) ? b.boolean(true) : runs, [&] {
    tile.cloneWithTouches(stencil, stencil.body(), copies, [&](const Touch &touch) -> Value {
      if (touch.isShared)
        return readNeighbour(tile, touch, cell, stencil.shared.lookup(touch.field).empty());
      if (touch.access.asRead())
        return tile.own(*touch.field, cell);
      writeOwn(tile, touch, cell);
      return {};
    });
    guardRecords(tile, stencil, cell, copies);
  });
}

} // namespace hpk::compiler
