// ScheduleHost: outline the kernels, and put all that is left on a queue.
//
//   %t = hpk.declare [%n]                   %t = host.allocate %call, "t" [%n] of 4
//   host.kernel "heat_t" {...}        =>    host.launch %call, @heat_t (%t, %n)
//   hpk.swap %u, %t                         host.swap %call, %u, %t
//                                           host.release %call, %t
//
// A buffer is released after its last use. The function gains a queue and returns a status.
// Afterwards the same schedule serves every device, whether it is printed or compiled.
#include "compiler/pieces/Visit.h"

#include "compiler/Passes.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Uses.h"
#include "compiler/host/Faults.h"
#include "compiler/host/Outline.h"
#include "compiler/ir/Host.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_SCHEDULEHOST
#include "Passes.h.inc"

namespace {

bool calls(Operation *root, StringRef callee) {
  return holds(root, [&](Operation *op) {
    auto request = dyn_cast<host::RuntimeOp>(op);
    return request && request.getCallee() == callee;
  });
}

class Scheduler {
public:
  explicit Scheduler(ModuleOp module) : function(host::hostFunction(module)) {}

  void run() {
    beginCall();
    requireScalars();
    reportFaults(function, call);
    outlineKernels(function, call);
    addCheckpoints();
    for (Operation *op : collect<Operation *>(function))
      schedule(op);
    for (Operation *op : llvm::reverse(replaced))
      op->erase();
    for (host::AllocateOp allocation : collect<host::AllocateOp>(function))
      release(allocation);
    for (Value buffer : kept)
      release(buffer);
  }

private:
  void beginCall() {
    Builder b(function);
    auto cType = b.getNamedAttr(host::cTypeAttribute, b.getStringAttr("hpk_queue *"));
    (void)function.insertArgument(0, b.getType<host::QueueType>(), b.getDictionaryAttr(cType),
                                  b.getLoc());
    function.setType(b.getFunctionType(function.getArgumentTypes(), b.getI32Type()));
    b.setInsertionPointToStart(&function.front());
    call = named("call", host::BeginOp::create(b, named("queue", function.getArgument(0))));
    Operation *exit = function.front().getTerminator();
    b.setInsertionPoint(exit);
    exit->setOperands(host::EndOp::create(b, call).getResult());
  }

  /// The host loads and stores through these pointers itself, so a null one ends the call at once.
  void requireScalars() {
    auto scalars = llvm::filter_to_vector(function.getArguments(), [](Value argument) {
      return isa<MemRefType>(argument.getType()) &&
             llvm::any_of(argument.getUsers(), llvm::IsaPred<memref::LoadOp, memref::StoreOp>);
    });
    if (scalars.empty())
      return;
    Builder b(function);
    b.setInsertionPointAfterValue(call);
    for (Value scalar : scalars)
      ask(b, {}, "hpk_call_require", {host::TextOp::create(b, nameOf(scalar)), scalar});
    host::CheckpointOp::create(b, call, ValueRange());
  }

  void addCheckpoints() {
    function.walk([&](LoopLikeOpInterface loop) {
      if (pieces::isTaskLoop(loop))
        return;
      Builder b(loop);
      bool isOutermost = !loop->getParentOfType<LoopLikeOpInterface>();
      SmallVector<Value> progress;
      if (auto counted = dyn_cast<scf::ForOp>(*loop)) {
        b.setInsertionPointToStart(counted.getBody());
        Value begin = counted.getLowerBound();
        if (isOutermost)
          progress = {b(counted.getInductionVar()) - begin, b(counted.getUpperBound()) - begin};
      } else {
        Value trips = isOutermost ? b.variable("trips", b(0)) : Value();
        b.setInsertionPointToStart(cast<scf::WhileOp>(*loop).getAfterBody());
        if (isOutermost) {
          b.store(b(b.load(trips)) + 1, trips);
          progress = {b.load(trips), b(0)};
        }
      }
      host::CheckpointOp::create(b, call, progress);
    });
  }

