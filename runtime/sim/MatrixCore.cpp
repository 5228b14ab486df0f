#include "runtime/sim/MatrixCore.h"

#include "runtime/sim/Fault.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

namespace hpk::sim {
namespace {

//===--- Which entry lane l holds in element e --------------------------------------------------===

struct Entry {
  int row, column;
};
using Layout = Entry (*)(int l, int e);

template <int Rows, int Elements>
Entry mfmaA(int l, int e) {
  return {l % Rows, Elements * (l / Rows) + e};
}
Entry mfma16C(int l, int e) { return {4 * (l / 16) + e, l % 16}; }
Entry mfma32C(int l, int e) { return {8 * (e / 4) + 4 * (l / 32) + e % 4, l % 32}; }
Entry mfmaF64C(int l, int e) { return {4 * e + l / 16, l % 16}; }
Entry mmacC(int l, int e) { return {l % 16, 4 * e + l / 16}; }
Entry rdna3A(int l, int e) { return {l % 16, e}; }
Entry rdna3C(int l, int e) { return {2 * e + l / 16, l % 16}; }
Entry rdna4A(int l, int e) { return {l % 16, 8 * (e / 4) + 4 * (l / 16) + e % 4}; }
Entry rdna4C(int l, int e) { return {8 * (l / 16) + e, l % 16}; }
Entry mma16A(int l, int e) { return {l / 4 + 8 * (e / 2 % 2), 2 * (l % 4) + e % 2 + 8 * (e / 4)}; }
Entry mma16B(int l, int e) { return {2 * (l % 4) + e % 2 + 8 * (e / 2), l / 4}; }
Entry mma8A(int l, int e) { return {l / 4 + 8 * (e % 2), l % 4 + 4 * (e / 2)}; }
Entry mma8B(int l, int e) { return {l % 4 + 4 * e, l / 4}; }
Entry mmaC(int l, int e) { return {l / 4 + 8 * (e / 2), 2 * (l % 4) + e % 2}; }

using Type = MatrixInstruction::Type;
using enum Type;

struct Description {
  const char *name;
  Type type;
  int m, n, k, lanes;
  /// Without `b`, it is the transpose of `a`.
  Layout a, c, b = nullptr;
  /// Of each entry of A and B: one in each half of the wave.
  int copies = 1;
};

/// In the order of `Multiply`.
// clang-format off
constexpr Description descriptions[] = {
  {"mfma_16x16x16_f16",        F16,  16, 16, 16, 64, mfmaA<16, 4>, mfma16C},
  {"mfma_16x16x16_bf16",       Bf16, 16, 16, 16, 64, mfmaA<16, 4>, mfma16C},
  {"mfma_32x32x8_f16",         F16,  32, 32,  8, 64, mfmaA<32, 4>, mfma32C},
  {"mfma_32x32x8_bf16",        Bf16, 32, 32,  8, 64, mfmaA<32, 4>, mfma32C},
  {"mfma_16x16x8_tf32",        Tf32, 16, 16,  8, 64, mfmaA<16, 2>, mfma16C},
  {"mfma_16x16x4_f32",         F32,  16, 16,  4, 64, mfmaA<16, 1>, mfma16C},
  {"mfma_32x32x2_f32",         F32,  32, 32,  2, 64, mfmaA<32, 1>, mfma32C},
  {"mfma_16x16x4_f64",         F64,  16, 16,  4, 64, mfmaA<16, 1>, mfmaF64C},
  {"mmac_16x16x16_f16",        F16,  16, 16, 16, 64, mfmaA<16, 4>, mmacC},
  {"mmac_16x16x16_bf16",       Bf16, 16, 16, 16, 64, mfmaA<16, 4>, mmacC},
  {"mmac_16x16x4_f32",         F32,  16, 16,  4, 64, mfmaA<16, 1>, mmacC},
  {"mmac_16x16x8_f32",         F32,  16, 16,  8, 64, mfmaA<16, 2>, mmacC},
  {"wmma_16x16x16_f16",        F16,  16, 16, 16, 32, rdna3A,       rdna3C, nullptr, 2},
  {"wmma_16x16x16_bf16",       Bf16, 16, 16, 16, 32, rdna3A,       rdna3C, nullptr, 2},
  {"wmma_16x16x16_f16_gfx12",  F16,  16, 16, 16, 32, rdna4A,       rdna4C},
  {"wmma_16x16x16_bf16_gfx12", Bf16, 16, 16, 16, 32, rdna4A,       rdna4C},
  {"mma_16x8x16_f16",          F16,  16,  8, 16, 32, mma16A,       mmaC,   mma16B},
  {"mma_16x8x16_bf16",         Bf16, 16,  8, 16, 32, mma16A,       mmaC,   mma16B},
  {"mma_16x8x8_tf32",          Tf32, 16,  8,  8, 32, mma8A,        mmaC,   mma8B},
};
// clang-format on
static_assert(std::size(descriptions) == size_t(Multiply::Mma16x8x8Tf32) + 1);

constexpr int maxFactorEntries = 256;

/// In the order of the registers.
std::vector<Entry> entriesOf(Layout layout, int lanes, int count, bool transposed) {
  std::vector<Entry> entries;
  for (int lane = 0; lane < lanes; ++lane)
    for (int element = 0; element < count / lanes; ++element) {
      Entry entry = layout(lane, element);
      entries.push_back(transposed ? Entry{entry.column, entry.row} : entry);
    }
  return entries;
}

} // namespace

/// An instruction, prepared so that the sums can stay where they are.
///
/// A run is `width` neighbouring elements of C that lie in one column. For each k, it gains a
/// vector of A times a scalar of B, and the factors are rearranged to suit. Where neighbours lie in
/// one row, the same is done for the transposed product.
struct MatrixCore::Unit : Description {
  Unit(const Description &description, bool flushes) : Description(description), flushes(flushes) {
    isTransposed = c(0, 0).row == c(0, 1).row;
    std::vector<Entry> sums = entriesOf(c, lanes, m * n, isTransposed);
    while (sums[width].column == sums[0].column)
      ++width;

    std::map<int, int> placeOfRow;
    for (size_t i = 0; i < sums.size(); ++i) {
      int rows = int(placeOfRow.size());
      placeOfRow.try_emplace(sums[i].row, rows / width * width * k + rows % width);
      if (i % width == 0)
        runs.push_back({placeOfRow[sums[i].row], sums[i].column * k});
    }

    // Both with k as the column.
    std::vector<Entry> ofA = entriesOf(a, lanes / copies, m * k, false);
    std::vector<Entry> ofB = b ? entriesOf(b, lanes / copies, n * k, true) : ofA;
    for (Entry entry : isTransposed ? ofB : ofA)
      vectorPlaces.push_back(placeOfRow[entry.row] + entry.column * width);
    for (Entry entry : isTransposed ? ofA : ofB)
      scalarPlaces.push_back(entry.row * k + entry.column);
  }

