#include "compiler/matrix/WinogradFilter.h"

#include "compiler/conv/PreparedFilter.h"
#include "compiler/ir/Annotations.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hpk::compiler {

double leadOf(const Transform &input, int row) {
  int column = 0;
  while (input.at(row, column) == 0)
    ++column;
  return input.at(row, column);
}

WinogradFilter::WinogradFilter(Builder &b, const WinogradPlan &plan, const Odometer &batch,
                               const Odometer &columns, const Factor &image)
    : columnTiles(b(named("column_tiles", columns.count.ceilDiv(plan.columns())))), plan(plan),
      runs(b(named("runs", plan.steps(image.terms.count) * plan.runs))) {
  const Contraction &c = plan.problem->contraction;
  const MatrixUnit &unit = plan.unit;
  const Odometer &terms = image.terms;
  Index panels = batch.count * columnTiles, divisor = columnTiles.max(1);
  Index size = b(named("filter_size", panels * runs * (points() * valuesPerPoint())));
  auto fill = [&](Value array) {
    SmallVector<Value> ends{panels, runs, b(valuesPerPoint())};
    auto body = [&](ValueRange at) {
      Index panel = b(named("panel", at[0])), run = b(named("run", at[1])),
            item = b(named("item", at[2]));
      Index row = b(named("row", item / unit.cellLength % plan.columns()));
      Index cell = run * unit.cellsPerRun() + item / (unit.cellLength * plan.columns());
      Index own = b(named("own", cell * unit.cellLength));
      Index lastCell = (b(terms.count) - unit.cellLength).max(0);
      Index term = b(
          named("term", (image.shiftsCells() ? own.min(lastCell) : own) + item % unit.cellLength));
      Index column = b(named("column", panel % divisor * plan.columns() +
                                           unit.columnAt(row, plan.columnBlocks)));
      SmallVector<Value> point = originOf(b, c);
      batch.place(batch.digitsOf(b, panel / divisor), point);
      columns.place(columns.digitsOf(b, column), point);
      terms.place(terms.digitsOf(b, term), point);
      Value exists =
          named("exists", b.both(b.both(term >= own, term < terms.count), column < columns.count));
      Index first = b(named("first", (panel * runs + run) * (points() * valuesPerPoint()) + item));
      for (auto [number, value] : llvm::enumerate(transform(b, point, exists)))
        b.write(array, Value(first + int64_t(number) * valuesPerPoint()), value);
      b.when(b.both(panel.equals(0), item < unit.termsPerRun()), [&] {
        b.write(array, Value(size + run * unit.termsPerRun() + item), b.zero(unit.sumType));
      });
    };
    ir::ForallOp forall = b.forall(c.label("filter"), SmallVector<Value>(3, b(0)), ends, body);
    noteApplied(forall, "transforms the filter for " + plan.problem->describe());
  };
  std::string name = c.filter.access.label().str() + "_transformed";
  Value array = prepareFilter(b, c, name, unit.type, Value(size + runs * unit.termsPerRun()), fill);
  zeros = {cellsOf(b, name, array), size};
}

SmallVector<Value> WinogradFilter::transform(Builder &b, SmallVector<Value> point,
                                             Value exists) const {
  const WinogradProblem &problem = *plan.problem;
  const Operand &filter = problem.contraction.filter;
  SmallVector<Value> taps;
  for (int row = 0; row < problem.down.taps; ++row)
    for (int column = 0; column < problem.across.taps; ++column) {
      point[problem.windows.front().tap] = b(row);
      point[problem.windows.back().tap] = b(column);
      Value tap = b.choose(
          exists, [&] { return filter.read(b, point); },
          [&] { return b.zero(filter.access.type().getValueType()); });
      taps.push_back(named("tap", b.convert(tap, plan.unit.sumType)));
    }
  Transform down = problem.down.filter;
  for (int row = 0; row < down.rows; ++row)
    for (int column = 0; column < down.columns; ++column)
      down.at(row, column) *= leadOf(problem.down.input, row);
  return applyAlongAxes(b, {down, problem.across.filter}, taps);
}

Index WinogradFilter::startOf(Builder &b, Index product, Index columnTile, Thread thread) const {
  const MatrixUnit::Side &side = plan.unit.filter;
  Index point = (product * columnTiles + columnTile) * runs * points() +
                thread.wave * plan.problem->across.cells;
  Index cell = side.cellOf(thread.lane) * plan.columns() + side.rowOf(thread.lane);
  return b(named("filter_start", point * valuesPerPoint() + cell * plan.unit.cellLength));
}

Value WinogradFilter::load(Builder &b, Index start, Index run, Index point, Index block,
                           MatrixUnit::Side::Piece piece) const {
  const MatrixUnit &unit = plan.unit;
  Index cell = block * unit.filter.rows() + (piece.cell * plan.columns() + piece.row);
  Index offset = (run * points() + point) * valuesPerPoint() + cell * unit.cellLength;
  return vector::LoadOp::create(b, unit.cellType(), zeros.cells, Value(start + offset));
}

} // namespace hpk::compiler
