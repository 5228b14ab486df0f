#include "compiler/blocked/Blocks.h"

#include "compiler/blocked/RegisterTiles.h"

namespace hpk::compiler {

/// About as many multiply-adds of vectors as it costs to wake a thread.
constexpr int64_t leastWorkOfThread = 1 << 14;
/// In narrower blocks, preparing the rows again for each would take too long.
constexpr int64_t narrowWidth = 64;

static Index workspaceLimit(const Lowering &lowering) {
  const Contraction &contraction = lowering.contraction;
  auto inCellsOfSum = [&](Index cells, Type element) {
    return cells * host::bytesOf(element) / host::bytesOf(lowering.type);
  };
  Index image = lowering.b(1);
  for (Value extent : ir::extentsOf(contraction.image.array()))
    image = image * extent;
  Type result =
      contraction.result ? contraction.result->access.type().getCellType() : lowering.type;
  Index both = inCellsOfSum(image, contraction.image.element()) +
               inCellsOfSum(lowering.resultCells(), result);
  return both - both / 8; // The rest is for padding and tables.
}

Blocks::Blocks(const Lowering &lowering, const Wishes &wishes, Index threads)
    : height(wishes.height), width(wishes.width), workers(threads), rowBlocks(threads),
      b(lowering.b), panel(panelWidth(lowering)), rows(wishes.rows), columns(wishes.columns),
      batches(lowering.count(lowering.contraction.batch)), rowTiles(rows.ceilDiv(tileRows).max(1)),
      panels(columns.ceilDiv(panel).max(1)) {
  Index limit = workspaceLimit(lowering) / wishes.planes;
  Index smallest = (wishes.rowCells + panel) * tileRows + wishes.columnCells * panel;
  Index vectors = (lowering.resultCells() / lowering.lanes + batches * rows).min(1 << 30);
  Index work = vectors * lowering.count(lowering.contraction.summed).min(1 << 30);
  workers = threads.min(work / leastWorkOfThread).min(limit / smallest);
  workers = workers.min(batches * rowTiles * panels).max(1);

  // Blocks get narrower until they fit or are narrow, and then lower.
  Index room = (limit / workers).min(wishes.room / wishes.planes);
  height = (height / tileRows).min(rowTiles).max(1) * tileRows;
  Index fitting = (room - height * wishes.rowCells) / (height + wishes.columnCells);
  Index narrowest = ((room - wishes.rowCells * tileRows) / (wishes.columnCells + tileRows));
  width = width.min(fitting.max(narrowest.min(narrowWidth)));
  width = (width / panel).min(panels).max(1) * panel;
  height = height.min((room - width * wishes.columnCells) / (width + wishes.rowCells));

  rowBlocks = rowTiles.ceilDiv((height / tileRows).max(1));
  Index even = (rowBlocks.ceilDiv(workers) * workers).min(rowTiles);
  rowBlocks = b(b.select(workers < rowBlocks, even, rowBlocks));
  height = rowTiles.ceilDiv(rowBlocks) * tileRows;
}

void Blocks::forEach(Index worker, function_ref<void(const Block &)> body) const {
  // The `position`-th of `parts` nearly equal parts of `total` begins here.
  auto border = [](Index total, Index parts, Index position) {
    return total / parts * position + total % parts * position / parts;
  };
  Index units = batches * rowBlocks * panels;
  Range own = {border(units, workers, worker), border(units, workers, worker + 1)};
  b.loop("strip", own.begin / panels, own.end.ceilDiv(panels), 1, [&](Index strip) {
    Index position = strip % rowBlocks;
    Range blockRows = {border(rowTiles, rowBlocks, position) * tileRows,
                       (border(rowTiles, rowBlocks, position + 1) * tileRows).min(rows)};
    Range run = {(own.begin - strip * panels).max(0), (own.end - strip * panels).min(panels)};
    Index step = run.size().ceilDiv(run.size().ceilDiv(width / panel).max(1)).max(1);
    b.loop("panel", run.begin, run.end, step, [&](Index first) {
      Index end = ((first + step).min(run.end) * panel).min(columns);
      body({strip / rowBlocks, blockRows, {first * panel, end}});
    });
  });
}

} // namespace hpk::compiler
