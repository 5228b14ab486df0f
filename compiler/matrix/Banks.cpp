#include "compiler/matrix/Banks.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace hpk::compiler {

int64_t conflictsOf(const Target &target, int64_t cellBytes, bool written,
                    function_ref<int64_t(int64_t)> cellOf) {
  std::vector<uint32_t> offsets(target.waveSize);
  for (auto [lane, offset] : llvm::enumerate(offsets))
    offset = uint32_t(cellOf(int64_t(lane)) * cellBytes);
  uint64_t lanes = llvm::maskTrailingOnes<uint64_t>(target.waveSize);
  return target.ldsRule(int(cellBytes), written).cost(offsets, int(cellBytes), lanes).conflicts;
}

Index RowLayout::at(Builder &b, Index row, Index cell) const {
  Value twist = row / rowsPerTwist % twists;
  return row * pitch + b.createOrFold<arith::XOrIOp>(Value(cell), twist);
}

std::string RowLayout::describe() const {
  std::string text = llvm::formatv("rows of {0} cells", cells);
  if (pitch > cells)
    text += llvm::formatv(" padded to {0}", pitch);
  if (twists > 1)
    text += llvm::formatv(", swizzled by row / {0} % {1}", rowsPerTwist, twists);
  return text;
}

RowLayout findRowLayout(const Target &target, int64_t cells, int64_t cellBytes, int64_t maxPitch,
                        ArrayRef<RowAccess> accesses) {
  RowLayout best{cells, cells};
  int64_t fewest = INT64_MAX;
  auto consider = [&](RowLayout layout) {
    int64_t conflicts = 0;
    for (const RowAccess &access : accesses)
      conflicts += conflictsOf(target, cellBytes, access.written, [&](int64_t lane) {
        auto [row, cell] = access.placeOf(lane);
        return layout.at(row, cell);
      });
    if (conflicts < fewest)
      std::tie(best, fewest) = std::pair(layout, conflicts);
  };
  for (int64_t pitch = cells; fewest > 0 && pitch <= maxPitch; ++pitch) {
    consider({cells, pitch});
    for (int64_t twists = 2; twists <= cells; twists *= 2)
      for (int64_t rows = 1; fewest > 0 && rows <= 16; rows *= 2)
        consider({cells, pitch, rows, twists});
  }
  return best;
}

Value loadCell(Builder &b, VectorType type, Value lds, Index cell) {
  return vector::LoadOp::create(b, type, lds, Value(cell * type.getNumElements()));
}

void storeCell(Builder &b, Value value, Value lds, Index cell) {
  int64_t length = cast<VectorType>(value.getType()).getNumElements();
  vector::StoreOp::create(b, value, lds, Value(cell * length));
}

} // namespace hpk::compiler
