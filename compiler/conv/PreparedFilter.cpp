#include "compiler/conv/PreparedFilter.h"

#include "compiler/analysis/Linear.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/Host.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/xxhash.h"

namespace hpk::compiler {

static ir::BindOp readOnlyParameterOf(const Contraction &contraction) {
  auto parameter = contraction.filter.array().getDefiningOp<ir::BindOp>();
  return parameter && !parameter.getWritten() ? parameter : nullptr;
}

bool keepsFilter(const Contraction &contraction) {
  ir::BindOp parameter = readOnlyParameterOf(contraction);
  return parameter && parameter->hasAttr(constantDirective);
}

/// A number for the code of `filling`, and then the index values that it takes from outside.
/// Nothing if its result could depend on anything else than these and the filter.
static SmallVector<Value> keyOf(scf::IfOp filling, ir::KeepOp keep) {
  llvm::SetVector<Value> inputs;
  getUsedValuesDefinedAbove(filling.getThenRegion(), inputs);

  // A copy that stands alone prints the same wherever the original is.
  Builder b(keep);
  OwningOpRef<func::FuncOp> alone =
      func::FuncOp::create(b.getLoc(), "fill", b.getFunctionType({}, {}));
  Block *block = alone->addEntryBlock();
  OpBuilder copier = OpBuilder::atBlockEnd(block);
  IRMapping mapping;
  // Reads take the shape of the filter for granted.
  SmallVector<Value> key(1);
  llvm::append_range(key, ir::extentsOf(keep.getSource()));
  for (Value input : inputs) {
    if (matchPattern(input, m_Constant())) {
      copier.clone(*input.getDefiningOp(), mapping);
      continue;
    }
    mapping.map(input, block->addArgument(input.getType(), input.getLoc()));
    auto cells = input.getDefiningOp<ir::CellsOp>();
    Value array = cells ? cells.getArray() : input;
    if (input.getType().isIndex() || input.getType().isInteger(1) || input.getType().isInteger(32))
      key.push_back(b.convert(input, b.getIndexType()));
    else if (array != keep.getSource() && array != keep.getArray())
      return {};
  }
  for (Operation &op : filling.thenBlock()->without_terminator())
    copier.clone(op, mapping);
  std::string text;
  llvm::raw_string_ostream stream(text);
  alone->print(stream, OpPrintingFlags().printGenericOpForm().assumeVerified());
  key[0] = b(static_cast<int64_t>(llvm::xxh3_64bits(text) >> 1));
  return key;
}

/// Whether some loop around `keep` can come back to the same key.
static bool mayRecur(ir::KeepOp keep, ValueRange key) {
  for (Operation *op = keep->getParentOp(); op; op = op->getParentOp()) {
    auto loop = dyn_cast<scf::ForOp>(op);
    auto moves = [&](Value part) { return dependsOn(part, loop.getInductionVar(), loop); };
    if (isa<scf::WhileOp>(op) || (loop && llvm::none_of(key, moves)))
      return true;
  }
  return false;
}

static void describe(scf::IfOp filling, const Twine &note) {
  filling.walk([](Operation *op) {
    if (isa<ir::ForallOp, host::KernelOp>(op))
      op->setAttr(preparesFilter, UnitAttr::get(op->getContext()));
  });
  noteApplied(filling, note);
}

Value prepareFilter(Builder &b, const Contraction &contraction, StringRef name, Type element,
                    ValueRange extents, function_ref<void(Value array)> fill) {
  bool lasting = keepsFilter(contraction);
  auto type = ir::ArrayType::get(b.getContext(), element, extents.size());
  auto keep =
      ir::KeepOp::create(b, type, contraction.filter.array(), ValueRange(), extents, lasting);
  named(name, keep);
  auto isNew = ir::IsNewOp::create(b, keep);
  auto filling = scf::IfOp::create(b, isNew, /*withElseRegion=*/false);
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(filling.thenBlock());
    fill(keep);
  }

  std::string prepares = ("prepares `" + contraction.filter.access.label() + "`").str();
  bool repeats = readOnlyParameterOf(contraction) && keep->getParentOfType<LoopLikeOpInterface>();
  if (SmallVector<Value> key = lasting || repeats ? keyOf(filling, keep) : SmallVector<Value>();
      !key.empty() && (lasting || mayRecur(keep, key))) {
    keep.getKeyMutable().assign(key);
    describe(filling, prepares + (lasting ? " once, and keeps the result until it changes"
                                          : " once in each call, not for each trip of the loop"));
    return keep;
  }

  bool mayLast = readOnlyParameterOf(contraction) && !lasting;
  describe(filling,
           prepares + " each time" + (mayLast ? "; `@constant` would keep the result" : ""));
  Value array = Builder(keep).declareArray(name, element, extents);
  filling.thenYield().erase();
  filling->getBlock()->getOperations().splice(filling->getIterator(),
                                              filling.thenBlock()->getOperations());
  filling.erase();
  isNew.erase();
  keep.replaceAllUsesWith(array);
  keep.erase();
  return array;
}

} // namespace hpk::compiler
