// The cost model counts the loads that a point makes from global memory. A register window makes
// one load serve a whole column of reads along the slow axis. LDS serves all columns, but costs a
// barrier, so it is kept for arrays that have many.
#include "compiler/gpu/Plan.h"

#include "compiler/ir/Annotations.h"

#include "llvm/Support/FormatVariadic.h"

#include <bit>

namespace hpk::compiler {
namespace {

using llvm::formatv;

constexpr int64_t preferredThreads = 256, preferredRow = 64, preferredStreamingRow = 128;
/// A taller tile has less halo for each output.
constexpr int64_t preferredOutputs = 4, preferredRuns = 2;
/// Below this, the first-level cache serves a point's loads as well as LDS would.
constexpr int64_t minLoadsToStage = 8;
constexpr int64_t minPlanesToStream = 8, maxWindow = 17;
/// Narrow cells may take runs this short, to save registers or to keep a tile in LDS narrow.
constexpr int64_t shortRun = 4;

class Planner {
public:
  Planner(ir::ForallOp forall, const GpuLimits &limits, std::optional<SmallVector<Row>> rows)
      : forall(forall), limits(limits), rows(std::move(rows)),
        dimensions(std::min<int>(forall.getBegins().size(), 3)), footprints(footprintsOf(forall)),
        askedWorkgroup(asked(workgroupDirective)), askedPerThread(asked(perThreadDirective)),
        askedStages(forall->getAttrOfType<ArrayAttr>(stageDirective)) {}

  FailureOr<Plan> run() {
    if (failed(chooseStaged()))
      return failure();
    chooseStream();
    if (!chooseRuns() && (failed(chooseWorkgroup()) || failed(fitMemories())))
      return failure();
    explain();
    return plan;
  }

private:
  std::optional<Shape> asked(StringRef directive) {
    auto sizes = forall->getAttrOfType<DenseI64ArrayAttr>(directive);
    if (!sizes)
      return std::nullopt;
    // A statement that lacks a dimension gets its share along the last one that it has.
    Shape shape = {1, 1, 1};
    for (int dimension = 0; dimension < 3; ++dimension)
      shape[std::min(dimension, dimensions - 1)] *= sizes[dimension];
    return shape;
  }

  std::optional<int64_t> trips(int dimension) {
    size_t axis = forall.getBegins().size() - 1 - dimension;
    return tripsOf(forall.getBegins()[axis], forall.getEnds()[axis]);
  }

  /// The dimension that could be streamed.
  int slowDimension() {
    int slow = dimensions - 1;
    bool isPossible =
        slow > 0 && (!askedWorkgroup || (*askedWorkgroup)[slow] == 1) &&
        (askedPerThread ? (*askedPerThread)[slow] > 1
                        : trips(slow).value_or(minPlanesToStream) >= minPlanesToStream);
    return isPossible ? slow : Footprint::noDimension;
  }

  static bool fitsWindow(const Footprint &column, unsigned axis) {
    int64_t length = column.reach(axis).size();
    return length <= maxWindow && length <= 2 * column.countCells();
  }

  /// What a point would still load if it had windows along the slow dimension.
  int64_t loadsWithWindows(const Footprint &footprint) {
    int64_t loads = footprint.countCells();
    if (std::optional<unsigned> axis = footprint.axisAlong(slowDimension()))
      for (const Footprint &column : footprint.columns(axis))
        loads -= fitsWindow(column, *axis) ? column.countCells() - 1 : 0;
    return loads;
  }

