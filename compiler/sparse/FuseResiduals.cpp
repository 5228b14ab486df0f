// FuseResiduals: let `grow` and `norm` take a residual straight from its product.
//
//   hpk.csr.multiply %l, %u into %p
//   hpk.csr.subtract %a, %p into %r      =>   hpk.csr.grow %l, %u by %a minus %l, %u
//   hpk.csr.grow %l, %u by %r
//
// One merge of each row then finds the candidates with their residuals. The product and the
// residual, each as large as all the candidates, are never stored.
#include "compiler/analysis/Contents.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/Sparse.h"

#include "compiler/Passes.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_FUSERESIDUALS
#include "Passes.h.inc"

namespace {

/// The op that fills `matrix` for `reader` alone, earlier in its block.
template <typename Op>
Op soleProducer(Value matrix, Operation *reader) {
  if (!matrix.getDefiningOp<csr::DeclareOp>() || !matrix.hasNUses(2))
    return {};
  for (Operation *user : matrix.getUsers())
    if (auto producer = dyn_cast<Op>(user); producer && producer.getTo() == matrix &&
                                            user->getBlock() == reader->getBlock() &&
                                            user->isBeforeInBlock(reader))
      return producer;
  return {};
}

/// Whether the operands of `producer` still hold the same entries at `reader`.
template <typename Op>
bool staysValid(Op producer, Operation *reader) {
  auto changesOperand = [&](Operation *op) {
    return hasEffect<MemoryEffects::Write>(op, producer.getLhs()) ||
           hasEffect<MemoryEffects::Write>(op, producer.getRhs());
  };
  for (Operation *op = producer->getNextNode(); op != reader; op = op->getNextNode())
    if (holds(op, changesOperand))
      return false;
  return true;
}

template <typename Op>
void fuseInto(Op reader) {
  auto difference = soleProducer<csr::SubtractOp>(reader.getMatrix(), reader);
  if (!difference || !reader.getProduct().empty() || !staysValid(difference, reader))
    return;
  auto product = soleProducer<csr::MultiplyOp>(difference.getRhs(), difference);
  if (!product || !staysValid(product, reader))
    return;
  reader.getMatrixMutable().set(difference.getLhs());
  reader.getProductMutable().assign({product.getLhs(), product.getRhs()});
  for (Operation *producer : {difference.getOperation(), product.getOperation()}) {
    Operation *declaration = producer->getOperand(0).getDefiningOp();
    producer->erase();
    declaration->erase();
  }
}

struct FuseResiduals : impl::FuseResidualsBase<FuseResiduals> {
  void runOnOperation() override {
    getOperation().walk(fuseInto<csr::GrowOp>);
    getOperation().walk(fuseInto<csr::NormOp>);
  }
};

} // namespace
} // namespace hpk::compiler
