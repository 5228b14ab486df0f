// Indices as sums of multiples: 2 * (i + N) - 1 is {i: 2, N: 2} and -1.
#pragma once

#include "compiler/ir/Builder.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace hpk::compiler {

struct Linear {
  /// No factor is 0.
  llvm::SmallMapVector<Value, int64_t, 4> terms;
  int64_t constant = 0;

  Linear operator+(const Linear &other) const;
  Linear operator-(const Linear &other) const { return *this + other * -1; }
  Linear operator*(int64_t factor) const;
  std::optional<int64_t> asConstant() const;
};

enum class Arithmetic : uint8_t {
  /// The form equals the value modulo 2^64, which is enough to find a cell.
  Wrapping,
  /// The form equals the value, as a proof about comparisons needs.
  Exact,
};

/// Whatever is not a sum or a multiple becomes a term of its own.
Linear linearize(Value index, Arithmetic arithmetic = Arithmetic::Wrapping);

/// `to - from`, if that is a constant.
std::optional<int64_t> distanceBetween(Value from, Value to);
inline bool isSameIndex(Value a, Value b) { return distanceBetween(a, b) == 0; }

/// The index of `loop` lies in begin..end.
struct LoopRange {
  Operation *loop;
  Value begin, end;
};
std::optional<LoopRange> rangeOf(Value index);

/// How often a loop over begin..end runs, if that is a constant.
std::optional<int64_t> tripsOf(Value begin, Value end);
/// Whether a box is known to have at most `limit` points. By default, so few that one thread is
/// done before a launch would be.
bool hasFewPoints(ValueRange begins, ValueRange ends, int64_t limit = 256);

bool isDefinedOutside(Value value, Operation *scope);
/// Whether `value` comes from outside `scope`, or by plain arithmetic from values that do.
bool isInvariant(Value value, Operation *scope);
/// Computes such a value again at the builder, which is outside `scope`.
Value hoist(Builder &b, Value value, Operation *scope);

/// Whether each term is invariant in `scope`, or is the index of a loop with invariant bounds.
bool hasInvariantBounds(const Linear &form, Operation *scope);
/// The least and the greatest value of such a form within `scope`, if none of its loops is empty.
std::pair<Index, Index> buildBounds(Builder &b, const Linear &form, Operation *scope);

/// `value`, and all that it comes from within `scope`.
llvm::SetVector<Value> sourcesOf(Value value, Operation *scope);
inline bool dependsOn(Value value, Value source, Operation *scope) {
  return sourcesOf(value, scope).contains(source);
}

/// The index of `forall` that `index` follows at a constant distance, if there is one.
struct Shift {
  BlockArgument index;
  int64_t offset;
};
std::optional<Shift> asShift(Value index, Operation *forall);

/// Whether no range of the box is empty.
Value buildHasPoints(Builder &b, ValueRange begins, ValueRange ends);

} // namespace hpk::compiler