  /// Inside a `fn`, a read has the label of the parameter, and in a called kernel that is all that
  /// the directive knows.
  SmallVector<Value> arraysCalled(StringRef name) {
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

  LogicalResult chooseStaged() {
    if (!askedStages) {
      for (const Footprint &footprint : footprints) {
        if (footprint.axes.back().dimension != 0 || footprint.countCells() == 1)
          continue;
        if (int64_t loads = loadsWithWindows(footprint); loads >= minLoadsToStage)
          staged.insert(&footprint);
        else if (loads > 1)
          noteDeclined(forall, formatv("LDS for `{0}`: the cache serves its {1} loads a point",
                                       footprint.name(), loads));
      }
      return success();
    }
    for (StringRef name : askedStages.getAsValueRange<StringAttr>()) {
      SmallVector<Value> arrays = arraysCalled(name);
      bool isFound = false;
      for (const Footprint &footprint : footprints)
        if (llvm::is_contained(arrays, footprint.array)) {
          staged.insert(&footprint);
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

  void chooseStream() {
    int slow = slowDimension();
    // A barrier for every single row would cost more than the rows of a tile's halo.
    if (slow == Footprint::noDimension || (slow == 1 && !staged.empty()))
      return;
    int64_t loads = 0, saved = 0, span = 0;
    for (const Footprint &footprint : footprints) {
      std::optional<unsigned> axis = footprint.axisAlong(slow);
      if (!axis)
        continue;
      int64_t cells = footprint.countCells(), planes = footprint.reach(*axis).size();
      int64_t own = cells - (staged.contains(&footprint) ? std::max<int64_t>(cells / planes, 1)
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
    plan.stream = slow;
    // Each walk begins by loading `span` planes that another workgroup has too.
    plan.planes = askedPerThread ? Reach{(*askedPerThread)[slow], (*askedPerThread)[slow]}
                                 : Reach{4 * span, std::max<int64_t>(8 * span, 32)};
  }

  LogicalResult chooseWorkgroup() {
    Shape &workgroup = plan.workgroup;
    if (askedWorkgroup) {
      workgroup = *askedWorkgroup;
      if (plan.threads() > limits.maxThreads)
        return refuse(forall,
                      formatv("`@workgroup` asks for {0} threads, but the target allows {1}",
                              plan.threads(), limits.maxThreads));
      for (auto [dimension, most] : llvm::enumerate(limits.maxShape))
        if (workgroup[dimension] > most)
          return refuse(forall,
                        formatv("`@workgroup` asks for {0} threads along {1}, but the target "
                                "allows {2}",
                                workgroup[dimension], "xyz"[dimension], most));
      return success();
    }
    int64_t threads = std::min<int64_t>(plan.stream == 1 ? preferredStreamingRow : preferredThreads,
                                        std::bit_floor(uint64_t(limits.maxThreads)));
    auto covering = [&](int dimension, int64_t most) -> int64_t {
      int64_t run = dimension == 0 ? plan.run : 1;
      int64_t outputs = llvm::divideCeilSigned(trips(dimension).value_or(most * run), run);
      return std::bit_ceil(uint64_t(std::min(outputs, most)));
    };
    int64_t height = dimensions > 1 && plan.stream != 1 ? covering(1, threads) : 1;
    int64_t row = plan.run > 1 ? laneGroup : preferredRow;
    workgroup[0] = covering(0, std::max(std::min(row, threads), threads / height));
    workgroup[1] = std::min(height, threads / workgroup[0]);
    workgroup[0] = std::max(workgroup[0], laneGroup / workgroup[1]);
    return success();
  }

  /// Takes the most outputs a thread for which all fits. Returns whether it does.
  bool chooseOutputs() {
    int tall = std::min(dimensions - 1, 1);
    plan.perThread = askedPerThread.value_or(Shape{1, 1, 1});
    if (plan.streams())
      plan.perThread[plan.stream] = 1;
    int64_t &outputs = plan.perThread[tall];
    if (!askedPerThread && !staged.empty())
      while (outputs < (plan.run > 1 ? preferredRuns : preferredOutputs) &&
             trips(tall).value_or(INT64_MAX) > plan.tile(tall))
        outputs *= 2;
    for (; !assignMemories() || ldsBytes() > limits.preferredLdsBytes(); outputs /= 2)
      if (askedPerThread || outputs == 1)
        return false;
    return true;
  }

  /// With runs, a read that no window or stage serves would touch every fourth cell.
  bool chooseRuns() {
    if (!rows || askedWorkgroup || askedPerThread)
      return false;
    int64_t longest = longestRun(forall, footprints, *rows);
    for (plan.run = staged.empty() ? longest : std::min(longest, shortRun);
         plan.run > 1 && plan.run >= std::min(longest, shortRun); plan.run /= 2)
      if (trips(0).value_or(INT64_MAX) >= plan.run * laneGroup && succeeded(chooseWorkgroup()) &&
          chooseOutputs()) {
        plan.lead = llvm::mod(getConstantIntValue(forall.getBegins().back()).value_or(0), plan.run);
        plan.rows = *rows;
        return true;
      }
    plan.run = 1;
    return false;
  }

  /// Tries fewer outputs a thread, and then fewer arrays in LDS.
  LogicalResult fitMemories() {
    while (true) {
      chooseOutputs();
      int64_t bytes = ldsBytes();
      if (askedStages || staged.empty()) {
        if (bytes <= limits.ldsBytesPerWorkgroup)
          return success();
        return refuse(
            forall,
            formatv("the directives need {0} bytes of LDS, but the target allows "
                    "{1}; use a smaller `@workgroup` or `@per_thread`, or `@stage` fewer arrays",
                    bytes, limits.ldsBytesPerWorkgroup));
      }
      if (bytes <= limits.preferredLdsBytes())
        return success();
      const Plan::Stage *largest = llvm::max_element(
          plan.stages, [](auto &lhs, auto &rhs) { return bytesOf(lhs) < bytesOf(rhs); });
      noteDeclined(forall, formatv("LDS for `{0}`: its tile would take {1} bytes",
                                   largest->footprint.name(), bytesOf(*largest)));
      staged.remove(staged[largest - plan.stages.begin()]);
    }
  }

  static int64_t bytesOf(const Plan::Stage &stage) {
    return ldsBytesOf(stage.shape, stage.footprint.valueType());
  }

  int64_t ldsBytes() {
    int64_t bytes = llvm::sum_of(llvm::map_range(plan.stages, bytesOf));
    forall.walk([&](ir::AccumulateOp) { bytes += 8 * plan.threads() / plan.shufflingLanes(); });
    return bytes;
  }

  /// Returns whether every window that saves loads got its registers.
  bool assignMemories() {
    plan.windows.clear();
    plan.stages.clear();
    registers = 0;
    hasAllWindows = true;
    for (const Footprint *footprint : staged)
      addStage(*footprint);
    SmallVector<Footprint, 0> singles;
    for (const Footprint &footprint : footprints) {
      std::optional<unsigned> axis = footprint.axisAlong(plan.stream);
      if (staged.contains(&footprint) || !footprint.axisAlong(0))
        continue;
      if (plan.run > 1)
        hasAllWindows &= addWindowsOfRuns(footprint, axis);
      if (plan.run > 1 || (plan.streams() && !axis))
        continue;
      for (const Footprint &column : footprint.columns(axis))
        if (column.countCells() == 1)
          singles.push_back(column);
        else if (fitsWindow(column, *axis))
          hasAllWindows &= addWindow(column, column.reach(*axis));
    }
    // Loads that are made together, before the barrier, wait for memory only once.
    for (Footprint &single : singles) {
      std::optional<unsigned> axis = single.axisAlong(plan.stream);
      if ((plan.outputs() > 1 || !plan.stages.empty()) &&
          single.uses[0].read->getParentOp() == forall)
        addWindow(single, axis ? single.reach(*axis) : Reach());
    }
    return hasAllWindows;
  }

  bool addWindowsOfRuns(const Footprint &footprint, std::optional<unsigned> axis) {
    unsigned x = *footprint.axisAlong(0);
    return llvm::none_of(footprint.uses, [](auto &use) { return use.isInLoop(); }) &&
           llvm::all_of(footprint.columns(axis, x), [&](const Footprint &sheet) {
             return (!axis || fitsWindow(sheet, *axis)) && sheet.reach(x).size() <= maxWindow &&
                    addWindow(sheet, axis ? sheet.reach(*axis) : Reach());
           });
  }

  bool addWindow(const Footprint &footprint, Reach reach) {
    unsigned x = *footprint.axisAlong(0);
    std::optional<unsigned> axis = footprint.axisAlong(plan.stream);
    Plan::Window window{footprint, reach, footprint.reach(x)};
    // A cell takes a register from its load until its last use, which is early beside a star.
    int64_t cells = 0;
    for (int64_t cell = window.across.low; cell < window.across.high + plan.run; ++cell) {
      int64_t oldest = reach.high;
      for (const Footprint::Use &use : footprint.uses)
        if (axis && cell >= use.offsets[x].low && cell < use.offsets[x].low + plan.run)
          oldest = std::min(oldest, use.offsets[*axis].low);
      cells += reach.high - oldest + 1;
    }
    int64_t needed = plan.outputs() * cells * registersOf(footprint.valueType());
    if (registers + needed > registersForCells)
      return false;
    registers += needed;
    plan.windows.push_back(window);
    return true;
  }

  void addStage(const Footprint &footprint) {
    Plan::Stage stage{footprint, {}, {}, std::nullopt};
    for (unsigned axis = 0; axis < footprint.axes.size(); ++axis)
      stage.reach.push_back(footprint.reach(axis));
    if (plan.run > 1 && footprint.axisAlong(0)) {
      stage.run = plan.run;
      Reach &reach = stage.reach.back();
      reach = {reach.low - llvm::mod(reach.low, plan.run),
               reach.high + llvm::mod(-reach.high, plan.run)};
    }
    if (std::optional<unsigned> axis = footprint.axisAlong(plan.stream))
      moveLongestColumnToWindow(stage, *axis);
    for (auto [axis, reach] : llvm::zip(footprint.axes, stage.reach)) {
      // With a spare plane, the next one can be written while the others are still being read.
      int64_t more = axis.dimension == Footprint::noDimension ? 0
                     : axis.dimension == plan.stream          ? 1
                                                              : plan.tile(axis.dimension) - 1;
      stage.shape.push_back(reach.size() + more);
    }
    // Rows that lanes read at once must start in different banks.
    int64_t run = footprint.axes.back().dimension == 0 ? plan.workgroup[0] : 1;
    if (stage.shape.size() > 1 && run < laneGroup && std::has_single_bit(uint64_t(run)))
      stage.shape.back() = llvm::alignTo(stage.shape.back(), 2 * run, run);
    plan.stages.push_back(stage);
  }

  /// The arms of a star along the stream need no planes in LDS.
  void moveLongestColumnToWindow(Plan::Stage &stage, unsigned axis) {
    const Footprint &all = stage.footprint;
    SmallVector<Footprint, 0> columns = all.columns(axis);
    if (columns.size() < 2 || llvm::any_of(all.uses, [](auto &use) { return use.isInLoop(); }) ||
        !all.axisAlong(0) || !all.axisAlong(1))
      return;
    const Footprint &longest = *llvm::max_element(columns, [&](auto &lhs, auto &rhs) {
      return lhs.reach(axis).size() < rhs.reach(axis).size();
    });
    Footprint rest{all.array, all.axes, {}};
    for (const Footprint &column : columns)
      if (&column != &longest)
        llvm::append_range(rest.uses, column.uses);
    if (rest.reach(axis) == all.reach(axis) || all.reach(axis).size() > maxWindow ||
        longest.uses[0].offsets.back().low % stage.run != 0)
      return;
    if (!addWindow(longest, all.reach(axis))) {
      hasAllWindows = false;
      return;
    }
    stage.centre = plan.windows.size() - 1;
    stage.reach[axis] = rest.reach(axis);
    stage.footprint = rest;
  }

  void explain() {
    auto shape = [&](const Shape &sizes) {
      return describe(ArrayRef(sizes).take_front(dimensions));
    };
    noteApplied(forall, "workgroups of " + shape(plan.workgroup) + " threads");
    if (plan.outputs() > 1)
      noteApplied(forall, shape(plan.perThread) + " outputs a thread");
    if (plan.run > 1)
      noteApplied(forall, formatv("runs of {0} cells, each one access where aligned", plan.run));
    if (plan.streams())
      noteApplied(forall, formatv("streams along {0}, up to {1} cells a thread", "xyz"[plan.stream],
                                  plan.planes.high));
    for (const Plan::Window &window : plan.windows)
      if (window.reach.size() > 1)
        noteApplied(forall, formatv("a window of {0} cells of `{1}` in registers",
                                    window.reach.size(), window.footprint.name()));
    if (!hasAllWindows)
      noteDeclined(forall, "further register windows: they would not fit");
    for (const Plan::Stage &stage : plan.stages)
      noteApplied(forall, formatv("a tile of {0} cells of `{1}` in LDS", describe(stage.shape),
                                  stage.footprint.name()));
  }

  ir::ForallOp forall;
  const GpuLimits &limits;
  std::optional<SmallVector<Row>> rows;
  int dimensions;
  SmallVector<Footprint, 0> footprints;
  std::optional<Shape> askedWorkgroup, askedPerThread;
  ArrayAttr askedStages;

  llvm::SetVector<const Footprint *> staged;
  Plan plan;
  int64_t registers = 0;
  bool hasAllWindows = true;
};

} // namespace

FailureOr<Plan> choosePlan(ir::ForallOp forall, const GpuLimits &limits) {
  std::optional<SmallVector<Row>> rows = writtenRows(forall);
  if (rows)
    spellOutAdditions(forall, *rows);
  return Planner(forall, limits, rows).run();
}

} // namespace hpk::compiler
