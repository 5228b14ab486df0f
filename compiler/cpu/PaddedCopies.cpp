#include "compiler/cpu/PaddedCopies.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/LoopBody.h"
#include "compiler/analysis/Uses.h"
#include "compiler/dense/Padding.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/WholeArrays.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {

/// Caches hash an address's middle bits into the set, so nearer planes spread out.
constexpr int64_t aliasingBytes = 256 << 10;
constexpr int64_t fewestPlanes = 7, maxCopiedBytes = int64_t(2) << 30;
/// That pay for the copying.
constexpr int64_t stepsForPlanes = 16, stepsForRows = 32;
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
    return isDefinedOutside(array, loop) && cast<ir::ArrayType>(array.getType()).getRank() >= 2 &&
           llvm::any_of(array.getUsers(), [&](Operation *user) {
             return loop->isAncestor(user) && !isa<ir::WriteOp>(user);
           });
  });
}

/// Only for known sizes, so that not every library holds its loops twice.
static bool hasRaggedRows(Value grid) {
  std::optional<int64_t> cells = getConstantIntValue(ir::extentsOf(grid).back());
  int64_t bytes =
      cells.value_or(0) * host::bytesOf(cast<ir::ArrayType>(grid.getType()).getCellType());
  return bytes >= Padding::fewestLines * cacheLineBytes && bytes % cacheLineBytes != 0;
}

static Value planesAlias(Builder &b, Value grid) {
  Index plane = buildBytes(b, grid, ir::extentsOf(grid).size() - 2);
  return b.both(plane >= 1, (plane % aliasingBytes).equals(0));
}

static Value isAffordable(Builder &b, scf::ForOp loop, ArrayRef<Value> grids, int64_t fewestSteps) {
  Index total = b(0);
  for (Value grid : grids)
    total = total + buildBytes(b, grid);
  Value isLong = b(loop.getUpperBound()) - loop.getLowerBound() >= fewestSteps;
  return b.both(isLong, total < maxCopiedBytes + 1);
}

void offerPaddedCopies(scf::ForOp loop, int vectorBits) {
  std::vector<Access> accesses = Access::under(loop);
  if (accesses.size() > maxAccesses || !whyBoundToHost(loop).empty())
    return;
  SmallVector<Value> grids = gridsOf(loop);
  const Value *wide =
      llvm::find_if(grids, [&](Value grid) { return readsManyPlanes(grid, accesses); });
  auto isParameter = [](Value grid) { return !!grid.getDefiningOp<ir::BindOp>(); };
  bool straddles = vectorBits == 8 * cacheLineBytes && llvm::any_of(grids, hasRaggedRows);
  if ((wide == grids.end() && !straddles) || llvm::none_of(grids, isParameter))
    return;
  Builder b(loop);
  Value isWorth = straddles
                      ? isAffordable(b, loop, grids, stepsForRows)
                      : b.both(planesAlias(b, *wide), isAffordable(b, loop, grids, stepsForPlanes));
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
                "works on padded copies; runs only if " +
                    (straddles ? "there are " + std::to_string(stepsForRows) + " steps or more"
                               : "planes lie a multiple of " + std::to_string(aliasingBytes >> 10) +
                                     " KiB apart"));
    for (Value grid : results)
      copyCells(b, "unpad_" + nameOf(grid), grid, copies.lookup(grid));
  };
  b.when(isWorth, onCopies, [&] { b.clone(*loop); });
  loop.erase();
}

} // namespace hpk::compiler
