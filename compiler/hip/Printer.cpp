// Spells functions and statements. It reads the IR and changes nothing.
#include "compiler/hip/Printer.h"

#include "compiler/analysis/Contents.h"
#include "compiler/c/Names.h"
#include "compiler/c/Text.h"
#include "compiler/hip/Expression.h"
#include "compiler/hip/Needs.h"
#include "compiler/hip/Statements.h"
#include "compiler/ir/Host.h"
#include "compiler/ir/Wave.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace hpk::compiler {
namespace {

using llvm::formatv;

constexpr auto isRead = llvm::IsaPred<memref::LoadOp, vector::LoadOp, wave::AlignedOp>;

/// Whether a lane may have to see what another wrote to a buffer. `__restrict__` would let the
/// vendor's compiler keep its cells in registers across a barrier.
bool passesBetweenLanes(Value written) {
  Operation *kernel = written.getParentRegion()->getParentOp();
  return holdsAny<wave::SyncOp, wave::SignalOp, wave::AwaitOp>(kernel) ||
         (holdsAny<gpu::BarrierOp>(kernel) && llvm::any_of(written.getUsers(), isRead));
}

/// Whether lanes may part, in a trip of the loop, before their team first meets.
bool partsBeforeMeeting(Operation *loop) {
  if (!widestTeamIn(loop))
    return false;
  return !teamWidthOf(&*llvm::find_if(loop->getRegion(0).front(), [](Operation &op) {
    return teamWidthOf(&op) || op.getNumRegions() != 0 || !op.getNextNode();
  }));
}

class FunctionPrinter {
public:
  explicit FunctionPrinter(func::FuncOp function) : function(function) {
    for (auto other : function->getParentOfType<ModuleOp>().getOps<func::FuncOp>())
      if (host::isKernel(other))
        names.reserve(other.getName());
  }

  std::string printKernel() {
    auto parameters = llvm::map_to_vector(function.getArguments(), [&](Value argument) {
      std::string type = declaredType(argument.getType());
      if (isa<MemRefType>(argument.getType())) {
        if (llvm::all_of(argument.getUsers(), isRead))
          type = "const " + type + "__restrict__ ";
        else if (!passesBetweenLanes(argument))
          type += "__restrict__ ";
      }
      return type + declare(argument);
    });
    int64_t threads = llvm::product_of(
        function->getAttrOfType<DenseI64ArrayAttr>(host::workgroupAttribute).asArrayRef());
    auto waves = function->getAttrOfType<IntegerAttr>(wavesPerSimdAttribute);
    text = formatv(
        "// The statement at {0}.\nextern \"C\" __global__ void __launch_bounds__({1}){2}\n",
        commentText(positionOf(function.getLoc())), threads,
        waves ? " HPK_WAVES_PER_SIMD(" + std::to_string(waves.getInt()) + ")" : "");
    return printBody(function.getName(), parameters);
  }

  std::string printHostFunction() {
    auto parameters = llvm::map_to_vector(function.getArguments(), [&](BlockArgument argument) {
      auto type =
          function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), host::cTypeAttribute);
      return type.str() + declare(argument);
    });
    return printBody("extern \"C\" HPK_API hpk_status " + function.getName(), parameters);
  }

