#include "compiler/cpu/RowLoops.h"

#include "compiler/cpu/RowGroup.h"

namespace hpk::compiler {

RowLoops::RowLoops(Builder &b, ir::ForallOp forall, int vectorBits)
    : b(b), forall(forall), interior(b, forall), slowAxis(slowAxisOf(forall)),
      rowAxis(forall.getBegins().size() - 1), indices(rowAxis + 1) {
  bool isWide = llvm::any_of(Access::under(forall), [](Access access) {
    return access.type().getElement().isF64() ||
           (access.asWrite() && access.type().getElement().isIndex());
  });
  lanes = vectorBits / (isWide ? 64 : 32);
  if (slowAxis < rowAxis)
    group = chooseRowGroup(forall, slowAxis);
}

/// The interior starts a whole number of vectors into the row, which keeps aligned rows aligned.
void RowLoops::build(ValueRange boxBegins, ValueRange boxEnds) {
  begins = boxBegins;
  ends = boxEnds;
  Index begin = b(begins.back()), end = begin.max(ends.back());
  Index skipped = interior.begins.back().max(begin).min(end) - begin;
  Index first = (begin + skipped.ceilDiv(lanes) * lanes).min(end);
  firstInner = first;
  endOfInner = first + (interior.ends.back().min(end).max(first) - first) / lanes * lanes;
  buildOuterAxis(0, b.boolean(true));
}

void RowLoops::buildOuterAxis(size_t axis, Value inInterior) {
  if (axis == rowAxis)
    return buildSlab(inInterior);
  if (axis < slowAxis)
    return loopOver(axis, [&] {
      buildOuterAxis(axis + 1, b.both(inInterior, isInterior(axis, b(indices[axis]))));
    });
  b.loop(nameOf(forall.getBody()->getArgument(axis)), begins[axis], ends[axis], group,
         [&](Index first) {
           indices[axis] = first;
           endOfGroup = (first + group).min(ends[axis]);
           Value isWhole = b.both(first >= interior.begins[axis],
                                  first + (group - 1) < interior.ends[axis].min(ends[axis]));
           buildSlab(b.both(inInterior, isWhole));
         });
}

/// One group of planes, or of rows if the forall has just two axes.
void RowLoops::buildSlab(Value inInterior) {
  if (size_t between = slowAxis + 1; between < rowAxis)
    loopOver(between,
             [&] { buildRows(b.both(inInterior, isInterior(between, b(indices[between])))); });
  else
    buildRows(inInterior);
  buildSides();
}

void RowLoops::buildRows(Value inInterior) {
  if (group == 1 && !interior.settlesOtherThan(rowAxis))
    return buildOtherRow();
  b.when(inInterior, [&] { buildMiddle(); }, [&] { loopOverGroup([&] { buildOtherRow(); }); });
}

void RowLoops::buildMiddle() {
  loopOverLanes(firstInner, endOfInner, /*isWhole=*/true, [&] {
    SmallVector<IRMapping> points(group);
    for (auto [member, point] : llvm::enumerate(points)) {
      point.map(forall.getBody()->getArguments(), indices);
      point.map(forall.getBody()->getArgument(slowAxis),
                Value(b(indices[slowAxis]) + int64_t(member)));
    }
    cloneRowGroup(b, forall, points);
    for (const IRMapping &point : points)
      interior.simplify(point);
    shareRowGroupReads(forall, points);
  });
}

void RowLoops::buildOtherRow() {
  loopOverLanes(firstInner, endOfInner, /*isWhole=*/true,
                [&] { interior.simplify(cloneBody(), rowAxis); });
}

/// One loop serves both sides, since each copy of the body takes time to compile.
void RowLoops::buildSides() {
  auto buildColumn = [&] {
    if (slowAxis + 1 < rowAxis)
      return loopOver(slowAxis + 1, [&] { cloneBody(); });
    cloneBody();
  };
  b.loop("side", 0, 2, 1, [&](Index side) {
    Value isLeft = side.equals(0);
    loopOverLanes(b.select(isLeft, begins.back(), endOfInner),
                  b.select(isLeft, firstInner, ends.back()), /*isWhole=*/false,
                  [&] { loopOverGroup(buildColumn); });
  });
}

void RowLoops::loopOver(size_t axis, Builder::Body body) {
  b.loop(nameOf(forall.getBody()->getArgument(axis)), begins[axis], ends[axis], 1,
         [&](Index index) {
           indices[axis] = index;
           body();
         });
}

void RowLoops::loopOverGroup(Builder::Body body) {
  if (group == 1)
    return body();
  Value first = indices[slowAxis];
  b.loop(nameOf(first), first, endOfGroup, 1, [&](Index index) {
    indices[slowAxis] = index;
    body();
  });
  indices[slowAxis] = first;
}

void RowLoops::loopOverLanes(Value begin, Value end, bool isWhole, Builder::Body body) {
  scf::ForOp row =
      b.loop(nameOf(forall.getBody()->getArguments().back()), begin, end, 1, [&](Index index) {
        indices.back() = index;
        body();
      });
  row->setAttr(lanesAttribute, b.getI64IntegerAttr(lanes));
  if (isWhole)
    row->setAttr(wholeVectorsAttribute, b.getUnitAttr());
}

Value RowLoops::isInterior(size_t axis, Index index) {
  return b.both(index >= interior.begins[axis], index < interior.ends[axis]);
}

IRMapping RowLoops::cloneBody() {
  IRMapping point;
  point.map(forall.getBody()->getArguments(), indices);
  cloneRowGroup(b, forall, point);
  return point;
}

} // namespace hpk::compiler
