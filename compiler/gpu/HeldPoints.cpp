// Sources and receivers on a time tile: the threads share out the points, and find cells in LDS.
#include "compiler/gpu/Classify.h"
#include "compiler/gpu/HeldStatements.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace hpk::compiler {
namespace {

void forEachPoint(HeldTile &tile, const Statement &statement,
                  function_ref<void(IRMapping &)> body) {
  Builder &b = tile.b;
  IRMapping copies = tile.scalars;
  Index thread = threadNumber(b, tile.shape.workgroup);
  auto forall = dyn_cast<ir::ForallOp>(statement.op);
  if (!forall)
    return b.when(thread.equals(0), [&] { body(copies); });
  SmallVector<Index> counts;
  Index all = b(1);
  for (auto [begin, end] : llvm::zip(forall.getBegins(), forall.getEnds())) {
    counts.push_back((b(copies.lookupOrDefault(end)) - copies.lookupOrDefault(begin)).max(0));
    all = all * counts.back();
  }
  b.loop("point", thread, all, llvm::product_of(tile.shape.workgroup), [&](Index point) {
    for (size_t axis = counts.size(); axis-- > 0;) {
      Value index = forall.getBody()->getArgument(axis);
      Index offset = axis ? point % counts[axis] : point;
      copies.map(index,
                 named(nameOf(index), offset + copies.lookupOrDefault(forall.getBegins()[axis])));
      point = axis ? point / counts[axis] : point;
    }
    body(copies);
  });
}

/// Runs `body` if every axis of `touch` that might lack its cell has it, and otherwise fails.
Value checked(HeldTile &tile, const Touch &touch, function_ref<Value()> body, unsigned axis = 0) {
  if (axis == tile.rank)
    return body();
  Builder &b = tile.b;
  auto rest = [&] { return checked(tile, touch, body, axis + 1); };
  bool mayBeEmpty = touch.folds(axis) && !touch.access.asRead().getNonEmpty();
  if (touch.rule(axis) != ir::Rule::Checked && !mayBeEmpty)
    return rest();
  auto fail = [&] {
    Builder there(touch.access.op);
    there.restoreInsertionPoint(b.saveInsertionPoint());
    failOutside(there, touch.access, touch.arrayAxis(axis), touch.index(axis));
    return tile.zero(*touch.field);
  };
  Value exists = tile.isInside(mayBeEmpty ? b(0) : touch.index(axis), touch.extent(axis));
  if (touch.access.asRead())
    return b.choose(exists, rest, fail);
  b.when(exists, rest, fail);
  return {};
}

/// The fill of the first axis of `read` that is outside, or else `cell`.
Value filled(HeldTile &tile, const Touch &read, function_ref<Value()> cell, unsigned axis = 0) {
  if (axis == tile.rank)
    return cell();
  auto rest = [&] { return filled(tile, read, cell, axis + 1); };
  if (!read.fill(axis))
    return rest();
  return tile.b.choose(tile.isInside(read.index(axis), read.extent(axis)), rest,
                       [&] { return read.fill(axis); });
}

/// A tile that wraps round a small grid has a cell several times.
void forEachImage(HeldTile &tile, const Touch &write, SmallVector<Value> position,
                  function_ref<void(ArrayRef<Value>)> body) {
  Builder &b = tile.b;
  unsigned axis = position.size();
  if (axis == tile.rank)
    return body(position);
  auto rest = [&](Index place) {
    position.push_back(place);
    forEachImage(tile, write, position, body);
  };
  Index place = b(write.index(axis)) - tile.start(axis), period = b(tile.extents[axis]);
  if (tile.step.periods[axis])
    b.loop("image", ir::FoldOp::create(b, ir::Folding::Periodic, place, period).getResult(),
           tile.shape.size(axis), period, rest);
  else
    b.when(tile.isInside(place, b(tile.shape.size(axis))), [&] { rest(place); });
}

/// Where `index` lands under the rule of `read`. An empty axis counts as one cell.
Value foldLike(Builder &b, const Touch &read, unsigned axis, Value index) {
  return ir::FoldOp::create(b, static_cast<ir::Folding>(read.rule(axis)), index,
                            b(read.extent(axis)).max(1));
}

} // namespace

void buildSource(HeldTile &tile, const Statement &source) {
  forEachPoint(tile, source, [&](IRMapping &copies) {
    tile.cloneWithTouches(source, source.body(), copies, [&](const Touch &touch) {
      ir::WriteOp write = touch.access.asWrite();
      return checked(tile, touch, [&] {
        forEachImage(tile, touch, {}, [&](ArrayRef<Value> position) {
          if (write.getAdds())
            tile.addToLds(*touch.field, position, write.getValue());
          else
            tile.storeLds(*touch.field, position, write.getValue());
        });
        return Value();
      });
    });
  });
  gpu::BarrierOp::create(tile.b);
  tile.forEachCell([&](const Cell &cell) {
    for (const Field *field : llvm::make_first_range(source.shared))
      tile.setOwn(*field, cell, tile.loadLds(*field, cell.position));
  });
}

/// A point belongs to the tile whose core has its home: the cell that the rule makes of its anchor,
/// or else the nearest.
void buildReceiver(HeldTile &tile, const Statement &receiver) {
  Builder &b = tile.b;
  const Touch &anchor = receiver.touches[0];
  auto split = receiver.body().findAncestorOpInBlock(*anchor.access.op)->getIterator();
  SmallVector<Value> home;
  auto load = [&](const Touch &read) {
    SmallVector<Value> position;
    for (unsigned axis = 0; axis < tile.rank; ++axis) {
      const Touch *folding = foldingTouch(receiver, axis);
      Index index = b(read.index(axis));
      if (folding && folding->rule(axis) == ir::Rule::Periodic)
        index = b(home[axis]) + read.offsets[axis].low;
      else if (read.folds(axis))
        // The bounds hold anyway, unless the index has overflowed.
        index = b(foldLike(b, read, axis, index))
                    .max(b(home[axis]) + read.reach[axis].low)
                    .min(b(home[axis]) + read.reach[axis].high);
      position.push_back(index - tile.start(axis));
    }
    return tile.loadLds(*read.field, position);
  };

  forEachPoint(tile, receiver, [&](IRMapping &copies) {
    for (Operation &op : llvm::make_range(receiver.body().begin(), split))
      b.clone(op, copies);
    Value isOurs = b.boolean(true);
    for (unsigned axis = 0; axis < tile.rank; ++axis) {
      Value index = copies.lookupOrDefault(anchor.index(axis));
      const Touch *folding = foldingTouch(receiver, axis);
      home.push_back(
          named("home_" + gridAxisName(axis, tile.rank),
                folding ? foldLike(b, *folding, axis, index)
                        : ir::FoldOp::create(b, ir::Folding::Clamp, index, tile.extents[axis])));
      isOurs = b.both(isOurs,
                      tile.isInside(b(home[axis]) - tile.origin[axis], b(tile.shape.core(axis))));
    }
    b.when(isOurs, [&] {
      tile.cloneWithTouches(receiver, {split, receiver.body().end()}, copies, [&](auto &read) {
        return checked(tile, read, [&] { return filled(tile, read, [&] { return load(read); }); });
      });
    });
  });
}

} // namespace hpk::compiler