  void schedule(Operation *op) {
    Builder b(op);
    auto buffer = [&](size_t operand) { return buffers.lookup(op->getOperand(operand)); };
    auto cellBytes = [](ir::ArrayType type) { return host::bytesOf(type.getCellType()); };
    auto define = [&](Value array, Value made) { buffers.map(array, named(nameOf(array), made)); };
    auto load = dyn_cast<memref::LoadOp>(op);

    if (auto declare = dyn_cast<ir::DeclareOp>(op)) {
      define(declare, host::AllocateOp::create(b, call, nameOf(declare),
                                               cellBytes(declare.getType()), declare.getExtents()));
    } else if (auto slot = dyn_cast<ir::SlotOp>(op)) {
      define(slot, host::AllocateOp::create(b, call, nameOf(slot), cellBytes(slot.getType()),
                                            Value(b(0))));
    } else if (auto request = dyn_cast<ir::RequestOp>(op)) {
      op->replaceAllUsesWith(
          ask(b, op->getResultTypes(), request.getCallee(), request.getArguments()));
    } else if (auto obtain = dyn_cast<ir::ObtainOp>(op)) {
      define(obtain,
             ask(b, b.getType<host::BufferType>(), obtain.getCallee(), obtain.getArguments())
                 .getResult());
    } else if (auto bind = dyn_cast<ir::BindOp>(op)) {
      Value borrowed =
          host::BorrowOp::create(b, call, nameOf(bind), cellBytes(bind.getType()),
                                 bind.getExtents(), bind.getFirst(), bind.getWritten());
      define(bind, named(nameOf(bind) + "_array", borrowed));
    } else if (auto keep = dyn_cast<ir::KeepOp>(op)) {
      define(keep, recall(b, keep));
    } else if (isa<ir::IsNewOp>(op)) {
      Value isNew =
          host::RuntimeOp::create(b, b.getI32Type(), "hpk_array_is_new", buffer(0)).getResult();
      op->getResult(0).replaceAllUsesWith(b.convert(isNew, b.getI1Type()));
    } else if (auto cells = dyn_cast<ir::CellsOp>(op)) {
      buffers.map(cells.getResult(), buffer(0));
    } else if (isa<ir::ThreadsOp>(op)) {
      op->replaceAllUsesWith(
          host::RuntimeOp::create(b, b.getIndexType(), "hpk_call_threads", call));
    } else if (isa<ir::ZeroOp>(op)) {
      host::ZeroOp::create(b, call, buffer(0));
    } else if (isa<ir::CopyOp>(op)) {
      host::CopyOp::create(b, call, buffer(0), buffer(1));
    } else if (isa<ir::SwapOp>(op)) {
      host::SwapOp::create(b, call, buffer(0), buffer(1));
    } else if (load && buffers.contains(load.getMemRef())) {
      Value cell = host::ReadOp::create(b, load.getType(), call, buffer(0), load.getIndices()[0]);
      load.replaceAllUsesWith(named(nameOf(load), cell));
    } else {
      for (OpOperand &operand : op->getOpOperands())
        operand.set(buffers.lookupOrDefault(operand.get()));
      return;
    }
    replaced.push_back(op);
  }

  host::RuntimeOp ask(Builder &b, TypeRange result, StringRef callee, ValueRange given) {
    SmallVector<Value> arguments = {call};
    for (Value argument : given)
      arguments.push_back(buffers.lookupOrDefault(argument));
    return host::RuntimeOp::create(b, result, callee, arguments);
  }

  Value recall(Builder &b, ir::KeepOp keep) {
    auto list = [&](StringRef suffix, ValueRange values) {
      return named(nameOf(keep) + suffix, host::ListOp::create(b, values));
    };
    SmallVector<Value> arguments = {call,
                                    host::TextOp::create(b, nameOf(keep)),
                                    b(host::bytesOf(keep.getType().getCellType())),
                                    b.int32(keep.getExtents().size()),
                                    list("_shape", keep.getExtents()),
                                    buffers.lookup(Value(keep.getSource())),
                                    b.int32(keep.getKey().size()),
                                    list("_key", keep.getKey()),
                                    b.int32(keep.getLasting())};
    return kept.emplace_back(
        host::RuntimeOp::create(b, b.getType<host::BufferType>(), "hpk_array_keep", arguments)
            .getResult());
  }

  void release(Value allocation) {
    Builder b(allocation.getDefiningOp());
    Operation *last = lastUseOf(allocation);
    // The runtime holds a gathered array until the sweep ends, even if no kernel of that uses it.
    if (calls(last, "hpk_sweep_gather"))
      while (!calls(last, "hpk_sweep_next"))
        last = last->getNextNode();
    b.setInsertionPointAfter(last);
    host::ReleaseOp::create(b, call, allocation);
  }

  func::FuncOp function;
  Value call;
  /// The buffer of each array, and of each view of its cells.
  IRMapping buffers;
  SmallVector<Operation *> replaced;
  SmallVector<Value> kept;
};

struct ScheduleHost : impl::ScheduleHostBase<ScheduleHost> {
  void runOnOperation() override { Scheduler(getOperation()).run(); }
};

} // namespace
} // namespace hpk::compiler
