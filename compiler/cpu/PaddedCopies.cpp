#include "compiler/cpu/PaddedCopies.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/LoopBody.h"
#include "compiler/analysis/Uses.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/WholeArrays.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {

/// Caches hash an address's middle bits into the set, so nearer planes spread out.
constexpr int64_t aliasingBytes = 256 << 10;
constexpr int64_t fewestPlanes = 7, fewestSteps = 16, maxCopiedBytes = int64_t(2) << 30;
/// The loop is compiled twice.
constexpr size_t maxAccesses = 128;

static bool readsManyPlanes(Value array, ArrayRef<Access> accesses) {
  llvm::SmallDenseSet<int64_t> planes;
  for (Access access : accesses)
    if (access.array() == array && access.rank() >= 3)
      planes.insert(linearize(access.index(access.rank() - 3)).constant);
  return std::ssize(planes) >= fewestPlanes;
}

/// The arrays from outside that the loop both changes and takes values from.
static SmallVector<Value> gridsOf(scf::ForOp loop) {
  return llvm::filter_to_vector(changedArrays(loop), [&](Value array) {
    return isDefinedOutside(array, loop) && cast<ir::ArrayType>(array.getType()).getRank() >= 3 &&
           llvm::any_of(array.getUsers(), [&](Operation *user) {
             return loop->isAncestor(user) && !isa<ir::WriteOp>(user);
           });
  });
}

static Value isWorthCopying(Builder &b, scf::ForOp loop, Value wide, ArrayRef<Value> grids) {
  Index total = b(0), plane = buildBytes(b, wide, ir::extentsOf(wide).size() - 2);
  for (Value grid : grids)
    total = total + buildBytes(b, grid);
  Value aliases = b.both(plane >= 1, (plane % aliasingBytes).equals(0));
  Value isLong = b(loop.getUpperBound()) - loop.getLowerBound() >= fewestSteps;
  return b.both(b.both(aliases, isLong), total < maxCopiedBytes + 1);
}

void offerPaddedCopies(scf::ForOp loop) {
  std::vector<Access> accesses = Access::under(loop);
  if (accesses.size() > maxAccesses || !whyBoundToHost(loop).empty())
    return;
  SmallVector<Value> grids = gridsOf(loop);
  const Value *wide =
      llvm::find_if(grids, [&](Value grid) { return readsManyPlanes(grid, accesses); });
  auto isParameter = [](Value grid) { return !!grid.getDefiningOp<ir::BindOp>(); };
  if (wide == grids.end() || llvm::none_of(grids, isParameter))
    return;
  Builder b(loop);
  Value isWorth = isWorthCopying(b, loop, *wide, grids);
  if (getConstantIntValue(isWorth) == 0)
    return;

  auto results = llvm::filter_to_vector(grids, [&](Value grid) { return outlives(grid, loop); });
  auto onCopies = [&] {
    IRMapping copies;
    for (Value grid : grids) {
      std::string name = (nameOf(grid) + "_padded").str();
      Type element = cast<ir::ArrayType>(grid.getType()).getElement();
      copies.map(grid, b.declareArray(name, element, ir::extentsOf(grid)));
      copyCells(b, "fill_" + name, copies.lookup(grid), grid);
    }
    noteApplied(b.clone(*loop, copies),
                "works on padded copies; runs only if planes lie a multiple of " +
                    Twine(aliasingBytes >> 10) + " KiB apart");
    for (Value grid : results)
      copyCells(b, "unpad_" + nameOf(grid), grid, copies.lookup(grid));
  };
  b.when(isWorth, onCopies, [&] { b.clone(*loop); });
  loop.erase();
}

} // namespace hpk::compiler