private:
  std::string printBody(const Twine &head, ArrayRef<std::string> parameters) {
    line(head + "(" + llvm::join(parameters, ", ") + ") {");
    printBlock(function.front());
    line("}");
    return std::move(text);
  }

  void line(const Twine &statement) { text += wrapLine(statement.str(), 2 * depth); }
  std::string expression(Value value) { return expressions.print(value).text; }
  std::string declare(Value value) {
    return expressions.variables[value] = names.declare(nameOf(value));
  }

  /// What the block yields goes to `results`.
  void printBlock(Block &block, ValueRange results = {}) {
    ++depth;
    names.enter();
    printStatements(block, results);
    names.leave();
    --depth;
  }

  void printStatements(Block &block, ValueRange results) {
    for (Operation &op : block) {
      if (isa<scf::YieldOp>(op)) {
        printYield(results, op.getOperands());
      } else if (isStatement(&op) && !merged.contains(&op)) {
        TypeSwitch<Operation *>(&op)
            .Case<scf::IfOp, scf::ForOp, scf::WhileOp, scf::ConditionOp, memref::AllocaOp,
                  memref::GetGlobalOp, memref::StoreOp, gpu::BarrierOp, host::ListOp,
                  host::LaunchOp, host::ReportOp, host::LeaveOp, func::ReturnOp>(
                [&](auto known) { print(known); })
            .Default([&](Operation *other) { printPlain(other); });
      }
    }
  }

  bool mentions(Value value, const llvm::StringSet<> &variables) {
    if (auto name = expressions.variables.find(value); name != expressions.variables.end())
      return variables.contains(name->second);
    auto search = [&](Operation *op) {
      return llvm::any_of(op->getOperands(), [&](Value in) { return mentions(in, variables); });
    };
    return holds(value.getDefiningOp(), search);
  }

  /// The results change all at once, so a value that reads an earlier one is computed beforehand.
  void printYield(ValueRange results, ValueRange values) {
    llvm::StringSet<> changed;
    SmallVector<std::string> copies;
    for (auto [result, value] : llvm::zip(results, values)) {
      std::string &copy = copies.emplace_back();
      if (mentions(value, changed)) {
        copy = names.declare("next_" + expression(result));
        line("const " + declaredType(value.getType()) + copy + " = " + expression(value) + ";");
      }
      if (value != result)
        changed.insert(expression(result));
    }
    for (auto [result, value, copy] : llvm::zip(results, values, copies)) {
      if (copy.empty())
        assign(expression(result), value, [&, old = result](Value v) { return v == old; });
      else
        line(expression(result) + " = " + copy + ";");
    }
  }

  void printPlain(Operation *op) {
    std::string value = expressions.printOp(op).text;
    if (op->use_empty() && !isMemoryEffectFree(op))
      return line(value + ";");
    std::string type = declaredType(op->getResult(0).getType());
    line((type.back() == '*' ? "" : "const ") + type + declare(op->getResult(0)) + " = " + value +
         ";");
  }

  /// Writes `target += x` where the value is what `isOld` recognises, plus x.
  void assign(const std::string &target, Value value, function_ref<bool(Value)> isOld) {
    Operation *op = nameOf(value).empty() ? value.getDefiningOp() : nullptr;
    if (isa_and_nonnull<arith::AddFOp, arith::SubFOp>(op) && isOld(op->getOperand(0)))
      return line(target + (isa<arith::AddFOp>(op) ? " += " : " -= ") +
                  expression(op->getOperand(1)) + ";");
    if (isa_and_nonnull<math::FmaOp>(op) && isOld(op->getOperand(2))) {
      auto [sign, product] = expressions.printFusedTerm(op);
      return line(target + " " + sign + "= " + product.text + ";");
    }
    if (std::string source = expression(value); source != target)
      line(target + " = " + source + ";");
  }

  // Control flow

  void declareResults(Operation *op) {
    for (Value result : op->getResults())
      line(declaredType(result.getType()) + declare(result) + ";");
  }

  void print(scf::IfOp branch) {
    if (branch.getNumResults() == 1 && !hasStatements(*branch.thenBlock()) &&
        !hasStatements(*branch.elseBlock()))
      return printPlain(branch);
    declareResults(branch);
    line("if (" + expression(branch.getCondition()) + ") {");
    printBlock(*branch.thenBlock(), branch.getResults());
    if (branch.elseBlock()) {
      line("} else {");
      printBlock(*branch.elseBlock(), branch.getResults());
    }
    line("}");
  }

  void keepTeamTogether(Operation *loop) {
    if (partsBeforeMeeting(loop))
      line("  hpk::converge();");
  }

  void print(scf::ForOp loop) {
    // A running value is one variable before, in and after the loop, and in a loop around it.
    for (auto [initial, running, result] :
         llvm::zip(loop.getInitArgs(), loop.getRegionIterArgs(), loop.getResults())) {
      std::string name = expression(initial);
      auto outer = dyn_cast<scf::ForOp>(loop->getParentOp());
      if (!outer || !llvm::is_contained(outer.getRegionIterArgs(), initial) ||
          !initial.hasOneUse()) {
        line(declaredType(running.getType()) + declare(running) + " = " + name + ";");
        name = expression(running);
      }
      expressions.variables[running] = name;
      expressions.variables[result] = name;
    }
    if (auto unrolls = loop->getAttrOfType<BoolAttr>(unrollAttribute))
      line(unrolls.getValue() ? "#pragma unroll" : "#pragma unroll 1");
    names.enter();
    std::string index = declare(loop.getInductionVar()), step = expression(loop.getStep());
    line(formatv("for (int64_t {0} = {1}; {0} < {2}; {3}) {{", index,
                 expression(loop.getLowerBound()),
                 expressions.print(loop.getUpperBound()).within(Precedence::Sum),
                 step == "1" ? "++" + index : index + " += " + step));
    keepTeamTogether(loop);
    printBlock(*loop.getBody(), loop.getRegionIterArgs());
    names.leave();
    line("}");
  }

  void print(scf::WhileOp loop) {
    for (auto [initial, running] : llvm::zip(loop.getInits(), loop.getBeforeArguments())) {
      std::string value = expression(initial);
      line(declaredType(running.getType()) + declare(running) + " = " + value + ";");
    }
    declareResults(loop);
    for (auto [argument, result] : llvm::zip(loop.getAfterArguments(), loop.getResults())) {
      std::string name = expression(result);
      expressions.variables[argument] = name;
    }
    bool isPlain = !hasStatements(*loop.getBeforeBody()) && loop.getNumResults() == 0;
    line("while (" + (isPlain ? expression(loop.getConditionOp().getCondition()) : "true") + ") {");
    keepTeamTogether(loop);
    if (!isPlain) {
      // Both parts are one block in C++.
      ++depth;
      names.enter();
      printStatements(*loop.getBeforeBody(), {});
      --depth;
    }
    printBlock(*loop.getAfterBody(), loop.getBeforeArguments());
    if (!isPlain)
      names.leave();
    line("}");
  }

  void print(scf::ConditionOp test) {
    for (auto [result, value] : llvm::zip(test->getParentOp()->getResults(), test.getArgs()))
      line(expression(result) + " = " + expression(value) + ";");
    line("if (" + expressions.printNegation(test.getCondition()).text + ") break;");
  }

  void print(host::LeaveOp leave) {
    line(leave.getStatus() ? "return " + expression(leave.getStatus()) + ";" : "return;");
  }

  void print(func::ReturnOp exit) {
    if (exit.getNumOperands() != 0)
      line("return " + expression(exit.getOperand(0)) + ";");
  }

  // Memory

  void print(memref::AllocaOp variable) {
    MemRefType type = variable.getType();
    std::string declaration = declaredType(type.getElementType()) + declare(variable);
    for (int64_t size : type.getShape())
      declaration += "[" + std::to_string(size) + "]";
    bool holdsVectors = llvm::any_of(
        variable->getUsers(), llvm::IsaPred<vector::LoadOp, vector::StoreOp, memref::ViewOp>);
    if (type.getRank() > 0)
      return line(Twine(holdsVectors ? "alignas(16) " : "") +
                  (type.getMemorySpace() ? "__shared__ " : "") + declaration + ";");
    Operation *next = variable->getNextNode();
    while (!isStatement(next))
      next = next->getNextNode();
    if (auto first = dyn_cast<memref::StoreOp>(next); first && first.getMemRef() == variable) {
      declaration += " = " + expression(first.getValue());
      merged.insert(first);
    }
    line(declaration + ";");
  }

  void print(memref::GetGlobalOp table) {
    auto global =
        SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(table, table.getNameAttr());
    auto cells = cast<DenseElementsAttr>(global.getConstantInitValue());
    Type type = cells.getElementType();
    if (!isa<FloatType>(type) ||
        llvm::all_of(cells.getValues<APFloat>(), std::mem_fn(&APFloat::isFinite)))
      return printTable(declare(table), cells);
    // NVRTC has no constant expression for an infinity or a NaN.
    std::string name = declare(table), bits = names.declare(name + "_bits");
    printTable(bits,
               cells.bitcast(IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth())));
    line(formatv("const {0} *{1} = (const {0} *){2};", valueType(type), name, bits));
  }

  /// `constexpr`, since a GPU cannot initialise a static variable when a kernel first meets it.
  void printTable(StringRef name, DenseElementsAttr cells) {
    auto entries = llvm::map_to_vector(cells.getValues<Attribute>(),
                                       [](Attribute entry) { return literal(entry).text; });
    line("static constexpr " + declaredType(cells.getElementType()) + name + "[] = {" +
         llvm::join(entries, ", ") + "};");
  }

  void print(memref::StoreOp store) {
    std::string cell = expressions.printCell(store, store.getMemRef(), store.getIndices());
    assign(cell, store.getValue(), [&](Value old) { return expression(old) == cell; });
  }

  void print(gpu::BarrierOp) { line("__syncthreads();"); }

  // The runtime

  void print(host::ListOp list) {
    line("const int64_t " + declare(list) + "[] = {" + expressions.printList(list.getValues()) +
         "};");
  }

  void print(host::LaunchOp launch) {
    auto threads =
        llvm::map_to_vector(launch.getWorkgroup(), [](int64_t n) { return std::to_string(n); });
    line(formatv(
        "hpk::launch({0}, \"{1}\", {1}, {{{2}}, {{{3}}{4}{5});", expression(launch.getCall()),
        launch.getKernel(), expressions.printList(launch.getGrid()), llvm::join(threads, ", "),
        launch.getArguments().empty() ? "" : ", ", expressions.printList(launch.getArguments())));
  }

  void print(host::ReportOp report) {
    line(formatv("hpk::report({0}, {1}, {2});", expression(report.getRecord()), report.getSite(),
                 expressions.printList({report.getFirst(), report.getSecond()})));
  }

  func::FuncOp function;
  ExpressionPrinter expressions;
  NameScopes names;
  /// Stores that were printed as part of a declaration.
  DenseSet<Operation *> merged;
  std::string text;
  size_t depth = 0;
};

} // namespace

std::string printKernels(ModuleOp module) {
  std::string text = "#include <hpk/device.h>\nHPK_FUSE_AS_WRITTEN\nHPK_BEGIN_KERNELS\n";
  if (auto lanes = module->getAttrOfType<IntegerAttr>(waveSizeAttribute))
    text += formatv("\nHPK_NEEDS_WAVES_OF({0});\n", lanes.getInt());
  for (auto function : module.getOps<func::FuncOp>())
    if (host::isKernel(function))
      text += "\n" + FunctionPrinter(function).printKernel();
  return text + "\nHPK_END_KERNELS\n";
}

std::string printProgram(ModuleOp module) {
  func::FuncOp function = host::hostFunction(module);
  return formatv(
      "// Generated by hpkc from the kernel at {0}.\n{1}\n"
      "#if HPK_HOST_CODE\n#include <hpk/launch.h>\n\n"
      "// The first failure sticks to the call, and hpk_call_end returns it.\n{2}#endif\n",
      commentText(positionOf(function.getLoc())), printKernels(module),
      FunctionPrinter(function).printHostFunction());
}

} // namespace hpk::compiler
