// From the LLVM dialect to optimised LLVM IR, assembly and object code.
#pragma once

#include "compiler/machine/Processor.h"

#include "mlir/IR/BuiltinOps.h"

#include <optional>

namespace hpk::compiler {

enum class CodeForm : uint8_t { Llvm, Assembly, Object };

/// With a manifest, the code also defines the `hpk_library` of <hpk/call.h>.
std::string generateCode(mlir::ModuleOp module, const Processor &processor,
                         const std::optional<std::string> &manifest, CodeForm form);

} // namespace hpk::compiler
