#include "compiler/host/Outline.h"

#include "compiler/analysis/Contents.h"
#include "compiler/c/Names.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/Hints.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Transforms/RegionUtils.h"

namespace hpk::compiler {
namespace {

/// Whether a kernel had better compute a value again than take one more argument.
bool isCheap(Operation *op) {
  return isa<arith::ConstantOp, memref::GetGlobalOp>(op) ||
         (isa<arith::AddIOp, arith::SubIOp, arith::IndexCastOp, arith::CmpIOp>(op) &&
          nameOf(op->getResult(0)).empty());
}

/// A kernel, and what it takes from the host in the order of first use.
struct Closure {
  host::KernelOp kernel;
  SmallVector<Value> captured;
  /// An earlier one that does the same, if there is any.
  const Closure *twin = nullptr;
  /// Once it is outlined: its function, and the position in `captured` of each parameter.
  std::string name;
  SmallVector<size_t> order;
};

bool doTheSame(Closure &first, Closure &second) {
  // A statement's notes tell it from all others, and `hpkc explain` has to list each.
  if (first.kernel.getWorkgroup() != second.kernel.getWorkgroup() ||
      first.kernel->getDiscardableAttrDictionary() !=
          second.kernel->getDiscardableAttrDictionary() ||
      !llvm::equal(ValueRange(first.captured).getTypes(), ValueRange(second.captured).getTypes()))
    return false;
  IRMapping same;
  same.map(first.captured, second.captured);
  return OperationEquivalence::isRegionEquivalentTo(
      &first.kernel.getRegion(), &second.kernel.getRegion(),
      [&](Value lhs, Value rhs) { return success(same.lookupOrNull(lhs) == rhs); },
      [&](Value lhs, Value rhs) { same.map(lhs, rhs); }, OperationEquivalence::IgnoreLocations);
}

class Outliner {
public:
  Outliner(func::FuncOp function, Value call)
      : function(function), symbols(function->getParentOp()), call(call) {}

  void run() {
    numberDefinitions();
    launchAll();
  }

private:
  void numberDefinitions() {
    auto number = [&](Value value) { definitionOrder.try_emplace(value, definitionOrder.size()); };
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      llvm::for_each(op->getBlock()->getArguments(), number);
      llvm::for_each(op->getResults(), number);
    });
  }

  /// Arrays come first, then scalars, each in the order of their definitions.
  std::tuple<int, size_t> rankOf(Value argument) const {
    if (auto cells = argument.getDefiningOp<ir::CellsOp>())
      return {0, definitionOrder.lookup(cells.getArray())};
    return {isa<host::FaultType>(argument.getType()) ? 2 : 1, definitionOrder.lookup(argument)};
  }

  /// What the kernel takes from the host, after it has got copies of the cheap ops.
  SmallVector<Value> capture(host::KernelOp kernel) const {
    while (true) {
      llvm::SetVector<Value> captured;
      getUsedValuesDefinedAbove(kernel.getRegion(), captured);
      auto cheap = llvm::filter_to_vector(captured, [](Value value) {
        return value.getDefiningOp() && isCheap(value.getDefiningOp());
      });
      if (cheap.empty())
        return captured.takeVector();
      for (Value value : llvm::reverse(cheap)) {
        Operation *copy = OpBuilder::atBlockBegin(kernel.getBody()).clone(*value.getDefiningOp());
        replaceAllUsesInRegionWith(value, copy->getResult(0), kernel.getRegion());
      }
    }
  }

  void launchAll() {
    auto closures =
        llvm::map_to_vector(collect<host::KernelOp>(function), [&](host::KernelOp kernel) {
          return Closure{kernel, capture(kernel)};
        });
    for (Closure &closure : closures)
      for (Closure *earlier = closures.begin(); earlier != &closure && !closure.twin; ++earlier)
        if (!earlier->twin && doTheSame(*earlier, closure))
          closure.twin = earlier;

    for (Closure &closure : closures) {
      if (!closure.twin)
        outline(closure);
      const Closure &code = closure.twin ? *closure.twin : closure;
      Builder b(closure.kernel);
      host::LaunchOp::create(
          b, call, code.name, closure.kernel.getGrid(), closure.kernel.getWorkgroup(),
          llvm::map_to_vector(code.order, [&](size_t at) { return closure.captured[at]; }));
      closure.kernel.erase();
    }
  }

  /// The linker sees kernels, so the host function's name keeps those of two programs apart.
  std::string freshName(StringRef label) {
    std::string start = function.getName().rtrim('_').str() + "_";
    bool hasStart = (cFunctionName(label) + "_").starts_with(start);
    std::string stem = hasStart ? label.str() : start + label.str(), name = cFunctionName(stem);
    for (int copy = 2; symbols.lookup(name); ++copy)
      name = cFunctionName(stem + "_" + std::to_string(copy));
    return name;
  }

  void outline(Closure &closure) {
    host::KernelOp kernel = closure.kernel;
    closure.order = llvm::to_vector(llvm::seq(closure.captured.size()));
    llvm::sort(closure.order, [&](size_t lhs, size_t rhs) {
      return rankOf(closure.captured[lhs]) < rankOf(closure.captured[rhs]);
    });
    auto arguments =
        llvm::map_to_vector(closure.order, [&](size_t at) { return closure.captured[at]; });
    closure.name = freshName(kernel.getLabel());

    Builder b(kernel);
    auto outlined = func::FuncOp::create(b.getLoc(), closure.name,
                                         b.getFunctionType(ValueRange(arguments), {}));
    outlined.setPrivate();
    inheritAnnotations(outlined, kernel);
    outlined->setAttr(host::workgroupAttribute, kernel.getWorkgroupAttr());
    if (Attribute waves = kernel->getAttr(wavesPerSimdAttribute))
      outlined->setAttr(wavesPerSimdAttribute, waves);
    symbols.insert(outlined, function->getIterator());
    outlined.getBody().takeBody(kernel.getRegion());
    for (Value argument : arguments) {
      Value parameter = outlined.front().addArgument(argument.getType(), argument.getLoc());
      if (auto load = argument.getDefiningOp<memref::LoadOp>())
        named(nameOf(load.getMemRef()), parameter);
      replaceAllUsesInRegionWith(argument, parameter, outlined.getBody());
    }
    b.setInsertionPointToEnd(&outlined.front());
    func::ReturnOp::create(b);
  }

  func::FuncOp function;
  SymbolTable symbols;
  Value call;
  DenseMap<Value, size_t> definitionOrder;
};

} // namespace

void outlineKernels(func::FuncOp function, Value call) { Outliner(function, call).run(); }

} // namespace hpk::compiler
