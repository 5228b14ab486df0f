// LowerLaunches: pass kernel arguments as the runtime does, in an array of their addresses.
//
//   host.launch @k (%u, %n)          =>   hpk_launch_cpu(%call, "k", @k, %tiles, [&u.data, &n])
//   func.func @k(%u: memref, %n)     =>   func.func @k(%arguments: !llvm.ptr, %tile: index)
//
// Kernels that EmbedKernels turned into source are launched by name instead.
// This is the machine-code twin of what the printer does through <hpk/launch.h>.
#include "compiler/hip/Needs.h"
#include "compiler/ir/Rows.h"
#include "compiler/machine/Flags.h"

#include "compiler/Passes.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <hpk/call.h>

namespace hpk::compiler {
#define GEN_PASS_DEF_LOWERLAUNCHES
#include "Passes.h.inc"

namespace {

Type pointerType(Builder &b) { return b.getType<LLVM::LLVMPointerType>(); }

/// The same bits under another type. These casts vanish in the conversion to LLVM.
Value retype(Builder &b, Value value, Type type) {
  return value.getType() == type ? value
                                 : UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

/// How a kernel's argument lies in memory.
Type storedType(Builder &b, Type type) {
  if (type.isBF16())
    return b.getI16Type();
  if (type.isIntOrIndexOrFloat())
    return type.isIndex() ? b.getI64Type() : type;
  return pointerType(b);
}

Value slotOf(Builder &b, Value addresses, size_t position) {
  return LLVM::GEPOp::create(b, pointerType(b), pointerType(b), addresses,
                             ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(position)});
}

Value packArguments(Builder &b, ValueRange arguments) {
  auto reserve = [&](Type type, int64_t count) -> Value {
    return LLVM::AllocaOp::create(b, pointerType(b), type, b.int32(count));
  };
  Value addresses = reserve(pointerType(b), arguments.size() + 1);
  for (auto [position, argument] : llvm::enumerate(arguments)) {
    Value value = argument;
    if (isa<host::BufferType>(value.getType()))
      value = host::RuntimeOp::create(b, pointerType(b), "hpk_array_data", value).getResult();
    value = retype(b, value, storedType(b, value.getType()));
    // A bool is a whole byte to the drivers.
    if (value.getType().isInteger(1))
      value = b.convert(value, b.getI8Type());
    Value copy = reserve(value.getType(), 1);
    LLVM::StoreOp::create(b, value, copy);
    LLVM::StoreOp::create(b, copy, slotOf(b, addresses, position));
  }
  return addresses;
}

Value unpackArgument(Builder &b, Value addresses, BlockArgument argument) {
  Type type = argument.getType();
  Value address =
      LLVM::LoadOp::create(b, pointerType(b), slotOf(b, addresses, argument.getArgNumber()));
  if (type.isInteger(1))
    return b.convert(LLVM::LoadOp::create(b, b.getI8Type(), address), type);
  Value value = LLVM::LoadOp::create(b, storedType(b, type), address);
  if (isa<MemRefType>(type)) {
    // Nothing asks a flat memref for more than its address.
    Type layout = LLVMTypeConverter(b.getContext()).convertType(type);
    auto descriptor = MemRefDescriptor::poison(b, b.getLoc(), layout);
    descriptor.setAlignedPtr(b, b.getLoc(), value);
    value = descriptor;
  }
  return retype(b, value, type);
}

void lowerKernel(func::FuncOp kernel) {
  Builder b(kernel);
  Block &body = kernel.front();
  unsigned count = body.getNumArguments();
  Value addresses = body.addArgument(pointerType(b), b.getLoc());
  Value tile = body.addArgument(b.getIndexType(), b.getLoc());
  b.setInsertionPointToStart(&body);
  for (BlockArgument argument : body.getArguments().take_front(count))
    argument.replaceAllUsesWith(unpackArgument(b, addresses, argument));
  body.eraseArguments(0, count);
  kernel.setType(b.getFunctionType(body.getArgumentTypes(), {}));

  lowerFlags(kernel);
  kernel.walk([&](Operation *op) {
    b.setInsertionPoint(op);
    // Only an attribute of the LLVM dialect passes from a loop to the branch that repeats it.
    if (op->hasAttr(wholeVectorsAttribute))
      op->setAttr(wholeVectorsAttribute, b.getAttr<LLVM::AccessGroupAttr>());
    if (isa<gpu::BlockIdOp>(op))
      op->replaceAllUsesWith(ValueRange(tile));
    else if (isa<host::FaultedOp>(op)) // The host sees a fault on the CPU at once.
      op->replaceAllUsesWith(ValueRange(b.boolean(false)));
    else if (auto report = dyn_cast<host::ReportOp>(op))
      host::RuntimeOp::create(b, Type(), "hpk_fault_report",
                              ValueRange{report.getRecord(), b.int32(report.getSite()),
                                         report.getFirst(), report.getSecond()});
    else
      return;
    op->erase();
  });
}

void lowerLaunch(host::LaunchOp launch, func::FuncOp kernel) {
  Builder b(launch);
  Value name = host::TextOp::create(b, launch.getKernel());
  Value arguments = packArguments(b, launch.getArguments());
  if (kernel.isExternal()) {
    SmallVector<Value> shape = launch.getGrid();
    for (int64_t threads : launch.getWorkgroup())
      shape.push_back(b(threads));
    host::RuntimeOp::create(
        b, Type(), "hpk_launch_gpu",
        ValueRange{launch.getCall(), name, host::ListOp::create(b, shape), arguments});
  } else {
    Value code = func::ConstantOp::create(b, kernel.getFunctionType(), launch.getKernelAttr());
    host::RuntimeOp::create(
        b, Type(), "hpk_launch_cpu",
        ValueRange{launch.getCall(), name, code, launch.getGrid()[0], arguments});
  }
  launch.erase();
}

void lowerBegin(host::BeginOp begin, StringAttr source) {
  Builder b(begin);
  Value text = source ? host::TextOp::create(b, source).getResult()
                      : LLVM::ZeroOp::create(b, pointerType(b)).getResult();
  SmallVector<Value> arguments = {begin.getQueue(), b.int32(HPK_CALL_VERSION),
                                  b.int32(source ? HPK_KERNELS_SOURCE : HPK_KERNELS_CPU), text};
  auto needs = begin->getAttrOfType<ArrayAttr>(needsAttribute);
  for (Attribute need : needs ? needs.getValue() : ArrayRef<Attribute>()) {
    if (auto words = dyn_cast<StringAttr>(need))
      arguments.push_back(host::TextOp::create(b, words));
    else
      arguments.push_back(arith::ConstantOp::create(b, cast<TypedAttr>(need)));
  }
  begin->replaceAllUsesWith(host::RuntimeOp::create(
      b, begin.getType(), needs ? "hpk_call_begin_needing" : "hpk_call_begin", arguments));
  begin.erase();
}

struct LowerLaunches : impl::LowerLaunchesBase<LowerLaunches> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto kernels = llvm::filter_to_vector(module.getOps<func::FuncOp>(), host::isKernel);
    for (func::FuncOp kernel : kernels)
      if (!kernel.isExternal())
        lowerKernel(kernel);

    SymbolTable symbols(module);
    auto source = dyn_cast_or_null<StringAttr>(module->removeAttr(host::sourceAttribute));
    module->removeAttr(waveSizeAttribute);
    module.walk([&](Operation *op) {
      if (auto launch = dyn_cast<host::LaunchOp>(op))
        lowerLaunch(launch, symbols.lookup<func::FuncOp>(launch.getKernel()));
      else if (auto begin = dyn_cast<host::BeginOp>(op))
        lowerBegin(begin, source);
    });
    for (func::FuncOp kernel : kernels)
      if (kernel.isExternal())
        kernel.erase();
  }
};

} // namespace
} // namespace hpk::compiler
