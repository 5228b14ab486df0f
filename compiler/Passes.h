// The passes that Passes.td declares. A pass's file defines GEN_PASS_DEF_<NAME> and includes this.
#pragma once

#include "compiler/ir/Builder.h"
#include "compiler/ir/Host.h"

#include "mlir/Pass/Pass.h"

namespace hpk::compiler {

#define GEN_PASS_DECL
#include "Passes.h.inc"

} // namespace hpk::compiler
