// A loop of stencil statements, as temporal blocking sees it.
//
// The grid is the last `rank` axes of each array that evolves. Along each axis, a statement touches
// those arrays only at constant distances from one index, its anchor. That covers a stencil (the
// anchor is its own index), a face (a constant), and a source or a receiver (a value from data).
#pragma once

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Linear.h"

namespace hpk::compiler {

struct Anchor {
  Linear form;
  /// Set if `form` is just this index of the forall.
  BlockArgument index;
  /// Otherwise, if the statement's reads fold: how, and into what extent.
  std::optional<ir::Folding> folding;
  Value extent;
};

struct Stage {
  /// A `forall` or a `serial`, perhaps under conditions that only the step decides.
  Operation *op;
  /// For each blocked axis.
  SmallVector<Anchor> anchors;

  /// An access to an evolving array.
  struct Touch {
    Access access;
    /// The array that held these cells when the step began.
    Value origin;
    /// For each blocked axis, the least and the greatest distance from the anchor to the cell.
    SmallVector<std::pair<int64_t, int64_t>> reach;
  };
  std::vector<Touch> touches;
};

class TimeLoop {
public:
  /// Looks at the first `maxAxes` axes of the grid. The loop's zeros and copies must be `forall`s.
  TimeLoop(scf::ForOp loop, unsigned maxAxes);

  /// Why the loop cannot be blocked. If this is not empty, nothing below is meaningful.
  std::string obstacle;

  scf::ForOp loop;
  unsigned rank = 0, axes = 0;
  std::vector<Stage> stages;
  /// For each axis: the extent at which reads wrap round, or null.
  SmallVector<Value> periods;

  /// The arrays whose cells `array` has at the start of steps 0, 1, 2, ..., until they repeat.
  SmallVector<Value> cycleOf(Value array) const;

  /// How far each stage must trail the first step's front along one axis, so that all it depends on
  /// is done: `step * perStep + ofStage[stage]`. Every distance is a multiple of `granule`.
  struct Lags {
    int64_t perStep = 0;
    SmallVector<int64_t> ofStage;
  };
  Lags lagsAlong(unsigned axis, int64_t granule = 1) const;

private:
  bool decline(const Twine &why);
  bool findStages();
  bool findRank();
  bool anchor(Stage &stage, unsigned axis);
  bool allowForFolding(Stage &stage, unsigned axis);
  bool isWithinPeriod(const Stage &stage, unsigned axis);
  bool canGuard(const Stage &stage);

  /// Where each array's cells were when the step began, after the step's swaps.
  DenseMap<Value, Value> origins;
};

/// The last op in the body of the stage that one of its anchors needs, if any.
Operation *lastAnchorOp(const Stage &stage);

} // namespace hpk::compiler
