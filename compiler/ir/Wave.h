// The wave dialect, which Wave.td describes.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "WaveDialect.h.inc"
#define GET_OP_CLASSES
#include "WaveOps.h.inc"
