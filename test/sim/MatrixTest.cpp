// The matrix instructions of sim and of the target table, against the vendors' tables and each
// other.
#include "runtime/support/Files.h"
#include "runtime/target/Target.h"
#include "test/sim/SimDevice.h"

#include <cmath>
#include <random>
#include <set>
#include <sstream>

namespace hpk::test {
namespace {

namespace fs = std::filesystem;
using Numbers = std::vector<double>;
using Type = MatrixInstruction::Type;

/// Between them they have every instruction.
const char *const architectures[] = {"gfx90a", "gfx942", "gfx928", "gfx1100", "gfx1201", "sm_80"};

/// One kernel for each instruction, on registers that are given as doubles, lane after lane.
std::string allKernels() {
  std::ostringstream source;
  source << R"(
template <class T, int N> HPK_DEVICE hpk::vec<T, N> own(const double *all) {
  return hpk::convert<T>(hpk::load<N>(&all[N * threadIdx.x]));
})";
  std::set<std::string> done;
  for (const char *architecture : architectures)
    for (const MatrixInstruction &one : builtInMatrixInstructions(architecture)) {
      if (!done.insert(one.name).second)
        continue;
      const char *types[] = {"hpk::f16", "hpk::bf16", "float", "float", "double"};
      const char *factor = types[int(one.type)], *sum = one.type == Type::F64 ? "double" : "float";
      source << "\nextern \"C\" __global__ void " << one.name
             << "(const double *a, const double *b, double *c, unsigned lanes) {\n"
             << "  if (threadIdx.x < lanes) hpk::store(&c[threadIdx.x * " << one.c.elements()
             << "], hpk::convert<double>(hpk::" << one.name << "(own<" << factor << ", "
             << one.a.elements() << ">(a), own<" << factor << ", " << one.b.elements()
             << ">(b), own<" << sum << ", " << one.c.elements() << ">(c))));\n}";
    }
  return source.str();
}

struct Wave {
  Wave(const std::string &target, const std::string &name)
      : device(target, allKernels()), instruction(*findMatrixInstruction(name)),
        a(lanes() * instruction.a.elements()), b(lanes() * instruction.b.elements()),
        c(lanes() * instruction.c.elements()) {}

  int lanes() const { return instruction.lanes(); }
  Numbers multiply(unsigned active = 64, int threads = 0) {
    double *sums = device.upload(c);
    counters = device.run(instruction.name.c_str(), line(1, threads ? threads : lanes()),
                          device.upload(a), device.upload(b), sums, active);
    return device.download(sums, c.size());
  }

  SimDevice device;
  MatrixInstruction instruction;
  Numbers a, b, c;
  gpu::KernelCounters counters;
};

/// The row and the column of each element of each lane, in the order of the registers.
using Entries = std::vector<std::pair<int, int>>;
using Layouts = std::array<Entries, 3>;

Layouts layoutsOf(const MatrixInstruction &instruction) {
  Layouts layouts;
  Entries *entries = layouts.data();
  for (const MatrixLayout &layout : {instruction.a, instruction.b, instruction.c}) {
    for (int lane = 0; lane < instruction.lanes(); ++lane)
      for (int element = 0; element < layout.elements(); ++element)
        entries->emplace_back(layout.row.at(lane, element), layout.column.at(lane, element));
    ++entries;
  }
  return layouts;
}

/// Whether sim gives A B + C for random integers, in every type exact, that lie as `layouts` say.
bool multipliesRightly(Wave &wave, const Layouts &layouts) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  double a[32][32], b[32][32], c[32][32];
  auto fill = [&](auto &matrix, const Entries &entries, Numbers &registers) {
    for (auto &row : matrix)
      for (double &entry : row)
        entry = int(random() % 255) - 127;
    for (size_t i = 0; i < entries.size(); ++i)
      registers[i] = matrix[entries[i].first][entries[i].second];
  };
  fill(a, layouts[0], wave.a);
  fill(b, layouts[1], wave.b);
  fill(c, layouts[2], wave.c);
  Numbers expected;
  for (auto [i, j] : layouts[2]) {
    double &sum = expected.emplace_back(c[i][j]);
    for (int k = 0; k < wave.instruction.k(); ++k)
      sum += a[i][k] * b[k][j];
  }
  return wave.multiply() == expected;
}

TEST(MatrixInstructions, OfTheTargetTableAreRightInSim) {
  for (const char *architecture : architectures)
    for (const MatrixInstruction &instruction : findTarget(architecture).matrixInstructions) {
      Wave wave(architecture, instruction.name);
      EXPECT_TRUE(multipliesRightly(wave, layoutsOf(instruction))) << instruction.name;
      EXPECT_EQ(wave.counters.matrixFlops, instruction.flops()) << instruction.name;
    }
}

