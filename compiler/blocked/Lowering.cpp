#include "compiler/blocked/Lowering.h"

#include "compiler/ir/Rows.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace hpk::compiler {

constexpr int64_t cacheLineBytes = 64;

Lowering::Lowering(Builder &b, const Contraction &contraction, const Core &core)
    : b(b), contraction(contraction), core(core), type(contraction.sumType()) {
  int64_t bytes = host::bytesOf(type);
  lanes = core.vectorBits / 8 / bytes;
  line = cacheLineBytes / bytes;
  l1 = core.l1Bytes / bytes;
  l2 = core.l2Bytes / bytes;
}

Indices Lowering::moving(ArrayRef<unsigned> some) const {
  return Indices(llvm::make_filter_range(
      some, [&](unsigned index) { return contraction.knownExtent(index) != 1; }));
}

Index Lowering::resultCells() const {
  return count(contraction.batch) * count(contraction.rows) * count(contraction.columns);
}

Value Lowering::cellsOf(Value array) const {
  Type cell = cast<ir::ArrayType>(array.getType()).getCellType();
  return named(nameOf(array),
               ir::CellsOp::create(b, MemRefType::get(ShapedType::kDynamic, cell), array));
}

Index Lowering::cellOf(const Operand &operand, Point point) const {
  Index cell = b(0);
  for (unsigned axis = 0; axis < operand.access.rank(); ++axis)
    cell = cell * operand.access.extent(axis) + operand.subscript(b, axis, point);
  return cell;
}

void Lowering::prefetch(Value memory, Index start, int64_t cells, int rows, Value stride) const {
  int64_t step =
      cacheLineBytes / host::bytesOf(cast<MemRefType>(memory.getType()).getElementType());
  for (int row = 0; row < rows; ++row) {
    if (row > 0)
      start = start + stride;
    for (int64_t cell = 0; cell < cells; cell += step)
      memref::PrefetchOp::create(b, memory, Value(start + cell), /*isWrite=*/false,
                                 /*localityHint=*/2, /*isDataCache=*/true);
  }
}

host::KernelOp Lowering::launch(StringRef suffix, Index tiles,
                                function_ref<void(Index)> body) const {
  auto kernel = host::KernelOp::create(b, contraction.label(suffix), ValueRange{tiles, b(1), b(1)},
                                       ArrayRef<int64_t>{1, 1, 1});
  b.fill(kernel.getRegion(), 0,
         [&](ValueRange) { body(b(gpu::BlockIdOp::create(b, gpu::Dimension::x).getResult())); });
  return kernel;
}

void Lowering::inVectors(Range range, function_ref<void(Index)> body) const {
  scf::ForOp loop = b.loop("", range.begin, range.end, 1, body);
  loop->setAttr(lanesAttribute, b.getI64IntegerAttr(lanes));
  loop->setAttr(wholeVectorsAttribute, b.getUnitAttr());
}

void Lowering::inLanes(Range range, function_ref<void(Index)> body) const {
  b.loop("", range.begin, range.end, 1, body)->setAttr(lanesAttribute, b.getI64IntegerAttr(lanes));
}

void Lowering::forEachRun(ArrayRef<unsigned> some, Range range, Coordinates &point,
                          function_ref<void(Range, Index)> body) const {
  if (some.size() < 2)
    return body(range, b(0) - range.begin);
  Index length = extent(some.back()).max(1);
  b.loop("run", range.begin / length, range.end.ceilDiv(length), 1, [&](Index run) {
    contraction.unflatten(b, some.drop_back(), run, point);
    Index first = run * length;
    body({(range.begin - first).max(0), (range.end - first).min(length)}, first - range.begin);
  });
}

void Lowering::alongRun(ArrayRef<unsigned> some, Range run, Lanes how, Coordinates &point,
                        function_ref<void(Index)> body) {
  auto visit = [&](Index last) {
    if (!some.empty())
      point[some.back()] = last;
    body(last);
  };
  if (how == Lanes::None) {
    b.loop("", run.begin, run.end, 1, visit);
    return;
  }
  Index rest = run.end - run.size() % lanes;
  inVectors({run.begin, rest}, visit);
  if (how == Lanes::Padded)
    return inVectors({rest, run.begin + roundUp(run.size(), lanes)}, [&](Index last) {
      isLive = ir::InsideOp::create(b, last, run.end);
      visit(last);
      isLive = {};
    });
  // Only the widest vectors come with registers for masks.
  if (core.vectorBits >= 512)
    inLanes({rest, run.end}, visit);
  else
    b.loop("", rest, run.end, 1, visit);
}

void Lowering::forEach(ArrayRef<unsigned> some, Range range, Lanes how, Coordinates &point,
                       function_ref<void(Index)> body) {
  forEachRun(some, range, point, [&](Range run, Index shift) {
    alongRun(some, run, how, point, [&](Index last) { body(last + shift); });
  });
}

Value Lowering::read(const Operand &factor, Point point, ArrayRef<unsigned> overhanging) const {
  auto load = [&] { return b.convert(factor.read(b, point, overhanging), type); };
  return isLive ? b.choose(isLive, load, [&] { return b.zero(type); }) : load();
}

} // namespace hpk::compiler
