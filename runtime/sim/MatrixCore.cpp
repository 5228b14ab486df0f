#include "runtime/sim/MatrixCore.h"

#include "runtime/sim/Fault.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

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

constexpr int maxFactorEntries = 256, maxSumEntries = 1024;

/// For each entry in the order of the registers, its place in the matrix row by row.
std::vector<uint16_t> placesOf(Layout layout, bool transposed, int rows, int columns, int lanes) {
  std::vector<uint16_t> places;
  for (int lane = 0; lane < lanes; ++lane)
    for (int element = 0; element < rows * columns / lanes; ++element) {
      auto [row, column] = layout(lane, element);
      places.push_back(transposed ? column * columns + row : row * columns + column);
    }
  return places;
}

} // namespace

struct MatrixCore::Unit : Description {
  Unit(const Description &description, bool flushes)
      : Description(description), flushes(flushes),
        aPlaces(placesOf(a, false, m, k, lanes / copies)),
        bPlaces(placesOf(b ? b : a, !b, k, n, lanes / copies)),
        cPlaces(placesOf(c, false, m, n, lanes)) {}

  bool flushes;
  std::vector<uint16_t> aPlaces, bPlaces, cPlaces;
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
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i)
    matrix[places[i]] = values[i];
}

/// Adds the products in the order of k. How the chips round within one instruction is not known.
template <class Real, int N>
[[gnu::always_inline]] inline void multiplyAs(const Unit &unit, MatrixRegisters &registers) {
  // NOLINTNEXTLINE(modernize-use-using): gcc drops the attribute from a dependent alias.
  typedef Real Row __attribute__((vector_size(N * sizeof(Real)), may_alias));
  alignas(Row) Real a[maxFactorEntries], b[maxFactorEntries], sums[maxSumEntries];
  readFactor(unit, registers.a, unit.aPlaces, a);
  readFactor(unit, registers.b, unit.bPlaces, b);
  const uint16_t *places = unit.cPlaces.data();
  int count = unit.m * N, depth = unit.k;
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i)
    sums[places[i]] = elementOf<Real>(registers.c, i);

  constexpr int together = 4;
  for (int first = 0; first < unit.m; first += together) {
    Row rows[together];
    std::memcpy(rows, sums + first * N, sizeof rows);
    for (int k = 0; k < depth; ++k)
#pragma GCC unroll 4
      for (int i = 0; i < together; ++i)
        rows[i] += a[(first + i) * depth + k] * reinterpret_cast<const Row *>(b)[k];
    std::memcpy(sums + first * N, rows, sizeof rows);
  }

  if (unit.flushes && sizeof(Real) == sizeof(float))
    for (int i = 0; i < count; ++i)
      sums[i] = flushed(float(sums[i]), std::numeric_limits<float>::min());
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i)
    std::memcpy(registers.d + i * sizeof(Real), &sums[places[i]], sizeof(Real));
}

#ifdef __x86_64__
[[gnu::target_clones("avx512f", "fma", "default")]]
#endif
void compute(const Unit &unit, MatrixRegisters &registers) {
  if (unit.type == F64)
    multiplyAs<double, 16>(unit, registers);
  else if (unit.n == 8)
    multiplyAs<float, 8>(unit, registers);
  else if (unit.n == 16)
    multiplyAs<float, 16>(unit, registers);
  else
    multiplyAs<float, 32>(unit, registers);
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
