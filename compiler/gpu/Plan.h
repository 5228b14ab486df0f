// How one forall is laid over a GPU: the user's directives, and a cost model for all else.
#pragma once

#include "compiler/gpu/Footprint.h"
#include "compiler/gpu/Workgroup.h"

namespace hpk::compiler {

struct Plan {
  /// A line of cells along the stream that a thread keeps in registers for each of its outputs.
  struct Window {
    Footprint footprint;
    Reach reach;
  };
  /// A box of cells in LDS. Along the stream it is a ring of planes.
  struct Stage {
    Footprint footprint;
    SmallVector<Reach> reach;
    SmallVector<int64_t> shape;
    /// The window that has all but the halo already.
    std::optional<size_t> centre;
  };

  Shape workgroup = {1, 1, 1};
  /// Outputs lie one workgroup apart. It is 1 along the stream.
  Shape perThread = {1, 1, 1};
  /// The dimension along which a thread walks from plane to plane, and how far.
  int stream = Footprint::noDimension;
  Reach planes;
  SmallVector<Window, 0> windows;
  SmallVector<Stage, 0> stages;
  /// Whether a thread's outputs are instead neighbours, and move in one access, where a row allows.
  bool hasRuns = false;

  bool streams() const { return stream != Footprint::noDimension; }
  int64_t threads() const { return llvm::product_of(workgroup); }
  int64_t outputs() const { return llvm::product_of(perThread); }
  int64_t tile(int dimension) const { return workgroup[dimension] * perThread[dimension]; }
  /// Whether each thread just runs one point at a time, on its own.
  bool isPlain() const { return !streams() && outputs() == 1 && stages.empty(); }
  /// The lanes that join a reduction by shuffles, which need whole groups.
  int64_t shufflingLanes() const { return threads() % laneGroup == 0 ? laneGroup : 1; }
};

/// Notes its choices on the forall. Fails if it refuses a directive.
FailureOr<Plan> choosePlan(ir::ForallOp forall, const GpuLimits &limits);

} // namespace hpk::compiler
