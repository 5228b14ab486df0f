// MapToWorkgroups: give each point of a forall to a GPU thread.
//
//                                          host.kernel grid [ceil(%nx / 64), ceil(%ny / 4), 1] {
//   hpk.forall [0, 0] to [%ny, %nx]   =>     for %y = block_id.y * 4 + thread_id.y to %ny step ...
//                                              for %x = block_id.x * 64 + thread_id.x to %nx step
//                                              ...
//
// The last axis goes along x, so that a wave touches consecutive cells; the one before it along y;
// and all others along z. A grid cannot be as large as an array can, so threads stride over an axis
// unless it is known to fit.
#include "compiler/analysis/Linear.h"
#include "compiler/dense/Mapping.h"
#include "compiler/ir/Wave.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include <bit>

namespace hpk::compiler {
#define GEN_PASS_DEF_MAPTOWORKGROUPS
#include "Passes.h.inc"

namespace {

constexpr int64_t preferredThreads = 256, preferredRow = 64;
/// Divides every wave size, so that the same source runs on all GPUs.
constexpr int64_t laneGroup = 32;
/// Enough to fill a large GPU, and few enough for one workgroup to join their totals.
constexpr int64_t maxReducingWorkgroups = 2048;
/// What both vendors allow. AMD counts the threads along x in 32 bits.
constexpr std::array<int64_t, 3> portableGrid = {((int64_t(1) << 32) - 1) / preferredThreads, 65535,
                                                 65535};

class WorkgroupMapping {
public:
  WorkgroupMapping(Launch &launch, int64_t maxThreads, ArrayRef<int64_t> maxWorkgroups)
      : launch(launch), b(launch.b), begins(launch.forall.getBegins()),
        ends(launch.forall.getEnds()), rank(begins.size()), indices(rank) {
    chooseWorkgroup(std::min<int64_t>(preferredThreads, std::bit_floor(uint64_t(maxThreads))));
    chooseGrid(maxWorkgroups);
  }

  void build() {
    launch.build(
        grid, workgroup, [&] { buildAxis(std::min<int>(rank, 3) - 1); },
        [&](ir::Combiner combiner, Value total, Launch::Store store) {
          joinThreads(combiner, total, store);
        });
  }

private:
  /// The range that x, y or z runs over. z counts the points of all leading axes if there are many.
  bool isFlattened(int dimension) const { return dimension == 2 && rank > 3; }
  Index beginAlong(int dimension) {
    return isFlattened(dimension) ? b(0) : b(begins[rank - 1 - dimension]);
  }
  Index countOf(size_t axis) { return b(ends[axis]) - begins[axis]; }

  void chooseWorkgroup(int64_t threads) {
    auto covering = [&](size_t axis, int64_t most) -> int64_t {
      int64_t trips = tripsOf(begins[axis], ends[axis]).value_or(most);
      return std::bit_ceil(uint64_t(std::min(trips, most)));
    };
    int64_t rows = rank > 1 ? covering(rank - 2, threads) : 1;
    workgroup[0] = covering(rank - 1, std::max(std::min(preferredRow, threads), threads / rows));
    workgroup[1] = std::min(rows, threads / workgroup[0]);
    workgroup[0] = std::max(workgroup[0], laneGroup / workgroup[1]);
  }

  void chooseGrid(ArrayRef<int64_t> maxWorkgroups) {
    Index budget = b(launch.single ? 1 : maxReducingWorkgroups);
    for (int dimension = 0; dimension < 3; ++dimension) {
      if (size_t(dimension) >= rank) {
        grid.push_back(b(1));
        continue;
      }
      Index count = countOf(rank - 1 - dimension);
      for (size_t axis = 0; isFlattened(dimension) && axis < rank - 3; ++axis)
        count = count.max(0) * countOf(axis).max(0);
      counts.push_back(count);

      int64_t limit = portableGrid[dimension];
      if (!maxWorkgroups.empty())
        limit = std::min(limit, maxWorkgroups[dimension]);
      Index needed = count.ceilDiv(workgroup[dimension]);
      // An empty reduction still needs a workgroup, to give the identity.
      if (launch.single)
        grid.push_back(b(1));
      else if (launch.reduces())
        grid.push_back(needed.min(budget.min(limit)).max(1));
      else
        grid.push_back(needed.min(limit));
      if (launch.reduces())
        budget = budget / grid.back();
    }
  }

