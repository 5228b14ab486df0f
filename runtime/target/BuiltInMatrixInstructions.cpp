// The matrix instructions of each architecture. docs/targets.md says how sure each figure is.
#include "runtime/target/MatrixInstruction.h"

#include <cstdlib>

namespace hpk {
namespace {

using enum MatrixInstruction::Type;

/// Rows and columns. B is the transpose of A unless it is given.
struct Layouts {
  const char *aRow, *aColumn, *cRow, *cColumn, *bRow = aColumn, *bColumn = aRow;
};

// clang-format off
//                            A: i              k                 C: i              j
constexpr Layouts mfma16x16 {"l0 l1 l2 l3",    "e0 e1 l4 l5",    "e0 e1 l4 l5",    "l0 l1 l2 l3"};
constexpr Layouts mfma16x8  {"l0 l1 l2 l3",    "e0 l4 l5",       "e0 e1 l4 l5",    "l0 l1 l2 l3"};
constexpr Layouts mfma16x4  {"l0 l1 l2 l3",    "l4 l5",          "e0 e1 l4 l5",    "l0 l1 l2 l3"};
constexpr Layouts mfmaF64   {"l0 l1 l2 l3",    "l4 l5",          "l4 l5 e0 e1",    "l0 l1 l2 l3"};
constexpr Layouts mfma32x8  {"l0 l1 l2 l3 l4", "e0 e1 l5",       "e0 e1 l5 e2 e3", "l0 l1 l2 l3 l4"};
constexpr Layouts mfma32x2  {"l0 l1 l2 l3 l4", "l5",             "e0 e1 l5 e2 e3", "l0 l1 l2 l3 l4"};
constexpr Layouts mmac16    {"l0 l1 l2 l3",    "e0 e1 l4 l5",    "l0 l1 l2 l3",    "l4 l5 e0 e1"};
constexpr Layouts mmac8     {"l0 l1 l2 l3",    "e0 l4 l5",       "l0 l1 l2 l3",    "l4 l5 e0 e1"};
constexpr Layouts mmac4     {"l0 l1 l2 l3",    "l4 l5",          "l0 l1 l2 l3",    "l4 l5 e0 e1"};
constexpr Layouts wmma11    {"l0 l1 l2 l3",    "e0 e1 e2 e3",    "l4 e0 e1 e2",    "l0 l1 l2 l3"};
constexpr Layouts wmma12    {"l0 l1 l2 l3",    "e0 e1 l4 e2",    "e0 e1 e2 l4",    "l0 l1 l2 l3"};
//                                                                              B: k           j
constexpr Layouts mma16     {"l2 l3 l4 e1", "e0 l0 l1 e2", "l2 l3 l4 e1", "e0 l0 l1", "e0 l0 l1 e1", "l2 l3 l4"};
constexpr Layouts mma8      {"l2 l3 l4 e0", "l0 l1 e1",    "l2 l3 l4 e1", "e0 l0 l1", "l0 l1 e0",    "l2 l3 l4"};
// clang-format on

enum Family : uint16_t {
  Cdna1 = 1 << 0,
  Cdna2 = 1 << 1,
  Cdna3 = 1 << 2,
  Cdna4 = 1 << 3,
  Hygon = 1 << 4,
  Rdna3 = 1 << 5,
  Rdna4 = 1 << 6,
  Sm80 = 1 << 7,
  Sm86 = 1 << 8,
  Sm90 = 1 << 9,
};

struct Row {
  int families;
  const char *name;
  MatrixInstruction::Type type;
  Layouts layouts;
  int cycles;
  bool overlapsVectorWork;
};

// clang-format off
constexpr Row rows[] = {
  {Cdna1 | Cdna2,         "mfma_16x16x16_f16",        F16,  mfma16x16, 32, true},
  {Cdna1 | Cdna2,         "mfma_32x32x8_f16",         F16,  mfma32x8,  64, true},
  {Cdna2,                 "mfma_16x16x16_bf16",       Bf16, mfma16x16, 32, true},
  {Cdna2,                 "mfma_32x32x8_bf16",        Bf16, mfma32x8,  64, true},
  {Cdna1 | Cdna2,         "mfma_16x16x4_f32",         F32,  mfma16x4,  32, true},
  {Cdna1 | Cdna2,         "mfma_32x32x2_f32",         F32,  mfma32x2,  64, true},
  {Cdna3 | Cdna4,         "mfma_16x16x16_f16",        F16,  mfma16x16, 16, true},
  {Cdna3 | Cdna4,         "mfma_32x32x8_f16",         F16,  mfma32x8,  32, true},
  {Cdna3 | Cdna4,         "mfma_16x16x16_bf16",       Bf16, mfma16x16, 16, true},
  {Cdna3 | Cdna4,         "mfma_32x32x8_bf16",        Bf16, mfma32x8,  32, true},
  {Cdna3,                 "mfma_16x16x8_tf32",        Tf32, mfma16x8,  16, true},
  {Cdna3 | Cdna4,         "mfma_16x16x4_f32",         F32,  mfma16x4,  32, false},
  {Cdna3 | Cdna4,         "mfma_32x32x2_f32",         F32,  mfma32x2,  64, false},
  {Cdna2 | Cdna3,         "mfma_16x16x4_f64",         F64,  mfmaF64,   32, false},
  {Cdna4,                 "mfma_16x16x4_f64",         F64,  mfmaF64,   64, false},
  // Hygon publishes no timings; these are CDNA 1's rates.
  {Hygon,                 "mmac_16x16x16_f16",        F16,  mmac16,    32, true},
  {Hygon,                 "mmac_16x16x16_bf16",       Bf16, mmac16,    32, true},
  {Hygon,                 "mmac_16x16x4_f32",         F32,  mmac4,     32, true},
  {Hygon,                 "mmac_16x16x8_f32",         F32,  mmac8,     64, true},
  {Rdna3,                 "wmma_16x16x16_f16",        F16,  wmma11,    32, false},
  {Rdna3,                 "wmma_16x16x16_bf16",       Bf16, wmma11,    32, false},
  {Rdna4,                 "wmma_16x16x16_f16_gfx12",  F16,  wmma12,    16, false},
  {Rdna4,                 "wmma_16x16x16_bf16_gfx12", Bf16, wmma12,    16, false},
  // NVIDIA's cycles follow from the peak rates of A100, A6000 and H100.
  {Sm80,                  "mma_16x8x16_f16",          F16,  mma16,      8, true},
  {Sm80,                  "mma_16x8x16_bf16",         Bf16, mma16,      8, true},
  {Sm80,                  "mma_16x8x8_tf32",          Tf32, mma8,       8, true},
  {Sm86,                  "mma_16x8x16_f16",          F16,  mma16,     16, true},
  {Sm86,                  "mma_16x8x16_bf16",         Bf16, mma16,     16, true},
  {Sm86,                  "mma_16x8x8_tf32",          Tf32, mma8,      16, true},
  {Sm90,                  "mma_16x8x16_f16",          F16,  mma16,      4, true},
  {Sm90,                  "mma_16x8x16_bf16",         Bf16, mma16,      4, true},
  {Sm90,                  "mma_16x8x8_tf32",          Tf32, mma8,       4, true},
};
// clang-format on

/// Also for chips that the target table lacks. <hpk/device/matrix.h> draws the same lines.
int familyOf(const std::string &architecture) {
  if (architecture.starts_with("sm_")) {
    long number = std::strtol(architecture.c_str() + 3, nullptr, 10);
    return number < 80 ? 0 : number == 80 ? Sm80 : number == 90 ? Sm90 : Sm86;
  }
  constexpr std::pair<const char *, Family> prefixes[] = {
      {"gfx908", Cdna1}, {"gfx90a", Cdna2}, {"gfx942", Cdna3}, {"gfx950", Cdna4},
      {"gfx928", Hygon}, {"gfx110", Rdna3}, {"gfx115", Rdna3}, {"gfx120", Rdna4}};
  for (auto [prefix, family] : prefixes)
    if (architecture.starts_with(prefix))
      return family;
  return 0;
}

MatrixInstruction makeInstruction(const Row &row, int family) {
  const Layouts &at = row.layouts;
  return {.name = row.name,
          .type = row.type,
          .a = {parseCoordinate(at.aRow), parseCoordinate(at.aColumn)},
          .b = {parseCoordinate(at.bRow), parseCoordinate(at.bColumn)},
          .c = {parseCoordinate(at.cRow), parseCoordinate(at.cColumn)},
          .cycles = row.cycles,
          .overlapsVectorWork = row.overlapsVectorWork,
          .flushesSubnormals = family == Cdna2 && (row.type == F16 || row.type == Bf16)};
}

} // namespace

std::vector<MatrixInstruction> builtInMatrixInstructions(const std::string &architecture) {
  std::vector<MatrixInstruction> instructions;
  int family = familyOf(architecture);
  for (const Row &row : rows)
    if (row.families & family)
      instructions.push_back(makeInstruction(row, family));
  return instructions;
}

std::optional<MatrixInstruction> findMatrixInstruction(std::string_view name) {
  for (const Row &row : rows)
    if (row.name == name)
      return makeInstruction(row, 0);
  return std::nullopt;
}

} // namespace hpk
