// MapToTiles: cut a forall into tiles for the CPU's threads, and each tile into rows.
//
//                               host.kernel grid [%tiles, 1, 1] {
//                                 for %y in the tile {
//   hpk.forall {body}     =>        for %x in the interior, in whole vectors {body without rules}
//                                   for %x left and right of that {body}
//
// A stencil reads each plane again for the next few, so a tile is only as wide as lets those planes
// stay in a core's cache, and long along the slow axis. Tiles depend on the sizes alone, never on
// the number of threads.
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/LoopBody.h"
#include "compiler/cpu/RowLoops.h"
#include "compiler/dense/Mapping.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include <set>

namespace hpk::compiler {
#define GEN_PASS_DEF_MAPTOTILES
#include "Passes.h.inc"

namespace {

/// Enough to keep many cores evenly busy.
constexpr int64_t preferredTiles = 256;
/// About as many operations as it costs to wake a thread.
constexpr int64_t minOpsPerTile = 1 << 17;
constexpr int64_t guessedTrips = 64;

/// Roughly the operations of one run of `block`.
int64_t costOf(Block &block) {
  int64_t cost = 0;
  for (Operation &op : block) {
    int64_t trips = 1;
    if (auto loop = dyn_cast<scf::ForOp>(op))
      trips = tripsOf(loop.getLowerBound(), loop.getUpperBound()).value_or(guessedTrips);
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        cost += trips * costOf(inner);
    cost = std::min(cost + 1, minOpsPerTile);
  }
  return std::max<int64_t>(cost, 1);
}

/// The bytes for each point of a slice across `axis` that are live while the loop along it moves
/// on: a cell of each array for every offset at which it is touched.
int64_t liveBytesAlong(ir::ForallOp forall, size_t axis) {
  std::set<std::pair<const void *, int64_t>> slices;
  int64_t bytes = 0;
  for (Access access : Access::under(forall))
    for (unsigned own = 0; own < access.rank(); ++own) {
      Linear index = linearize(access.index(own));
      if (index.terms.contains(forall.getBody()->getArgument(axis)) &&
          slices.emplace(access.array().getAsOpaquePointer(), index.constant).second)
        bytes += host::bytesOf(access.type().getCellType());
    }
  return std::max<int64_t>(bytes, 1);
}

class TileMapping {
public:
  TileMapping(Launch &launch, int vectorBits, int64_t cacheBytes)
      : launch(launch), b(launch.b), rank(launch.forall.getBegins().size()),
        rows(b, launch.forall, vectorBits) {
    chooseTile(cacheBytes);
  }

  void build() {
    Index tiles = b(1);
    for (const Axis &axis : axes)
      tiles = tiles * axis.tiles;
    launch.build(
        {tiles, b(1), b(1)}, {1, 1, 1}, [&] { buildTile(); },
        [](ir::Combiner, Value total, Launch::Store store) { store(total); });
  }

private:
  struct Axis {
    Index begin, end, tileSize, tiles;
  };

  void chooseTile(int64_t cacheBytes) {
    ir::ForallOp forall = launch.forall;
    SmallVector<Index> counts;
    Index points = b(1);
    for (auto [begin, end] : llvm::zip(forall.getBegins(), forall.getEnds())) {
      counts.push_back((b(end) - begin).max(1));
      points = points * counts.back();
    }
    // What is left of the tile's points, and of the cache, for the axes further out.
    Index room = (points / preferredTiles).max(minOpsPerTile / costOf(*forall.getBody()));
    size_t slowAxis = slowAxisOf(forall);
    Index cacheRoom = b(cacheBytes / 2 / liveBytesAlong(forall, slowAxis));

    for (size_t axis = rank; axis-- > 0;) {
      Index most = (axis > slowAxis ? room.min(cacheRoom) : room).max(1);
      // Tiles of equal size, rather than full ones and a sliver.
      Index size = counts[axis].ceilDiv(launch.single ? b(1) : counts[axis].ceilDiv(most));
      room = room / size;
      cacheRoom = cacheRoom / size;
      int64_t granule = axis == rank - 1 ? rows.lanes : axis == slowAxis ? rows.group : 1;
      size = size.ceilDiv(granule) * granule;
      axes.insert(axes.begin(), {b(forall.getBegins()[axis]), b(forall.getEnds()[axis]), size,
                                 launch.single ? b(1) : counts[axis].ceilDiv(size)});
    }
  }

  void buildTile() {
    Index tile = b(gpu::BlockIdOp::create(b, gpu::Dimension::x).getResult());
    for (Axis &axis : llvm::reverse(axes)) {
      axis.begin = axis.begin + tile % axis.tiles * axis.tileSize;
      axis.end = axis.end.min(axis.begin + axis.tileSize);
      tile = tile / axis.tiles;
    }
    rows.build(llvm::map_to_vector(axes, [](const Axis &axis) -> Value { return axis.begin; }),
               llvm::map_to_vector(axes, [](const Axis &axis) -> Value { return axis.end; }));
  }

  Launch &launch;
  Builder &b;
  size_t rank;
  RowLoops rows;
  SmallVector<Axis> axes;
};

/// A statement that TileTime has put into a kernel is already a tile.
void expandInPlace(Operation *statement, int vectorBits) {
  if (auto forall = dyn_cast<ir::ForallOp>(statement)) {
    Builder b(forall);
    RowLoops(b, forall, vectorBits).build(forall.getBegins(), forall.getEnds());
  } else {
    statement->getBlock()->getOperations().splice(statement->getIterator(),
                                                  statement->getRegion(0).front().getOperations());
  }
  statement->erase();
}

struct MapToTiles : impl::MapToTilesBase<MapToTiles> {
  using Base::Base;

  void runOnOperation() override {
    for (Operation *statement : statementsUnder(getOperation()))
      if (statement->getParentOfType<host::KernelOp>())
        expandInPlace(statement, vectorBits);
    mapLaunches(getOperation(),
                [&](Launch &launch) { TileMapping(launch, vectorBits, cacheBytes).build(); });
  }
};

} // namespace
} // namespace hpk::compiler
