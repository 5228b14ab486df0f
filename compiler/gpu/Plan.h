// How one forall is laid over a GPU: the user's directives, and a cost model for all else.
#pragma once

#include "compiler/gpu/Runs.h"
#include "compiler/gpu/Workgroup.h"

namespace hpk::compiler {

struct Plan {
  /// A line of cells along the stream that a thread keeps in registers for each of its outputs.
  /// With runs, each is the run's cells and those `across` from them.
  struct Window {
    Footprint footprint;
    Reach reach, across;
  };
  /// A box of cells in LDS. Along the stream it is a ring of planes.
  struct Stage {
    Footprint footprint;
    SmallVector<Reach> reach;
    SmallVector<int64_t> shape;
    /// The window that has all but the halo already.
    std::optional<size_t> centre;
    /// The cells of a run lie in as many separate boxes, so that lanes meet different banks.
    int64_t run = 1;
  };

  Shape workgroup = {1, 1, 1};
  /// Outputs lie one workgroup apart. It is 1 along the stream.
  Shape perThread = {1, 1, 1};
  /// The dimension along which a thread walks from plane to plane, and how far.
  int stream = Footprint::noDimension;
  Reach planes;
  SmallVector<Window, 0> windows;
  SmallVector<Stage, 0> stages;
  /// An output is a run of this many points along x. Tiles begin `lead` points early, to be
  /// aligned.
  int64_t run = 1, lead = 0;
  /// What the runs write.
  SmallVector<Row> rows;

  bool streams() const { return stream != Footprint::noDimension; }
  int64_t threads() const { return llvm::product_of(workgroup); }
  int64_t widthOf(const Window &window) const { return run + window.across.size() - 1; }
  int64_t outputs() const { return llvm::product_of(perThread); }
  int64_t tile(int dimension) const {
    return workgroup[dimension] * perThread[dimension] * (dimension == 0 ? run : 1);
  }
  /// Whether each thread just runs one point at a time, on its own.
  bool isPlain() const { return !streams() && outputs() * run == 1 && stages.empty(); }
  /// The lanes that join a reduction by shuffles, which need whole groups.
  int64_t shufflingLanes() const { return threads() % laneGroup == 0 ? laneGroup : 1; }
};

/// Notes its choices on the forall. Fails if it refuses a directive.
FailureOr<Plan> choosePlan(ir::ForallOp forall, const GpuLimits &limits);

} // namespace hpk::compiler
