#include "compiler/matrix/MatrixUnit.h"

#include "compiler/ir/Wave.h"
#include "compiler/matrix/Machine.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hpk::compiler {

using Coordinate = MatrixLayout::Coordinate;

/// The number that the lane's bits of a coordinate make, or the element's, with no gaps.
static Coordinate only(Coordinate coordinate, bool ofLane) {
  std::erase_if(coordinate.bits, [&](MatrixLayout::Bit bit) { return bit.ofLane != ofLane; });
  return coordinate;
}

/// What the elements add to a coordinate, in rising order.
static SmallVector<int64_t, 2> elementOffsets(const Coordinate &coordinate, int elements) {
  SmallVector<int64_t, 2> offsets;
  for (int element = 0; element < elements; ++element)
    offsets.push_back(coordinate.at(0, element));
  llvm::sort(offsets);
  offsets.erase(llvm::unique(offsets), offsets.end());
  return offsets;
}

static MatrixInstruction multiplyAdd(const Target &target, Type type) {
  Coordinate rows, columns;
  for (int bit = 0; 1 << bit < target.waveSize; ++bit)
    (bit < 3 ? rows : columns).bits.push_back({true, bit});
  return {.type = type.isF64() ? MatrixInstruction::Type::F64 : MatrixInstruction::Type::F32,
          .a = {rows, {}},
          .b = {{}, columns},
          .c = {rows, columns},
          .cycles = int(issueCycles(target)) * (type.isF64() ? 2 : 1),
          .overlapsVectorWork = false};
}

SmallVector<MatrixUnit, 2> MatrixUnit::all(const Target &target, Type type, Type sumType,
                                           int64_t cellBytes) {
  using Factors = MatrixInstruction::Type;
  Factors factors = type.isF16()    ? Factors::F16
                    : type.isBF16() ? Factors::Bf16
                    : type.isF32()  ? Factors::F32
                                    : Factors::F64;
  SmallVector<MatrixUnit, 2> units;
  for (const MatrixInstruction &instruction : target.matrixInstructionsFor(factors))
    if (MatrixUnit unit(instruction, type, sumType, cellBytes); unit.isUsable())
      units.push_back(unit);
  if (!units.empty())
    return units;
  if (type != sumType)
    return all(target, sumType, sumType, cellBytes);
  return {MatrixUnit(multiplyAdd(target, type), type, sumType, cellBytes)};
}

MatrixUnit::MatrixUnit(MatrixInstruction given, Type type, Type sumType, int64_t cellBytes)
    : instruction(std::move(given)), type(type), sumType(sumType),
      cellLength(std::max<int64_t>(cellBytes * 8 / type.getIntOrFloatBitWidth(), 1)) {
  auto sideOf = [&](const MatrixLayout &layout, const Coordinate &row, const Coordinate &term) {
    Side side{row, only(term, true), only(term, false)};
    side.cellsPerLane = llvm::divideCeil(side.term.extent(), cellLength);
    side.elements = layout.elements();
    for (int64_t offset : elementOffsets(row, layout.elements()))
      for (int64_t cell = 0; cell < side.cellsPerLane; ++cell)
        side.pieces.push_back({offset, cell});
    return side;
  };
  const MatrixLayout &c = instruction.c;
  imageIsA = only(c.row, false).extent() <= only(c.column, false).extent();
  image = sideOf(instruction.a, instruction.a.row, instruction.a.column);
  filter = sideOf(instruction.b, instruction.b.column, instruction.b.row);
  sumRow = c.row;
  sumColumn = c.column;
  if (!imageIsA) {
    std::swap(image, filter);
    std::swap(sumRow, sumColumn);
  }
  sumColumnLanes = only(sumColumn, true);
  sumColumnElements = only(sumColumn, false);
}

/// Terms can change places only if both factors split them between lanes and elements alike.
bool MatrixUnit::isUsable() const {
  auto alike = [](MatrixLayout::Bit a, MatrixLayout::Bit b) { return a.ofLane == b.ofLane; };
  return std::ranges::equal(instruction.a.column.bits, instruction.b.row.bits, alike) &&
         image.pieces.size() <= 2 && filter.pieces.size() <= 2;
}

int64_t MatrixUnit::registersPerBlock() const {
  return instruction.c.elements() * sumType.getIntOrFloatBitWidth() / 32;
}

std::string MatrixUnit::describe() const {
  return isVectorCode() ? "vector multiply-adds" : instruction.name;
}

/// The chosen elements of one or two vectors, which are numbered through.
static Value pick(Builder &b, ArrayRef<Value> vectors, ArrayRef<int64_t> elements) {
  return b.createOrFold<vector::ShuffleOp>(vectors.front(), vectors.back(), elements);
}

Value MatrixUnit::operand(Builder &b, const Side &side, ArrayRef<Value> pieces,
                          int64_t turn) const {
  SmallVector<int64_t> elements;
  for (int element = 0; element < side.elements; ++element) {
    const auto *first = llvm::find_if(
        side.pieces, [&](Side::Piece piece) { return piece.row == side.row.at(0, element); });
    elements.push_back((first - side.pieces.begin()) * cellLength + turn * side.term.extent() +
                       side.term.at(0, element));
  }
  return pick(b, pieces, elements);
}

Value MatrixUnit::multiply(Builder &b, ArrayRef<Value> imagePieces, ArrayRef<Value> filterPieces,
                           Value sums) const {
  for (int64_t turn = 0; turn < termsPerRun() / instruction.k(); ++turn) {
    Value first = operand(b, image, imagePieces, turn);
    Value second = operand(b, filter, filterPieces, turn);
    if (!imageIsA)
      std::swap(first, second);
    if (isVectorCode())
      sums = vector::FMAOp::create(b, first, second, sums);
    else
      sums = wave::MultiplyOp::create(b, instruction.name, first, second, sums);
  }
  return sums;
}

SmallVector<int64_t, 2> MatrixUnit::sumRows() const {
  return elementOffsets(sumRow, instruction.c.elements());
}

Index MatrixUnit::columnAt(Index row, int64_t blocks) const {
  // The bits of the row that the accumulator keeps in the lane, and in the element.
  Coordinate lanes, elements;
  for (auto [position, bit] : llvm::enumerate(sumColumn.bits))
    (bit.ofLane ? lanes : elements).bits.push_back({true, int(position)});
  int64_t width = blocks * filter.rows();
  return row / width * width +
         (atLane(lanes, row) * blocks + row / filter.rows() % blocks) * columnsPerLane() +
         atLane(elements, row);
}

Value MatrixUnit::sumsInRow(Builder &b, Value block, int64_t row) const {
  SmallVector<int64_t> elements(columnsPerLane());
  for (int element = 0; element < instruction.c.elements(); ++element)
    if (sumRow.at(0, element) == row)
      elements[sumColumnElements.at(0, element)] = element;
  return pick(b, block, elements);
}

} // namespace hpk::compiler
