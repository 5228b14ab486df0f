// The rules count the loads that a point makes from global memory. LDS costs a barrier, so it is
// kept for arrays of which a point would load many cells even with windows.
#include "compiler/gpu/Reuse.h"

#include "compiler/ir/Annotations.h"

#include "llvm/Support/FormatVariadic.h"

namespace hpk::compiler {

using llvm::formatv;

/// Below this, the first-level cache serves a point's loads as well as LDS would.
constexpr int64_t minLoadsToStage = 8;
constexpr int64_t minPlanesToStream = 8;
/// Narrow cells may take runs this short, to save registers or to keep a tile in LDS narrow.
constexpr int64_t shortRun = 4;

Shape foldInto(int dimensions, ArrayRef<int64_t> sizes) {
  Shape shape = {1, 1, 1};
  for (int dimension = 0; dimension < 3; ++dimension)
    shape[std::min(dimension, dimensions - 1)] *= sizes[dimension];
  return shape;
}

/// The reads that additions are spelled out with must be there before the footprints are taken.
static std::optional<SmallVector<Row>> spelledOutRows(ir::ForallOp forall) {
  std::optional<SmallVector<Row>> rows = writtenRows(forall);
  if (rows)
    readOldCellsFirst(forall, *rows);
  return rows;
}

Reuse::Reuse(ir::ForallOp forall)
    : forall(forall), dimensions(std::min(int(forall.getBegins().size()), 3)),
      rows(spelledOutRows(forall)), footprints(footprintsOf(forall)),
      askedWorkgroup(asked(workgroupDirective)), askedPerThread(asked(perThreadDirective)),
      askedStages(forall->getAttrOfType<ArrayAttr>(stageDirective)) {}

LogicalResult Reuse::choose() {
  if (failed(chooseStaged()))
    return failure();
  chooseStream();
  return success();
}

std::optional<Shape> Reuse::asked(StringRef directive) {
  auto sizes = forall->getAttrOfType<DenseI64ArrayAttr>(directive);
  return sizes ? std::optional(foldInto(dimensions, sizes)) : std::nullopt;
}

std::optional<int64_t> Reuse::trips(int dimension) {
  size_t axis = forall.getBegins().size() - 1 - dimension;
  return tripsOf(forall.getBegins()[axis], forall.getEnds()[axis]);
}

/// The dimension that could be streamed.
int Reuse::slowDimension() {
  int slow = dimensions - 1;
  bool isPossible = slow > 0 && (!askedWorkgroup || (*askedWorkgroup)[slow] == 1) &&
                    (askedPerThread ? (*askedPerThread)[slow] > 1
                                    : trips(slow).value_or(minPlanesToStream) >= minPlanesToStream);
  return isPossible ? slow : noDimension;
}

/// What a point would still load if it had windows along the slow dimension.
int64_t Reuse::loadsWithWindows(const Footprint &footprint) {
  int64_t loads = footprint.countCells();
  if (std::optional<unsigned> axis = footprint.axisAlong(slowDimension()))
    for (const Footprint &column : footprint.columns(axis))
      loads -= fitsWindow(column, *axis) ? column.countCells() - 1 : 0;
  return loads;
}

/// Inside a `fn`, a read has the label of the parameter, and in a called kernel that is all that
/// the directive knows.
SmallVector<Value> Reuse::arraysCalled(StringRef name) {
  SmallVector<Value> byName, byLabel;
  for (Access access : Access::under(forall)) {
    StringRef own = nameOf(access.array());
    if (access.asRead() && (own == name || own == (name + "_before").str()))
      byName.push_back(access.array());
    else if (access.asRead() && access.label() == name)
      byLabel.push_back(access.array());
  }
  return byName.empty() ? byLabel : byName;
}

LogicalResult Reuse::chooseStaged() {
  if (!askedStages) {
    for (auto [number, footprint] : llvm::enumerate(footprints)) {
      if (footprint.axes.back().dimension != 0 || footprint.countCells() == 1)
        continue;
      if (int64_t loads = loadsWithWindows(footprint); loads >= minLoadsToStage)
        staged.push_back(int64_t(number));
      else if (loads > 1)
        noteDeclined(forall, formatv("LDS for `{0}`: the cache serves its {1} loads a point",
                                     footprint.name(), loads));
    }
    return success();
  }
  for (StringRef name : askedStages.getAsValueRange<StringAttr>()) {
    SmallVector<Value> arrays = arraysCalled(name);
    bool isFound = false;
    for (auto [number, footprint] : llvm::enumerate(footprints))
      if (llvm::is_contained(arrays, footprint.array)) {
        if (!llvm::is_contained(staged, int64_t(number)))
          staged.push_back(int64_t(number));
        isFound = true;
      }
    if (arrays.empty())
      noteDeclined(forall, "LDS for `" + name + "`: the statement does not read it");
    else if (!isFound)
      return refuse(forall, "`@stage` cannot hold `" + name +
                                "`: no read of it is at offsets of a known range from the point, "
                                "and known to be legal; bind sizes with -D, or give it a "
                                "boundary rule");
  }
  return success();
}

void Reuse::chooseStream() {
  int slow = slowDimension();
  // A barrier for every single row would cost more than the rows of a tile's halo.
  if (slow == noDimension || (slow == 1 && !staged.empty()))
    return;
  int64_t loads = 0, saved = 0, span = 0;
  for (auto [number, footprint] : llvm::enumerate(footprints)) {
    std::optional<unsigned> axis = footprint.axisAlong(slow);
    if (!axis)
      continue;
    int64_t cells = footprint.countCells(), planes = footprint.reach(*axis).size();
    int64_t own =
        cells - (llvm::is_contained(staged, int64_t(number)) ? std::max<int64_t>(cells / planes, 1)
                                                             : loadsWithWindows(footprint));
    loads += cells;
    saved += own;
    span = std::max(span, own > 0 ? std::min(planes, maxWindow) - 1 : 0);
  }
  if (saved == 0)
    return;
  if (4 * saved < loads && !askedPerThread)
    return noteDeclined(
        forall, formatv("streaming: it would save only {0} of {1} loads a point", saved, loads));
  walking.stream = slow;
  // Each walk begins by loading `span` planes that another workgroup has too.
  walking.shortestWalk = askedPerThread ? (*askedPerThread)[slow] : 4 * span;
  walking.longestWalk = askedPerThread ? walking.shortestWalk : std::max<int64_t>(8 * span, 32);
}

SmallVector<int64_t> Reuse::runs() {
  int64_t longest =
      rows && !askedWorkgroup && !askedPerThread ? longestRun(forall, footprints, *rows) : 1;
  int64_t shortest = std::min(longest, shortRun);
  SmallVector<int64_t> lengths;
  for (int64_t run = staged.empty() ? longest : shortest; run > 1 && run >= shortest; run /= 2)
    if (trips(0).value_or(INT64_MAX) >= run * laneGroup)
      lengths.push_back(run);
  lengths.push_back(1);
  return lengths;
}

} // namespace hpk::compiler
