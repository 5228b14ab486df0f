// What the CPU's lowerings of a contraction share: kernels, flat memory, and loops over runs.
#pragma once

#include "compiler/conv/Algorithm.h"
#include "compiler/ir/Host.h"

namespace hpk::compiler {

using Indices = SmallVector<unsigned>;
using Coordinates = SmallVector<Value>;

struct Range {
  Index begin, end;
  Index size() const { return end - begin; }
};

inline Index roundUp(Index value, int64_t step) { return value.ceilDiv(step) * step; }

/// How a loop runs the last index of a run.
enum class Lanes : uint8_t {
  None,
  /// In vectors, and the rest under a mask, or as scalars where stores under a mask are slow.
  Exact,
  /// In whole vectors. Lanes past the end read zeros through `Lowering::read`, and may store into
  /// scratch memory that a later run overwrites.
  Padded,
};

class Lowering {
public:
  /// `b` is on the host, before the statement.
  Lowering(Builder &b, const Contraction &contraction, const Core &core);

  Coordinates origin() const { return Coordinates(contraction.indexCount(), b(0)); }
  Index extent(unsigned index) const { return b(contraction.extent(index)); }
  Index count(ArrayRef<unsigned> some) const { return contraction.count(b, some); }
  /// Leaves out those whose extent is known to be 1.
  Indices moving(ArrayRef<unsigned> some) const;
  Index resultCells() const;
  Index threads() const { return b(ir::ThreadsOp::create(b).getResult()); }

  /// An odd number of cache lines, so that rows this far apart fall into different sets.
  Index strideFor(Index cells) const { return (cells.ceilDiv(line) / 2 * 2 + 1) * line; }
  Value cellsOf(Value array) const;
  /// The flat position of a point's cell, if no rule applies.
  Index cellOf(const Operand &operand, Point point) const;
  /// Fetches the start of some rows into the second cache. They need not exist.
  void prefetch(Value memory, Index start, int64_t cells = 1, int rows = 1,
                Value stride = {}) const;

  host::KernelOp launch(StringRef suffix, Index tiles, function_ref<void(Index tile)> body) const;

  /// `range` is a multiple of `lanes` long.
  void inVectors(Range range, function_ref<void(Index)> body) const;
  /// The last vector is under a mask.
  void inLanes(Range range, function_ref<void(Index)> body) const;
  /// Cuts the positions `range` of the flattened indices `some` into runs of their last index, and
  /// sets the others in `point`. Adding `shift` to the last index gives the distance into `range`.
  void forEachRun(ArrayRef<unsigned> some, Range range, Coordinates &point,
                  function_ref<void(Range run, Index shift)> body) const;
  /// Sets the last of `some` in `point`.
  void alongRun(ArrayRef<unsigned> some, Range run, Lanes how, Coordinates &point,
                function_ref<void(Index last)> body);
  /// Both of these.
  void forEach(ArrayRef<unsigned> some, Range range, Lanes how, Coordinates &point,
               function_ref<void(Index distance)> body);

  /// Gives the type of the sum.
  Value read(const Operand &factor, Point point, ArrayRef<unsigned> overhanging = {}) const;

  Builder &b;
  const Contraction &contraction;
  Core core;
  /// Of the sum, and so of all scratch memory.
  Type type;
  /// The cells in a vector, a cache line and the two caches.
  int64_t lanes, line, l1, l2;

private:
  /// In the last vector of a padded run: whether the lane is within the run.
  Value isLive;
};

} // namespace hpk::compiler
