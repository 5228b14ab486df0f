#include "compiler/pieces/Effects.h"

#include "compiler/analysis/Linear.h"

namespace hpk::compiler::pieces {

bool addsInAnyOrder(Operation *effect) {
  auto write = dyn_cast<ir::WriteOp>(effect);
  return write && write.getAdds() &&
         Access(effect).type().getElement() == Access(effect).type().getValueType();
}

SmallVector<Operation *> loopsAround(Operation *op, Operation *scope) {
  SmallVector<Operation *> loops;
  for (op = op->getParentOp(); op != scope; op = op->getParentOp())
    if (isa<scf::ForOp>(op))
      loops.push_back(op);
  return loops;
}

Sources::Sources(Operation *op, Operation *statement) {
  llvm::SetVector<Operation *> needed;
  auto needYields = [&](Operation *holder) {
    for (Region &region : holder->getRegions())
      for (Block &block : region)
        needed.insert(block.getTerminator());
  };
  auto need = [&](Value value) {
    if (isDefinedOutside(value, statement) || rangeOf(value))
      return;
    if (Operation *definition = value.getDefiningOp()) {
      needed.insert(definition);
      return needYields(definition);
    }
    Operation *loop = value.getParentBlock()->getParentOp();
    carriers.insert(loop);
    needYields(loop);
  };

  needed.insert(op);
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *each = needed[next];
    if (each->getParentOp() != statement)
      needed.insert(each->getParentOp());
    llvm::for_each(each->getOperands(), need);
    if (isa<ir::ReadOp>(each))
      reads.insert(each);
    if (isa<memref::AllocaOp>(each))
      for (Operation *store :
           llvm::make_filter_range(each->getUsers(), llvm::IsaPred<memref::StoreOp>)) {
        needed.insert(store);
        carriers.insert_range(loopsAround(store, each->getParentOp()));
      }
  }
}

} // namespace hpk::compiler::pieces
