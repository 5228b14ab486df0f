// The transformed filter of a fused Winograd kernel, in the order in which its lanes want it.
//
// No two waves of a workgroup need the same part, so it goes straight to registers:
//
//   u[product, column tile][run][point][cell][row of the instruction's blocks][term of the cell]
//
// Zeros follow, which stand in for the pixels beyond the image.
#pragma once

#include "compiler/matrix/Factor.h"
#include "compiler/matrix/WinogradPlan.h"
#include "compiler/matrix/Workgroups.h"

namespace hpk::compiler {

/// The first coefficient in a row of the input transform that is not 0. The waves divide their row
/// by it, which saves them a multiplication, and the filter makes up for that.
double leadOf(const Transform &input, int row);

class WinogradFilter {
public:
  /// Builds the launch that transforms it, on the host.
  WinogradFilter(Builder &b, const WinogradPlan &plan, const Odometer &batch,
                 const Odometer &columns, const Factor &image);

  /// In the kernel: where a thread's cells begin, for the job's `product` and `columnTile`.
  Index startOf(Builder &b, Index product, Index columnTile, Thread thread) const;
  /// A piece of a block, for the wave's point number `point`.
  Value load(Builder &b, Index start, Index run, Index point, Index block,
             MatrixUnit::Side::Piece piece) const;

  Index columnTiles;
  /// Their `cells` are the filter's.
  Factor::Zeros zeros;

private:
  SmallVector<Value> transform(Builder &b, SmallVector<Value> point, Value exists) const;
  int64_t valuesPerPoint() const { return plan.columns() * plan.unit.termsPerRun(); }
  int64_t points() const { return plan.waves() * plan.problem->across.cells; }

  const WinogradPlan &plan;
  Index runs;
};

} // namespace hpk::compiler
