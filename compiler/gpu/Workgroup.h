// The pieces that every kernel for a GPU is built from: its threads and its memories.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

/// Numbers for x, y and z.
using Shape = std::array<int64_t, 3>;

/// Divides every wave size, so that the same source runs on all GPUs.
constexpr int64_t laneGroup = 32;
/// The 32-bit registers of a thread that may hold cells. More would cost waves, and then spill.
constexpr int64_t registersForCells = 64;

/// What the passes know of the target.
struct GpuLimits {
  int64_t maxThreads;
  /// Along x, y and z. Empty for no limit.
  ArrayRef<int64_t> maxWorkgroups, maxShape;
  int64_t ldsBytesPerWorkgroup, ldsBytesPerUnit, computeUnits;

  /// Two workgroups should share a unit, so that one works while the other waits at a barrier.
  int64_t preferredLdsBytes() const { return std::min(ldsBytesPerWorkgroup, ldsBytesPerUnit / 2); }
  int64_t gridLimit(int dimension, const Shape &workgroup) const;
};

int64_t bytesOfValue(Type type);
inline int64_t registersOf(Type type) { return (bytesOfValue(type) + 3) / 4; }
int64_t ldsBytesOf(ArrayRef<int64_t> shape, Type type);
/// `64 x 4`, for notes.
std::string describe(ArrayRef<int64_t> shape);

Index threadId(Builder &b, const Shape &workgroup, int dimension);
/// Counts through the whole workgroup, x fastest.
Index threadNumber(Builder &b, const Shape &workgroup);

Value allocateLds(Builder &b, const Twine &name, ArrayRef<int64_t> shape, Type type);
/// Stays in registers as long as only constants and `unrolled` loops index it.
Value allocateRegisters(Builder &b, const Twine &name, ArrayRef<int64_t> shape, Type type);
/// A loop over 0..trips that the vendor's compiler must leave one, since it is seldom run.
void rolled(Builder &b, StringRef name, int64_t trips, function_ref<void(Index)> body);
/// A loop over 0..trips that the vendor's compiler must unroll.
void unrolled(Builder &b, StringRef name, int64_t trips, function_ref<void(Index)> body);

} // namespace hpk::compiler
