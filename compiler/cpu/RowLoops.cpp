#include "compiler/cpu/RowLoops.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {

RowLoops::RowLoops(Builder &b, ir::ForallOp forall, int vectorBits)
    : b(b), forall(forall), interior(b, forall), indices(forall.getBegins().size()) {
  bool isWide = llvm::any_of(Access::under(forall), [](Access access) {
    return access.type().getElement().isF64() ||
           (access.asWrite() && access.type().getElement().isIndex());
  });
  lanes = vectorBits / (isWide ? 64 : 32);
}

void RowLoops::build(ValueRange boxBegins, ValueRange boxEnds) {
  begins = boxBegins;
  ends = boxEnds;
  buildAxis(0, b.boolean(true));
}

void RowLoops::buildAxis(size_t axis, Value inInterior) {
  if (axis + 1 == indices.size())
    return buildRow(inInterior);
  b.loop(nameOf(forall.getBody()->getArgument(axis)), begins[axis], ends[axis], 1,
         [&](Index index) {
           indices[axis] = index;
           Value within = b.both(index >= interior.begins[axis], index < interior.ends[axis]);
           buildAxis(axis + 1, b.both(inInterior, within));
         });
}

/// The interior starts a whole number of vectors into the row, which keeps aligned rows aligned.
void RowLoops::buildRow(Value inInterior) {
  Index begin = b(begins.back()), end = begin.max(ends.back());
  Index skipped = interior.begins.back().max(begin).min(end) - begin;
  Index first = (begin + skipped.ceilDiv(lanes) * lanes).min(end);
  Index last = first + (interior.ends.back().min(end).max(first) - first) / lanes * lanes;
  first = b(b.select(inInterior, first, end));
  last = b(b.select(inInterior, last, end));

  // One loop serves both sides, since each copy of the body takes time to compile.
  b.loop("side", 0, 2, 1, [&](Index side) {
    Value isLeft = side.equals(0);
    buildPoints(b.select(isLeft, begin, last), b.select(isLeft, first, end), /*inside=*/false);
    b.when(isLeft, [&] { buildPoints(first, last, /*inside=*/true); });
  });
}

void RowLoops::buildPoints(Value begin, Value end, bool inside) {
  Block &body = *forall.getBody();
  scf::ForOp row = b.loop(nameOf(body.getArguments().back()), begin, end, 1, [&](Index index) {
    indices.back() = index;
    IRMapping copies;
    copies.map(body.getArguments(), indices);
    for (Operation &op : body)
      b.clone(op, copies);
    if (inside)
      interior.simplify(copies);
  });
  row->setAttr(lanesAttribute, b.getI64IntegerAttr(lanes));
  if (inside)
    row->setAttr(wholeVectorsAttribute, b.getUnitAttr());
}

} // namespace hpk::compiler