TEST(MatrixInstructions, AWrongLayoutInATargetFileIsCaught) {
  ScratchFolder scratch;
  std::string path = scratch.path() / "wrong.json";
  auto isRight = [&](const std::string &layout) {
    writeFileAtomically(path, R"({"version": 1, "base": "gfx928", "matrix_instructions":
                                  [{"name": "mmac_16x16x16_f16", )" +
                                  layout + "}]}");
    Wave wave(path, "mmac_16x16x16_f16");
    return multipliesRightly(wave, layoutsOf(findTarget(path).matrixInstructions.at(0)));
  };
  EXPECT_TRUE(isRight(R"("c": {"row": "l0 l1 l2 l3", "column": "l4 l5 e0 e1"})"));
  // MFMA's accumulator, and a factor whose k alone is in another order.
  EXPECT_FALSE(isRight(R"("c": {"row": "e0 e1 l4 l5", "column": "l0 l1 l2 l3"})"));
  EXPECT_FALSE(isRight(R"("a": {"row": "l0 l1 l2 l3", "column": "e1 e0 l4 l5"})"));
}

//===--- The published tables -------------------------------------------------------------------===

std::vector<std::vector<std::string>> readCsv(const fs::path &path) {
  std::vector<std::vector<std::string>> rows;
  std::istringstream lines(readFile(path));
  for (std::string line; lines >> line;) {
    std::istringstream cells(line);
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');)
      rows.back().push_back(cell);
  }
  rows.erase(rows.begin());
  return rows;
}

/// The columns are matrix, row, column, lane, register, bit offset and bits.
Layouts readLayouts(const fs::path &path) {
  std::map<std::array<int, 3>, std::pair<int, int>> inOrder;
  for (const auto &row : readCsv(path))
    inOrder[{row[0][0] - 'A', std::stoi(row[3]), 32 * std::stoi(row[4]) + std::stoi(row[5])}] = {
        std::stoi(row[1]), std::stoi(row[2])};
  Layouts layouts;
  for (auto [place, entry] : inOrder)
    layouts.at(place[0]).push_back(entry);
  return layouts;
}

/// The name of the table of an instruction, without `.csv`.
std::string tableOf(const std::string &architecture, const MatrixInstruction &one) {
  std::string shape =
      std::to_string(one.m()) + "x" + std::to_string(one.n()) + "x" + std::to_string(one.k());
  const char *types[] = {"f16", "bf16", "xf32", "f32", "f64"};
  std::string type = types[int(one.type)], head = (one.type == Type::F64 ? "f64_" : "f32_") + shape;
  if (architecture == "gfx90a")
    return "cdna2_v_mfma_" + head + type + (one.type == Type::Bf16 ? "_1k" : "");
  if (architecture == "gfx942")
    return "cdna3_v_mfma_" + head + "_" + type;
  if (architecture == "gfx928")
    return (one.k() == 4 ? "hygon_gfx926_mmac_" : "hygon_gfx928_mmac_") + head +
           (one.type == Type::F32 ? "_f32" : "_f16");
  if (architecture == "sm_80")
    return one.type == Type::Tf32 ? "nvidia_mma_m16n8k8_tf32" : "nvidia_mma_m16n8k16_f16_bf16";
  return (architecture == "gfx1100" ? "rdna3_v_wmma_" : "rdna4_v_wmma_") + head + "_" + type;
}

struct PublishedTables : testing::Test {
  void SetUp() override {
    if (!fs::exists(folder))
      GTEST_SKIP() << "there is no " << folder;
  }
  fs::path folder = fs::path(HPK_SOURCE_DIR) / "../shared/data/matrix-layouts";
};

TEST_F(PublishedTables, MatchSimAndTheTargetTableInEveryEntry) {
  std::set<std::string> used;
  for (const char *architecture : architectures)
    for (const MatrixInstruction &instruction : findTarget(architecture).matrixInstructions) {
      std::string table = tableOf(architecture, instruction);
      Layouts published = readLayouts(folder / (table + ".csv"));
      EXPECT_EQ(layoutsOf(instruction), published) << table;
      Wave wave(architecture, instruction.name);
      EXPECT_TRUE(multipliesRightly(wave, published)) << table;
      used.insert(table);
    }
  for (const fs::path &file : fs::directory_iterator(folder))
    if (file.extension() == ".csv" && file.stem() != "index")
      EXPECT_TRUE(used.contains(file.stem())) << file;
}

TEST_F(PublishedTables, GiveTheSameTimings) {
  for (const auto &row : readCsv(folder / "index.csv")) {
    const std::string &architecture = row[10];
    int found = 0;
    for (const MatrixInstruction &instruction : findTarget(architecture).matrixInstructions)
      if (tableOf(architecture, instruction) == row[0] + "_" + row[1]) {
        EXPECT_EQ(instruction.cycles, std::stoi(row[6])) << row[1];
        EXPECT_EQ(instruction.overlapsVectorWork, row[9] == "True") << row[1];
        ++found;
      }
    EXPECT_EQ(found, 1) << row[1];
  }
}

//===--- What the chips demand, and how they round ----------------------------------------------===

TEST(MatrixInstructions, NeedAFullWave) {
  Wave wave("gfx90a", "mfma_16x16x4_f32");
  EXPECT_TRUE(fails([&] { wave.multiply(63); }, {"divergent wave", "lane 63, which has ended"}));
  EXPECT_TRUE(fails([&] { wave.multiply(64, 48); }, {"divergent wave", "has no such lane"}));
}

TEST(MatrixInstructions, NeedEqualHalvesOnRdna3) {
  Wave wave("gfx1100", "wmma_16x16x16_f16");
  wave.b[16 * 21 + 15] = 1;
  EXPECT_TRUE(fails([&] { wave.multiply(); }, {"lane 21", "its B differs from that of lane 5"}));
}

TEST(MatrixInstructions, NeedAChipThatHasThem) {
  Wave wave("gfx908", "mfma_16x16x4_f64");
  EXPECT_TRUE(fails([&] { wave.multiply(); }, {"gfx908 has no `mfma_16x16x4_f64`"}));
}

/// The first element of lane 0 is entry (0, 0) in every layout.
double productOf(const char *target, const char *name, double a, double b) {
  Wave wave(target, name);
  wave.a[0] = a;
  wave.b[0] = b;
  return wave.multiply()[0];
}

TEST(MatrixInstructions, FlushTwoByteSubnormalsOnCdna2Alone) {
  EXPECT_EQ(productOf("gfx90a", "mfma_16x16x16_f16", 0x1p-15, 4), 0);
  EXPECT_EQ(productOf("gfx90a", "mfma_16x16x16_f16", 0x1p-14, 4), 0x1p-12);
  EXPECT_EQ(productOf("gfx942", "mfma_16x16x16_f16", 0x1p-15, 4), 0x1p-13);
  EXPECT_EQ(productOf("gfx90a", "mfma_16x16x16_bf16", 0x1p-100, 0x1p-30), 0);
  EXPECT_EQ(productOf("gfx942", "mfma_16x16x16_bf16", 0x1p-100, 0x1p-30), 0x1p-130);
  EXPECT_EQ(productOf("gfx90a", "mfma_16x16x4_f32", 0x1p-130, 2), 0x1p-129);
}

TEST(MatrixInstructions, KeepTenBitsOfTf32) {
  EXPECT_EQ(productOf("sm_80", "mma_16x8x8_tf32", 1 + 0x1p-10 + 0x1p-12, 1), 1 + 0x1p-10);
  EXPECT_EQ(productOf("sm_80", "mma_16x8x8_tf32", -1 - 0x1p-11, 1), -1 - 0x1p-10);
  EXPECT_EQ(productOf("gfx942", "mfma_16x16x8_tf32", 1 + 0x1p-10 + 0x1p-12, 1), 1 + 0x1p-10);
}

TEST(MatrixInstructions, PassOnInfinityAndNan) {
  EXPECT_EQ(productOf("gfx942", "mfma_16x16x16_f16", -HUGE_VAL, 2), -HUGE_VAL);
  EXPECT_TRUE(std::isnan(productOf("gfx90a", "mfma_16x16x16_f16", std::nan(""), 0)));
  EXPECT_TRUE(std::isnan(productOf("sm_80", "mma_16x8x8_tf32", std::nan(""), 1)));
}

//===--- Vectors --------------------------------------------------------------------------------===

TEST(Vectors, ComputeAndRoundEachElement) {
  SimDevice device("gfx90a", R"(
template <class T> HPK_DEVICE void compute(const float *in, float *out) {
  const hpk::vec<T, 4> a = hpk::convert<T>(hpk::load<4>(in));
  const hpk::vec<T, 2> b = hpk::convert<T>(hpk::load<2, 4>(in + 3));
  const hpk::vec<T, 4> mixed = hpk::pick<5, 0, 4, 2>(a, b);
  hpk::store(out, hpk::convert<float>(hpk::fma(-mixed, hpk::splat<4>(a[1]), hpk::with(a, 0, b[1]))));
  hpk::store(out + 4, hpk::convert<float>(hpk::select(in[0] > 0, a + mixed, a * a)));
}
extern "C" __global__ void all(const float *in, float *out) {
  compute<hpk::bf16>(in, out);
  compute<hpk::f16>(in, out + 8);
  compute<double>(in, out + 16);
}
extern "C" __global__ void askew(float *cells) { hpk::store(cells + 2, hpk::vec<float, 4>{}); })");
  float *out = device.allocate<float>(24);
  device.run("all", line(1, 1), device.upload<float>({1, 2, 3, 256, 2048}), out);
  // bf16 keeps 8 bits and f16 11, so 259 and 2049 are ties that go to the even neighbour.
  EXPECT_EQ(device.download(out, 24), (std::vector<float>{-2048, 0, -508, 250, 2048, 3, 260, 260, //
                                                          -2048, 0, -509, 250, 2048, 3, 259, 259, //
                                                          -2048, 0, -509, 250, 2049, 3, 259, 259}));
  EXPECT_TRUE(fails([&] { device.run("askew", line(1, 1), out); }, {"misaligned access"}));
}

} // namespace
} // namespace hpk::test
