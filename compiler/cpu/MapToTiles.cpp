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
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/cpu/RowLoops.h"
#include "compiler/dense/Mapping.h"
#include "compiler/select/Choices.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/StringExtras.h"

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

  /// The tile that leaves a statement `tiles` of them, and keeps `cacheBytes` of it live.
  SmallVector<Index> tileFor(ArrayRef<Index> counts, int64_t cacheBytes, int64_t tiles) {
    ir::ForallOp forall = launch.forall;
    Index points = b(1);
    for (Index count : counts)
      points = points * count;
    // What is left of the tile's points, and of the cache, for the axes further out.
    Index room = (points / tiles).max(minOpsPerTile / costOf(*forall.getBody()));
    size_t slowAxis = slowAxisOf(forall);
    Index cacheRoom = b(cacheBytes / liveBytesAlong(forall, slowAxis));

    SmallVector<Index> sizes;
    for (size_t axis = rank; axis-- > 0;) {
      Index most = (axis > slowAxis ? room.min(cacheRoom) : room).max(1);
      // Tiles of equal size, rather than full ones and a sliver.
      Index size = counts[axis].ceilDiv(launch.single ? b(1) : counts[axis].ceilDiv(most));
      room = room / size;
      cacheRoom = cacheRoom / size;
      int64_t granule = axis == rank - 1 ? rows.lanes : axis == slowAxis ? rows.group : 1;
      sizes.insert(sizes.begin(), size.ceilDiv(granule) * granule);
    }
    return sizes;
  }

  /// Half the cache is the first choice. Its neighbours are for `hpkc tune`, which needs the sizes.
  SmallVector<Index> pickTile(ArrayRef<Index> counts, int64_t cacheBytes) {
    if (launch.single || !llvm::all_of(counts, [](Index count) { return count.constant(); }))
      return tileFor(counts, cacheBytes / 2, preferredTiles);
    SmallVector<SmallVector<Index>, 0> tiles;
    std::vector<Candidate> candidates;
    for (auto [bytes, count] : {std::pair(cacheBytes / 2, preferredTiles),
                                {cacheBytes / 2, preferredTiles / 8},
                                {cacheBytes / 2, preferredTiles * 8},
                                {cacheBytes / 8, preferredTiles},
                                {cacheBytes * 2, preferredTiles / 8}}) {
      SmallVector<Index> tile = tileFor(counts, bytes, count);
      auto spell = [](Index size) { return std::to_string(size.constant().value_or(0)); };
      std::string name = "tiles of " + llvm::join(llvm::map_to_vector(tile, spell), " x ");
      if (std::ranges::count(candidates, name, &Candidate::name) == 0) {
        tiles.push_back(tile);
        candidates.push_back({.name = name});
      }
    }
    if (tiles.size() == 1)
      return tiles[0];
    ShortList list = choose(launch.forall, newSite(launch.forall, "tiles"), candidates);
    recordShortList(launch.forall, list);
    return tiles[list.kept[0].number];
  }

  void chooseTile(int64_t cacheBytes) {
    ValueRange begins = launch.forall.getBegins(), ends = launch.forall.getEnds();
    SmallVector<Index> counts;
    // An empty box gets one small tile, however long its other axes are.
    Value hasPoints = buildHasPoints(b, begins, ends);
    for (auto [begin, end] : llvm::zip(begins, ends))
      counts.push_back(b(b.select(hasPoints, b(end) - begin, b(1))));
    for (auto [begin, end, count, size] :
         llvm::zip(begins, ends, counts, pickTile(counts, cacheBytes)))
      axes.push_back({b(begin), b(end), size, launch.single ? b(1) : count.ceilDiv(size)});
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
