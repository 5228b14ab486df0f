#include "runtime/target/TargetTables.h"

#include <utility>

namespace hpk {
namespace {

using nlohmann::json;

std::vector<uint64_t> readGroups(Fields &rule, int waveSize) {
  std::vector<uint64_t> groups;
  uint64_t all = 0;
  int count = 0;
  for (const json &lanes : rule.toList("groups", rule.needed("groups"))) {
    uint64_t &group = groups.emplace_back();
    for (const json &lane : rule.toList("groups[]", lanes)) {
      group |= uint64_t(1) << rule.toInteger("groups[][]", lane, 0, waveSize - 1);
      ++count;
    }
    all |= group;
  }
  if (count != waveSize || std::popcount(all) != waveSize)
    rule.fail("`groups` must hold each of the " + std::to_string(waveSize) + " lanes once");
  return groups;
}

void readCoordinate(Fields &layout, const std::string &key, MatrixLayout::Coordinate &coordinate) {
  const json &value = layout.needed(key);
  std::string example = "like \"" + toString(coordinate) + "\"";
  size_t length = coordinate.bits.size();
  try {
    coordinate = parseCoordinate(value.is_string() ? value.get<std::string>() : "?");
  } catch (const std::invalid_argument &) {
    layout.reject(key, "bits of the lane and of the element, " + example, value);
  }
  if (coordinate.bits.size() != length)
    layout.reject(key, std::to_string(length) + " bits long, " + example, value);
}

std::vector<MatrixLayout::Bit> bitsOf(const MatrixLayout &layout) {
  std::vector<MatrixLayout::Bit> bits = layout.row.bits;
  bits.insert(bits.end(), layout.column.bits.begin(), layout.column.bits.end());
  return bits;
}

/// The instruction fixes the shape and the registers, so a file can only arrange the same bits.
void readLayout(Fields &instruction, const std::string &key, MatrixLayout &layout) {
  const json *value = instruction.optional(key);
  if (!value)
    return;
  Fields fields = instruction.inner(key, *value);
  std::vector<MatrixLayout::Bit> bits = bitsOf(layout);
  readCoordinate(fields, "row", layout.row);
  readCoordinate(fields, "column", layout.column);
  fields.rejectUnknownKeys();
  if (!std::ranges::is_permutation(bits, bitsOf(layout)))
    fields.fail("`row` and `column` together must hold each of \"" + toString({bits}) + "\" once");
}

MatrixInstruction readInstruction(Fields &fields, const std::vector<MatrixInstruction> &inherited) {
  const json &value = fields.needed("name");
  std::string name = value.is_string() ? value.get<std::string>() : "";
  std::optional<MatrixInstruction> instruction = findMatrixInstruction(name);
  if (!instruction)
    fields.reject("name", "a matrix instruction of <hpk/device.h>, such as \"mfma_16x16x16_f16\"",
                  value);
  if (auto own = std::ranges::find(inherited, name, &MatrixInstruction::name);
      own != inherited.end())
    instruction = *own;
  if (const json *cycles = fields.optional("cycles"))
    instruction->cycles = int(fields.toInteger("cycles", *cycles, 1, 1024));
  fields.optionalFlag("overlaps_vector_work", instruction->overlapsVectorWork);
  fields.optionalFlag("flushes_subnormals", instruction->flushesSubnormals);
  readLayout(fields, "a", instruction->a);
  readLayout(fields, "b", instruction->b);
  readLayout(fields, "c", instruction->c);
  fields.rejectUnknownKeys();
  return *instruction;
}

} // namespace

void readLdsRules(Fields &file, Target &target) {
  const json *list = file.optional("lds_rules");
  if (!list)
    return;
  for (Fields &rule : file.entries("lds_rules", *list)) {
    const json &access = rule.needed("access"), &size = rule.needed("bytes");
    if (access != "read" && access != "write")
      rule.reject("access", R"("read" or "write")", access);
    int64_t bytes = rule.toInteger("bytes", size, LdsRule::wordBytes, LdsRule::widestAccess);
    if (bytes % LdsRule::wordBytes != 0)
      rule.reject("bytes", "4, 8, 12 or 16", size);
    target.ldsRules[bytes / LdsRule::wordBytes - 1][access == "write"] = {
        rule.toPowerOfTwo("banks", rule.needed("banks"), 4, LdsRule::maxBanks),
        readGroups(rule, target.waveSize)};
    rule.rejectUnknownKeys();
  }
}

void readMatrixInstructions(Fields &file, Target &target) {
  const json *list = file.optional("matrix_instructions");
  if (!list)
    return;
  std::vector<MatrixInstruction> inherited = std::exchange(target.matrixInstructions, {});
  for (Fields &fields : file.entries("matrix_instructions", *list)) {
    MatrixInstruction instruction = readInstruction(fields, inherited);
    if (instruction.lanes() != target.waveSize)
      fields.fail("`" + instruction.name + "` needs waves of " +
                  std::to_string(instruction.lanes()) + " lanes");
    if (std::ranges::count(target.matrixInstructions, instruction.name, &MatrixInstruction::name))
      fields.fail("`" + instruction.name + "` is listed twice");
    target.matrixInstructions.push_back(instruction);
  }
}

} // namespace hpk
