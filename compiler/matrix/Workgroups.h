// What the kernels for contractions share around their main loops: the launch, and the way from a
// lane's sums to the statement's epilogue.
#pragma once

#include "compiler/ir/Host.h"
#include "compiler/matrix/MatrixUnit.h"
#include "compiler/matrix/Odometer.h"

#include "mlir/IR/Matchers.h"

namespace hpk::compiler {

/// A point with 0 for every index, which is right for those of extent 1.
SmallVector<Value> originOf(Builder &b, const Contraction &contraction);
/// Without those of extent 1.
SmallVector<unsigned> varying(const Contraction &contraction, ArrayRef<unsigned> indices);

inline bool isTrue(Value condition) { return matchPattern(condition, m_One()); }
inline bool isFalse(Value condition) { return matchPattern(condition, m_Zero()); }

struct JobAxis {
  StringRef name;
  Index count;
};
struct Thread {
  Index number, wave, lane;
};

/// Builds a kernel with a workgroup of `waves` waves for each point of a box, whose last axis runs
/// fastest. `body` gets that point.
host::KernelOp launchJobs(Builder &b, const Target &target, StringRef label, ArrayRef<JobAxis> axes,
                          int64_t waves, function_ref<void(Thread, ArrayRef<Index>)> body);

/// A builder just before the kernel that `b` is in.
Builder hostOf(Builder &b);

/// On the host: an array's flat memory, for a loop that steps through it.
Value cellsOf(Builder &b, const Twine &name, Value array);

/// LDS of `bytes`, and views of it that must be used at different times.
Value allocateSharedRoom(Builder &b, int64_t bytes);
Value viewAs(Builder &b, Value room, const Twine &name, Type element, int64_t firstByte,
             int64_t bytes);

/// Blocks of sums in registers, all 0.
Value allocateSums(Builder &b, const MatrixUnit &unit, ArrayRef<int64_t> shape);

Value elementOf(Builder &b, Value vector, Index position);
/// The registers `pieces[place...][0]`, `pieces[place...][1]` and so on.
SmallVector<Value, 2> piecesOf(Builder &b, Value pieces, ValueRange place);

/// The rows or the columns of a workgroup, from `first` on.
class OwnRange {
public:
  OwnRange(Builder &b, const Odometer &odometer, StringRef name, Index first);

  /// Sets the indices of number `own` in `point`, and tells whether it exists.
  Value place(Index own, MutableArrayRef<Value> point) const;
  /// Runs `body` for those of the `length` from `own` on that exist, with their places in
  /// that run. A whole run has no tests within it, so that its stores can merge into wide ones.
  void forEach(Index own, int64_t length, SmallVector<Value> point,
               function_ref<void(Index, Point)> body) const;

  Index first;
  Odometer::Digits digits;

private:
  Builder &b;
  const Odometer &odometer;
  StringRef name;
};

} // namespace hpk::compiler
