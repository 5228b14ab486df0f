#include "compiler/blocked/RegisterTiles.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hpk::compiler {
namespace {

/// Each takes a register for every row and one for itself, and one more holds the broadcast.
int64_t vectorsOfTile(const Core &core) { return (core.vectorRegisters - 1) / (tileRows + 1); }

/// The tiles under one panel of the right side.
class PanelProduct {
public:
  PanelProduct(const Lowering &lowering, const BlockProduct &product, Index column, int64_t vectors)
      : lowering(lowering), product(product), b(lowering.b), column(column), vectors(vectors),
        width(vectors * lowering.lanes), vector(VectorType::get(lowering.lanes, lowering.type)),
        isFull(width == panelWidth(lowering)), isPacked(!product.right.stride),
        start(product.right.start + (isPacked ? column * product.right.panelDepth : column)),
        tiles(product.rows) {}

  void build() {
    // The tiles share the prefetching of the next panel, which spreads it over time.
    if (isPacked && isFull) {
      Index next = start + b(product.right.panelDepth) * width;
      nextPanel = b.select(column + width < product.columns, next, product.right.following);
      share = b(width).ceilDiv(tiles.count.max(1));
    }
    b.loop("tile", 0, tiles.tall, 1,
           [&](Index tile) { buildTile(tile, tile * tileRows, tileRows); });
    b.loop("tile", tiles.tall, tiles.count, 1,
           [&](Index tile) { buildTile(tile, tiles.first(tile), shortTileRows); });
  }

private:
  using Totals = SmallVector<Value>;

  void buildTile(Index number, Index first, int height) {
    left = product.left(first, height);
    product.beforeTile(first, height, column, width);

    // Each product starts from zero, so that the error of a long sum grows more slowly.
    Totals totals(height * vectors, b.zero(vector));
    int64_t unrolled = isFull ? std::max<int64_t>(8 / vectors, 1) : 1;
    Index rest = product.depth - product.depth % unrolled;
    totals = buildSteps({b(0), rest}, unrolled, totals, number);
    if (unrolled > 1)
      totals = buildSteps({rest, product.depth}, 1, totals, number);

    auto store = [&](bool adds) {
      Value memory = product.totals.memory;
      Index row = product.totals.start + first * product.totals.stride + column;
      for (auto [position, total] : llvm::enumerate(totals)) {
        int64_t inRow = static_cast<int64_t>(position) % vectors;
        if (position > 0 && inRow == 0)
          row = row + product.totals.stride;
        Value cell = row + inRow * lowering.lanes, sum = total;
        if (adds)
          sum = arith::AddFOp::create(b, sum, vector::LoadOp::create(b, vector, memory, cell));
        vector::StoreOp::create(b, sum, memory, cell);
      }
    };
    b.when(product.totals.adds, [&] { store(true); }, [&] { store(false); });
  }

  Totals buildSteps(Range steps, int64_t unrolled, const Totals &initial, Index tile) {
    auto loop = scf::ForOp::create(b, steps.begin, steps.end, b(unrolled), initial);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    Index first = b(named("step", loop.getInductionVar()));
    Totals totals(loop.getRegionIterArgs());
    for (int64_t step = 0; step < unrolled; ++step) {
      if (nextPanel && unrolled > 1 && step * width % (2 * lowering.line) == 0)
        lowering.prefetch(product.right.memory,
                          (tile * product.depth + first + step) * share + nextPanel);
      buildStep(first + step, totals);
    }
    scf::YieldOp::create(b, totals);
    return loop.getResults();
  }

  void buildStep(Index step, Totals &totals) {
    Index cell = start + (isPacked ? step * width : step * product.right.stride);
    SmallVector<Value> right;
    for (int64_t position = 0; position < width; position += lowering.lanes)
      right.push_back(
          vector::LoadOp::create(b, vector, product.right.memory, Value(cell + position)));
    if (left.table)
      step = b(b.convert(b.load(left.table, Value(step + left.tableStart)), b.getIndexType()));
    Value *total = totals.begin();
    for (Index row : left.starts) {
      Value factor = vector::BroadcastOp::create(b, vector, b.load(left.memory, Value(row + step)));
      for (Value other : right) {
        *total = vector::FMAOp::create(b, factor, other, *total);
        ++total;
      }
    }
  }

  const Lowering &lowering;
  const BlockProduct &product;
  Builder &b;
  Index column;
  int64_t vectors, width;
  VectorType vector;
  bool isFull, isPacked;
  Index start;
  RowTiles tiles;
  Value nextPanel, share;
  BlockProduct::Rows left;
};

} // namespace

int64_t panelWidth(const Lowering &lowering) {
  return vectorsOfTile(lowering.core) * lowering.lanes;
}

void BlockProduct::build(const Lowering &lowering) const {
  Builder &b = lowering.b;
  int64_t width = panelWidth(lowering), most = vectorsOfTile(lowering.core);
  Index vectors = columns.ceilDiv(lowering.lanes), rest = vectors / most * width;
  b.loop("column", 0, rest, width,
         [&](Index column) { PanelProduct(lowering, *this, column, most).build(); });
  for (int64_t fewer = 1; fewer < most; ++fewer)
    b.when((vectors % most).equals(fewer),
           [&] { PanelProduct(lowering, *this, rest, fewer).build(); });
}

Cost productCycles(const Lowering &lowering, Index rows, Index columns, Index depth) {
  // Two multiply-adds a cycle. Starting and storing a tile costs about as much as a few steps.
  constexpr int extraSteps = 5;
  Index paddedRows = roundUp(rows, tileRows - shortTileRows).max(shortTileRows);
  return Cost(lowering.b, paddedRows) * columns.ceilDiv(lowering.lanes) * (depth + extraSteps) / 2;
}

} // namespace hpk::compiler
