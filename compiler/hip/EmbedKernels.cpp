// EmbedKernels: replace the kernels by their HIP source, for the driver to compile at run time.
//
//   func.func private @heat_u(...) {...}   =>   module attributes {host.source = "..."}
//                                               func.func private @heat_u(...)
//
// What is left is host code, which LLVM compiles as it does for the CPU.
// Runs after PrepareForPrinting.
#include "compiler/hip/Printer.h"

#include "compiler/Passes.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_EMBEDKERNELS
#include "Passes.h.inc"

namespace {

struct EmbedKernels : impl::EmbedKernelsBase<EmbedKernels> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    module->setAttr(host::sourceAttribute, StringAttr::get(&getContext(), printKernels(module)));
    for (auto function : module.getOps<func::FuncOp>())
      if (host::isKernel(function))
        function.eraseBody();
  }
};

} // namespace
} // namespace hpk::compiler