  /// Where its factors start.
  struct Run {
    int vectors, scalars;
  };

  bool flushes, isTransposed;
  int width = 1;
  std::vector<Run> runs;
  /// Where each entry of the two factors goes.
  std::vector<uint16_t> vectorPlaces, scalarPlaces;
};

namespace {

//===--- Arithmetic, in loops that the compiler turns into vector code --------------------------===

using Unit = MatrixCore::Unit;

template <class T>
[[gnu::always_inline]] inline T elementOf(const unsigned char *registers, size_t index) {
  T value;
  std::memcpy(&value, registers + index * sizeof value, sizeof value);
  return value;
}

[[gnu::always_inline]] inline float flushed(float value, float smallestKept) {
  return std::abs(value) < smallestKept ? std::copysign(0.0f, value) : value;
}

/// The exponents' biases differ by 112. A subnormal is its fraction times 2^-24.
[[gnu::always_inline]] inline float fromF16(uint32_t bits) {
  uint32_t size = bits & 0x7fff, bias = size >= 0x7c00 ? 224 : 112;
  uint32_t wide = size < 0x400 ? std::bit_cast<uint32_t>(float(int(size)) * 0x1p-24f)
                               : (size << 13) + (bias << 23);
  return std::bit_cast<float>(wide | (bits & 0x8000) << 16);
}

template <class Real>
[[gnu::always_inline]] inline void readFactor(const Unit &unit, const unsigned char *registers,
                                              const std::vector<uint16_t> &places, Real *matrix) {
  Real values[maxFactorEntries];
  size_t count = places.size();
  float smallest = !unit.flushes ? 0 : unit.type == F16 ? 0x1p-14f : 0x1p-126f;
  if (unit.type == F16)
    for (size_t i = 0; i < count; ++i)
      values[i] = flushed(fromF16(elementOf<uint16_t>(registers, i)), smallest);
  else if (unit.type == Bf16)
    for (size_t i = 0; i < count; ++i)
      values[i] = flushed(std::bit_cast<float>(uint32_t(elementOf<uint16_t>(registers, i)) << 16),
                          smallest);
  else if (unit.type == Tf32)
    for (size_t i = 0; i < count; ++i)
      values[i] = std::bit_cast<float>(elementOf<uint32_t>(registers, i) & ~0x1fffU);
  else
    std::memcpy(values, registers, count * sizeof(Real));
  const uint16_t *to = places.data();
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i)
    matrix[to[i]] = values[i];
}

/// Adds the products in the order of k. How the chips round within one instruction is not known.
template <class Real, int Width>
[[gnu::always_inline]] inline void multiplyAs(const Unit &unit, MatrixRegisters &registers) {
  // NOLINTNEXTLINE(modernize-use-using): gcc drops the attribute from a dependent alias.
  typedef Real Vector __attribute__((vector_size(Width * sizeof(Real)), may_alias));
  alignas(64) Real vectors[maxFactorEntries], scalars[maxFactorEntries];
  readFactor(unit, unit.isTransposed ? registers.b : registers.a, unit.vectorPlaces, vectors);
  readFactor(unit, unit.isTransposed ? registers.a : registers.b, unit.scalarPlaces, scalars);

  // Several runs at a time hide the latency of an addition.
  constexpr int together = 4;
  const Unit::Run *runs = unit.runs.data();
  const auto *c = reinterpret_cast<const Vector *>(registers.c);
  auto *d = reinterpret_cast<Vector *>(registers.d);
  for (size_t first = 0, count = unit.runs.size(), depth = unit.k; first < count;
       first += together) {
    Vector sums[together] = {c[first], c[first + 1], c[first + 2], c[first + 3]};
    for (size_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
      for (int i = 0; i < together; ++i)
        sums[i] += reinterpret_cast<const Vector *>(vectors + runs[first + i].vectors)[k] *
                   scalars[runs[first + i].scalars + k];
    }
#pragma GCC unroll 4
    for (int i = 0; i < together; ++i)
      d[first + i] = sums[i];
  }

  if (unit.flushes && sizeof(Real) == sizeof(float))
    for (size_t i = 0, count = unit.runs.size() * Width; i < count; ++i) {
      float sum = flushed(elementOf<float>(registers.d, i), std::numeric_limits<float>::min());
      std::memcpy(registers.d + i * sizeof sum, &sum, sizeof sum);
    }
}

#ifdef __x86_64__
[[gnu::target_clones("avx512f", "fma", "default")]]
#endif
void compute(const Unit &unit, MatrixRegisters &registers) {
  if (unit.type == F64)
    multiplyAs<double, 4>(unit, registers);
  else if (unit.width == 2)
    multiplyAs<float, 2>(unit, registers);
  else if (unit.width == 4)
    multiplyAs<float, 4>(unit, registers);
  else if (unit.width == 8)
    multiplyAs<float, 8>(unit, registers);
  else
    multiplyAs<float, 16>(unit, registers);
}

/// A lane of the upper half whose vector differs from that of the lane 16 below, or -1.
int findUnequalCopy(const unsigned char *factor) {
  constexpr int half = 16, laneBytes = 32;
  const unsigned char *upper = factor + half * laneBytes;
  if (std::equal(factor, upper, upper))
    return -1;
  return half + int(std::mismatch(factor, upper, upper).first - factor) / laneBytes;
}

} // namespace

