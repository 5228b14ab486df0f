// How the facts about a statement reach its kernel as attributes, and are read from there.
#pragma once

#include "compiler/explain/Explanation.h"
#include "compiler/ir/Builder.h"

#include "mlir/IR/BuiltinOps.h"

namespace hpk::compiler {

/// A kernel of several statements goes by the first of theirs in this order.
enum class Pattern : uint8_t { Stencil, Scatter, Gather, Reduction, Map, Serial };

/// `number` keeps apart two statements that look alike, should they end in one kernel.
void recordWork(Operation *statement, int64_t number, Pattern algorithm, const Work &work);

/// The outlined kernels of a module, without their resources.
std::vector<KernelExplanation> explainKernels(ModuleOp module);

} // namespace hpk::compiler
