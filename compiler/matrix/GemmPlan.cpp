#include "compiler/matrix/GemmPlan.h"

#include "compiler/matrix/Factor.h"
#include "compiler/matrix/Workgroups.h"

namespace hpk::compiler {

/// Beyond this many terms, one running sum in f32 comes near an error of 1e-5.
constexpr int64_t maxTermsInOneSum = 8192;
/// Fewer steps do not pay for a workgroup's start and end, and for joining the parts.
constexpr int64_t minStepsPerPart = 16, maxParts = 1024;

static Index bytesOf(Builder &b, const Operand &operand) {
  Index bytes = b(host::bytesOf(operand.element()));
  for (Value extent : ir::extentsOf(operand.array()))
    bytes = bytes * extent;
  return bytes;
}

GemmSizes::GemmSizes(Builder &b, const Contraction &c)
    : batch(c.count(b, c.batch)), rows(c.count(b, c.rows)), columns(c.count(b, c.columns)),
      terms(c.count(b, c.summed)), factorBytes(bytesOf(b, c.image) + bytesOf(b, c.filter)),
      resultBytes(batch * rows * columns * host::bytesOf(c.image.element())) {}

Index GemmPlan::stepsPerPart(Builder &b, const GemmSizes &sizes, const Target &target) const {
  Index steps = sizes.terms.ceilDiv(depth());
  Index tiles = sizes.batch * sizes.rows.ceilDiv(rows()) * sizes.columns.ceilDiv(columns());
  Index filling = (b(2 * unitsOf(target)) / tiles.max(1)).min(steps / minStepsPerPart);
  Index wanted = filling.max(sizes.terms.ceilDiv(maxTermsInOneSum)).min(maxParts);
  // The parts' sums take at most half the room of the factors.
  Index partBytes = sizes.batch * sizes.rows * sizes.columns * host::bytesOf(unit.sumType);
  return steps.ceilDiv(wanted.min(sizes.factorBytes / (partBytes * 2).max(1)).max(1)).max(1);
}

int64_t GemmPlan::registers(const Target &target) const {
  auto staged = [&](int64_t count, bool gathers) {
    // An address and a window's position, and what was loaded with its flags.
    int64_t each = 6 + (gathers ? unit.cellLength * 3 / 2 : 0) + unit.registersPerCell();
    return each * int64_t(llvm::divideCeil(count, target.waveSize));
  };
  size_t pieces = rowBlocks * unit.image.pieces.size() + columnBlocks * unit.filter.pieces.size();
  return rowBlocks * columnBlocks * unit.registersPerBlock() +
         int64_t(pieces) * unit.registersPerCell() + staged(rows(), gathersImage) +
         staged(columns(), gathersFilter) + 32;
}

StepWork GemmPlan::stepWork(const Target &target) const {
  auto staging = [&](int64_t count, bool gathers) {
    return (gathers ? 8 * unit.cellLength : 14) * int64_t(llvm::divideCeil(count, target.waveSize));
  };
  int64_t reads = runs() * int64_t(rowBlocks * unit.image.pieces.size() +
                                   columnBlocks * unit.filter.pieces.size());
  int64_t staged = (rows() + columns()) * cells * unit.cellBytes();
  return {.waves = waves,
          .matrixCycles = runs() * rowBlocks * columnBlocks * unit.cyclesPerRun(),
          .otherInstructions =
              reads + staging(rows(), gathersImage) + staging(columns(), gathersFilter) + 30,
          .overlaps = unit.instruction.overlapsVectorWork,
          .ldsBytes = staged + waves * reads * target.waveSize * unit.cellBytes(),
          .cacheBytes = staged};
}

Cost GemmPlan::seconds(Builder &b, const GemmSizes &sizes, const Target &target) const {
  Index steps = stepsPerPart(b, sizes, target);
  Index parts = sizes.terms.ceilDiv(steps * depth()).max(1);
  Index tiles = sizes.batch * sizes.rows.ceilDiv(rows()) * sizes.columns.ceilDiv(columns());
  int64_t ends = 200 + 5 * rowBlocks * columnBlocks * unit.instruction.c.elements();
  Cost cycles = Cost(b, steps) * stepWork(target).cycles(target) + ends * issueCycles(target);
  Cost main = secondsOfLaunch(target, tiles * parts, cycles,
                              Cost(b, sizes.factorBytes) + sizes.resultBytes);
  Cost join = secondsOfLaunch(target, b(0), Cost(b, 0), Cost(b, sizes.resultBytes) * parts * 4);
  return main + join * (parts - 1).min(1);
}

static GemmSizes typicalSizes(Builder &b, const Contraction &contraction) {
  GemmSizes sizes(b, contraction);
  auto assume = [&](Index &size, int64_t typical) { size = b(size.constant().value_or(typical)); };
  assume(sizes.batch, 1);
  assume(sizes.rows, 1 << 17);
  // Wider tiles would waste half their work on the common 64.
  assume(sizes.columns, 192);
  assume(sizes.terms, 1024);
  assume(sizes.factorBytes, 1 << 24);
  assume(sizes.resultBytes, 1 << 24);
  return sizes;
}

GemmPlan GemmPlan::choose(Builder &b, const Contraction &contraction, const Target &target) {
  GemmSizes sizes = typicalSizes(b, contraction);
  SmallVector<unsigned> summed = varying(contraction, contraction.summed);
  std::vector<GemmPlan> plans;
  for (const MatrixUnit &unit :
       MatrixUnit::all(target, factorType(contraction), contraction.sumType(), 16)) {
    auto gathers = [&](const Operand &operand) {
      return !Factor::mayBeWide(operand, summed) || *sizes.terms.constant() % unit.cellLength != 0;
    };
    for (int64_t across : {1, 2, 4})
      for (int64_t down : {1, 2, 4, 8})
        for (int64_t along : {1, 2, 4, 8})
          plans.push_back(
              {unit, across, down, along, gathers(contraction.image), gathers(contraction.filter)});
  }
  // Whatever its cells, the smallest plan fits any GPU.
  auto rank = [&](const GemmPlan &plan) {
    GemmPlan gathering = plan;
    gathering.gathersImage |= !contraction.count(b, contraction.summed).constant();
    gathering.gathersFilter |= gathering.gathersImage;
    int64_t excess = std::max({gathering.registers(target) - registersFor(target, 2),
                               plan.rows() - 128, plan.columns() - 128, int64_t(0)});
    return std::pair(excess, excess ? 0 : *plan.seconds(b, sizes, target).constant());
  };
  auto ranks = llvm::map_to_vector(plans, rank);
  return plans[llvm::min_element(ranks) - ranks.begin()];
}

} // namespace hpk::compiler
