#include "compiler/dense/Padding.h"

#include "compiler/ir/Host.h"

#include "llvm/ADT/SetVector.h"

namespace hpk::compiler {

static bool isArray(Value value) { return isa<ir::ArrayType>(value.getType()); }

/// Whether the array, and every other that must have its layout, is the program's own.
static bool isPrivate(Value array) {
  llvm::SetVector<Value> group;
  group.insert(array);
  for (size_t next = 0; next < group.size(); ++next) {
    Value member = group[next];
    SmallVector<Operation *> ops(member.getUsers());
    ops.push_back(member.getDefiningOp());
    for (Operation *op : ops) {
      if (!isa<ir::DeclareOp, ir::ReadOp, ir::WriteOp, ir::ZeroOp, ir::CopyOp, ir::SwapOp,
               ir::PickOp, ir::RollOp>(op))
        return false;
      group.insert_range(llvm::make_filter_range(op->getOperands(), isArray));
      group.insert_range(llvm::make_filter_range(op->getResults(), isArray));
    }
  }
  return true;
}

/// Short axes stay as they are, so that padding adds an eighth at most. So do absurd ones, which
/// the runtime refuses.
static Value padToOdd(Builder &b, Index extent, int64_t unit, int64_t fewestUnits) {
  constexpr int64_t absurd = int64_t(1) << 55;
  Index padded = roundUpToOdd(extent.max(0).min(absurd), unit);
  return b.select(b.both(extent >= fewestUnits * unit, extent < absurd), padded, extent);
}

Padding::Padding(Operation *root) {
  constexpr int64_t fewestRows = 48;
  root->walk([&](ir::DeclareOp declare) {
    SmallVector<Value> extents = declare.getExtents();
    if (extents.size() < 2 || !isPrivate(declare))
      return;
    Builder b(declare);
    int64_t cellsPerLine = cacheLineBytes / host::bytesOf(declare.getType().getCellType());
    extents.back() = padToOdd(b, b(extents.back()), cellsPerLine, fewestLines);
    if (size_t rows = extents.size() - 2; rows > 0)
      extents[rows] = padToOdd(b, b(extents[rows]), 1, fewestRows);
    storedExtents[declare] = extents;
  });
}

Value Padding::storedExtent(Access access, unsigned axis) const {
  Value array = access.array();
  while (isa<ir::PickOp, ir::RollOp>(array.getDefiningOp()))
    array = *llvm::find_if(array.getDefiningOp()->getOperands(), isArray);
  const auto *padded = storedExtents.find(array);
  return padded == storedExtents.end() ? access.extent(axis) : padded->second[axis];
}

void Padding::enlargeArrays() {
  for (auto &[array, extents] : storedExtents)
    array.getDefiningOp()->setOperands(extents);
}

} // namespace hpk::compiler
