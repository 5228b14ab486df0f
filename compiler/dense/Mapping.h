// What the mappings to GPU workgroups and to CPU tiles share: launches, and reductions across them.
//
// Each workgroup or tile leaves its total in a cell of an array, and a second launch of a single
// one joins those. The order is fixed, so a reduction gives the same bits on every run.
#pragma once

#include "compiler/ir/Builder.h"
#include "compiler/ir/Host.h"

namespace hpk::compiler {

/// One `forall` on its way to becoming a kernel.
class Launch {
public:
  Launch(ir::ForallOp forall, bool single);

  /// Replaces the forall by a kernel, in which `body` must run its points. `finish` then gets each
  /// thread's total of each reduction, and has the whole workgroup's stored once.
  using Store = function_ref<void(Value total)>;
  using Finish = function_ref<void(ir::Combiner, Value total, Store)>;
  void build(ArrayRef<Index> grid, ArrayRef<int64_t> workgroup, function_ref<void()> body,
             Finish finish);

  bool reduces() const { return !reductions.empty(); }
  /// Copies the forall's body to the builder.
  void cloneBody(ValueRange indices);
  StringRef indexName(size_t axis) { return nameOf(forall.getBody()->getArgument(axis)); }

  ir::ForallOp forall;
  /// Whether the launch must have just one workgroup.
  const bool single;
  /// Stands before the forall, and in the kernel during `build`.
  Builder b;
  /// The forall that joins the totals, if `build` needed one.
  ir::ForallOp sequel;

private:
  struct Reduction {
    Value variable;
    ir::Combiner combiner;
    Type type;
    Value totals;
  };
  void joinTotals(Index count);

  SmallVector<Reduction> reductions;
};

/// Makes a kernel of every `hpk.serial`, and has `map` make one of every `hpk.forall`.
void mapLaunches(ModuleOp module, function_ref<void(Launch &)> map);

/// Rewrites the `hpk.accumulate`s under `root`, whose variables one thread owns, as plain updates.
void expandAccumulations(Operation *root);

} // namespace hpk::compiler