  Index threadId(int dimension) {
    if (workgroup[dimension] == 1)
      return b(0);
    return b(gpu::ThreadIdOp::create(b, static_cast<gpu::Dimension>(dimension)).getResult());
  }

  void buildAxis(int dimension) {
    if (dimension < 0) {
      launch.cloneBody(indices);
      return;
    }
    size_t axis = rank - 1 - dimension;
    auto buildInner = [&](Index index) {
      if (isFlattened(dimension))
        unflatten(index);
      else
        indices[axis] = index;
      buildAxis(dimension - 1);
    };

    auto which = static_cast<gpu::Dimension>(dimension);
    int64_t threads = workgroup[dimension];
    std::optional<int64_t> count = counts[dimension].constant();
    std::optional<int64_t> groups = grid[dimension].constant();
    Index group = groups == 1 ? b(0) : b(gpu::BlockIdOp::create(b, which).getResult());
    Index first = group * threads + threadId(dimension) + beginAlong(dimension);
    Index end = isFlattened(dimension) ? counts[dimension] : b(ends[axis]);
    StringRef name = isFlattened(dimension) ? "plane" : launch.indexName(axis);
    if (count && groups && *groups * threads >= *count) {
      named(name, first);
      return b.when(*groups * threads == *count ? b.boolean(true) : first < end,
                    [&] { buildInner(first); });
    }
    Index stride = groups ? b(*groups) : b(gpu::GridDimOp::create(b, which).getResult());
    b.loop(name, first, end, stride * threads, buildInner);
  }

  void unflatten(Index plane) {
    for (size_t axis = rank - 2; axis-- > 0;) {
      Index count = countOf(axis);
      indices[axis] = named(launch.indexName(axis), (axis ? plane % count : plane) + begins[axis]);
      plane = axis ? plane / count : plane;
    }
  }

  /// A butterfly within each group of lanes, then the groups' totals through LDS.
  void joinThreads(ir::Combiner combiner, Value total, Launch::Store store) {
    Value running = b.variable("total", total);
    for (int mask = laneGroup / 2; mask > 0; mask /= 2) {
      Value other = wave::ShuffleXorOp::create(b, b.load(running), mask, laneGroup);
      b.store(b.combine(combiner, b.load(running), other), running);
    }
    Index thread = b(named("thread", threadId(1) * workgroup[0] + threadId(0)));
    int64_t groups = workgroup[0] * workgroup[1] / laneGroup;
    if (groups == 1)
      return b.when(thread.equals(0), [&] { store(b.load(running)); });

    auto lds = gpu::AddressSpaceAttr::get(b.getContext(), gpu::AddressSpace::Workgroup);
    auto type = MemRefType::get(groups, total.getType(), MemRefLayoutAttrInterface(), lds);
    Value totals = named("group_totals", memref::AllocaOp::create(b, type));
    b.when((thread % laneGroup).equals(0),
           [&] { b.store(b.load(running), totals, Value(thread / laneGroup)); });
    gpu::BarrierOp::create(b);
    b.when(thread.equals(0), [&] {
      b.loop("group", 1, groups, 1, [&](Index group) {
        Value own = b.load(running);
        b.store(b.combine(combiner, own, b.load(totals, Value(group))), running);
      });
      store(b.load(running));
    });
  }

  Launch &launch;
  Builder &b;
  SmallVector<Value> begins, ends;
  size_t rank;
  SmallVector<Value> indices;
  std::array<int64_t, 3> workgroup = {1, 1, 1};
  SmallVector<Index> counts, grid;
};

struct MapToWorkgroups : impl::MapToWorkgroupsBase<MapToWorkgroups> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<int64_t> limits(maxWorkgroups.begin(), maxWorkgroups.end());
    mapLaunches(getOperation(),
                [&](Launch &launch) { WorkgroupMapping(launch, maxThreads, limits).build(); });
    expandAccumulations(getOperation());
  }
};

} // namespace
} // namespace hpk::compiler
