#include "compiler/host/Faults.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/Hints.h"
#include "compiler/ir/Memory.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace hpk::compiler {
namespace {

std::pair<Value, Value> valuesOf(Builder &b, ir::FailOp fail) {
  auto value = [&](size_t i) -> Value {
    return i < fail.getValues().size() ? b(fail.getValues()[i]) : b(0);
  };
  return {value(0), value(1)};
}

/// On what a fault left behind, a loop might never end, and positions in a matrix point anywhere.
bool trustsMemory(host::KernelOp kernel) {
  auto isLoaded = [&](Value bound) {
    return llvm::any_of(sourcesOf(bound, kernel), [&](Value source) {
      auto load = source.getDefiningOp<memref::LoadOp>();
      return load && kernel->isAncestor(load) && isDefinedOutside(load.getMemRef(), kernel);
    });
  };
  return kernel->hasAttr(sparseMark) || holdsAny<scf::WhileOp, wave::AwaitOp>(kernel) ||
         llvm::any_of(collect<scf::ForOp>(kernel), [&](scf::ForOp loop) {
           return isLoaded(loop.getLowerBound()) || isLoaded(loop.getUpperBound());
         });
}

/// Makes the kernel do nothing after a fault. Since one may be reported at any time, lanes that are
/// going to meet must agree on whether they saw it.
void leaveIfFaulted(host::KernelOp kernel, Value fault) {
  Builder b(kernel);
  b.setInsertionPointToStart(kernel.getBody());
  Value faulted = host::FaultedOp::create(b, fault);
  if (holdsAny<gpu::BarrierOp, wave::LdsBarrierOp>(kernel)) {
    Value seen = allocateLds(b, "faulted", {1}, b.getI1Type());
    Index lane = b(0);
    for (gpu::Dimension axis : {gpu::Dimension::x, gpu::Dimension::y, gpu::Dimension::z})
      lane = lane + gpu::ThreadIdOp::create(b, axis).getResult();
    Value first = b(0);
    b.when(lane.equals(0), [&] { b.store(faulted, seen, first); });
    gpu::BarrierOp::create(b);
    faulted = b.load(seen, first);
  } else if (int64_t width = widestTeamIn(kernel)) {
    faulted = b.compare(arith::CmpIPredicate::ne, wave::BallotOp::create(b, faulted, width),
                        b.zero(b.getI64Type()));
  }
  b.when(faulted, [&] { host::LeaveOp::create(b, Value()); });
}

void reportFromKernels(func::FuncOp function, Value call) {
  SmallVector<host::KernelOp> kernels = collect<host::KernelOp>(function);
  llvm::SetVector<Attribute> messages;
  for (host::KernelOp kernel : kernels)
    kernel.walk([&](ir::FailOp fail) { messages.insert(fail.getMessageAttr()); });
  if (messages.empty())
    return;
  Builder b(function);
  b.setInsertionPointAfterValue(call);
  Value fault = host::FaultOp::create(b, call, b.getArrayAttr(messages.getArrayRef()));
  named("fault", fault);

  for (host::KernelOp kernel : kernels) {
    // A thread with no barrier ahead can stop at once, unless others wait for its signal.
    bool isAlone = llvm::all_of(kernel.getWorkgroup(), [](int64_t size) { return size == 1; }) &&
                   !holdsAny<wave::SignalOp>(kernel);
    for (ir::FailOp fail : collect<ir::FailOp>(kernel)) {
      b.setInsertionPoint(fail);
      auto [first, second] = valuesOf(b, fail);
      int site = llvm::find(messages, fail.getMessageAttr()) - messages.begin() + 1;
      host::ReportOp::create(b, fault, site, first, second);
      if (isAlone)
        host::LeaveOp::create(b, Value());
      fail.erase();
    }
    if (trustsMemory(kernel))
      leaveIfFaulted(kernel, fault);
  }
}

} // namespace

void reportFaults(func::FuncOp function, Value call) {
  reportFromKernels(function, call);
  for (ir::FailOp fail : collect<ir::FailOp>(function)) {
    Builder b(fail);
    auto [first, second] = valuesOf(b, fail);
    host::FailOp::create(b, call, fail.getMessage(), first, second);
    fail.erase();
  }
}

} // namespace hpk::compiler