MatrixCore::MatrixCore(const Target &target) : targetName(target.name) {
  for (const Description &description : descriptions) {
    auto listed = std::ranges::find(target.matrixInstructions, std::string_view(description.name),
                                    &MatrixInstruction::name);
    units.push_back(listed == target.matrixInstructions.end()
                        ? nullptr
                        : std::make_unique<Unit>(description, listed->flushesSubnormals));
  }
}

MatrixCore::~MatrixCore() = default;

int MatrixCore::multiply(Multiply instruction, MatrixRegisters &registers, int firstLane,
                         Site site) {
  const Unit *unit = units[size_t(instruction)].get();
  if (!unit)
    throw Fault(firstLane, site,
                "unknown instruction: " + targetName + " has no `" +
                    descriptions[size_t(instruction)].name +
                    "`; the kernel was compiled for another target");
  if (unit->copies == 2)
    for (const unsigned char *factor : {registers.a, registers.b})
      if (int lane = findUnequalCopy(factor); lane >= 0)
        throw Fault(firstLane + lane, site,
                    std::string("unequal halves: its ") + (factor == registers.a ? "A" : "B") +
                        " differs from that of lane " + std::to_string(firstLane + lane - 16) +
                        ", but `" + unit->name + "` needs the same in both");
  compute(*unit, registers);
  return 2 * unit->m * unit->n * unit->k;
}

} // namespace hpk::sim
