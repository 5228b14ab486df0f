// LowerToRuntime: turn the schedule into calls of <hpk/call.h>.
//
//   host.swap %call, %u, %t      =>   host.runtime "hpk_array_swap"(%call, %u, %t)
//   host.checkpoint %call        =>   if (!hpk_call_ok(%call)) host.leave hpk_call_end(%call)
//
// The printer and LLVM both start from here. Only `host.begin` and `host.launch` stay, since they
// depend on whether the kernels are linked in, carried as source, or machine code.
#include "compiler/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_LOWERTORUNTIME
#include "Passes.h.inc"

namespace {

class Lowering {
public:
  explicit Lowering(Operation *op) : op(op), b(op) {}

  void run() {
    TypeSwitch<Operation *>(op)
        .Case([&](host::EndOp) { replaceBy("hpk_call_end", op->getOperands()); })
        .Case([&](host::ReleaseOp) { replaceBy("hpk_array_release", op->getOperands()); })
        .Case([&](host::ZeroOp) { replaceBy("hpk_array_zero", op->getOperands()); })
        .Case([&](host::CopyOp) { replaceBy("hpk_array_copy", op->getOperands()); })
        .Case([&](host::SwapOp) { replaceBy("hpk_array_swap", op->getOperands()); })
        .Case([&](host::AllocateOp array) { replaceBy("hpk_array_create", describe(array)); })
        .Case<host::BorrowOp, host::ReadOp, host::FaultOp, host::FailOp, host::CheckpointOp>(
            [&](auto known) { lower(known); });
  }

private:
  Value runtime(StringRef callee, ValueRange arguments, Type result = {}) {
    return host::RuntimeOp::create(b, result, callee, arguments).getResult();
  }
  Value text(StringRef contents) { return host::TextOp::create(b, contents); }
  void leave(Value call) {
    host::LeaveOp::create(b, runtime("hpk_call_end", call, b.getI32Type()));
  }

  void replaceBy(Value value) {
    if (value)
      op->getResult(0).replaceAllUsesWith(named(nameOf(op->getResult(0)), value));
    op->erase();
  }
  void replaceBy(StringRef callee, ValueRange arguments) {
    replaceBy(runtime(callee, arguments, op->getNumResults() ? op->getResultTypes()[0] : Type()));
  }

  template <typename ArrayOp>
  SmallVector<Value> describe(ArrayOp array) {
    Value extents = host::ListOp::create(b, array.getExtents());
    return {array.getCall(), text(array.getLabel()), b(int64_t(array.getCellBytes())),
            b.int32(array.getExtents().size()), named(array.getLabel() + "_shape", extents)};
  }

  void lower(host::BorrowOp borrow) {
    SmallVector<Value> arguments = describe(borrow);
    arguments.append({borrow.getFirst(), b.int32(borrow.getWritten())});
    replaceBy("hpk_array_borrow", arguments);
  }

  void lower(host::ReadOp read) {
    int64_t bytes = host::bytesOf(read.getType());
    Value cell = named("cell", memref::AllocaOp::create(b, MemRefType::get({}, read.getType())));
    runtime("hpk_array_read",
            {read.getCall(), read.getBuffer(), b(read.getCell()) * bytes, b(bytes), cell});
    replaceBy(b.load(cell));
  }

  void lower(host::FaultOp fault) {
    std::string messages =
        llvm::join(fault.getMessages().getAsValueRange<StringAttr>(), StringRef("\0", 1));
    replaceBy("hpk_call_fault", {fault.getCall(), text(messages)});
  }

  void lower(host::FailOp fail) {
    runtime("hpk_call_fail",
            {fail.getCall(), text(fail.getMessage()), fail.getFirst(), fail.getSecond()});
    leave(fail.getCall());
    op->erase();
  }

  void lower(host::CheckpointOp checkpoint) {
    StringRef callee = checkpoint.getProgress().empty() ? "hpk_call_ok" : "hpk_call_step";
    Value ok = runtime(callee, op->getOperands(), b.getI32Type());
    b.when(b.compare(arith::CmpIPredicate::eq, ok, b.int32(0)),
           [&] { leave(checkpoint.getCall()); });
    op->erase();
  }

  Operation *op;
  Builder b;
};

struct LowerToRuntime : impl::LowerToRuntimeBase<LowerToRuntime> {
  void runOnOperation() override {
    host::hostFunction(getOperation()).walk([](Operation *op) { Lowering(op).run(); });
  }
};

} // namespace
} // namespace hpk::compiler
