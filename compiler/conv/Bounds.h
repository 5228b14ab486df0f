// The least and the greatest cells that a contraction touches.
#pragma once

#include "compiler/analysis/Facts.h"
#include "compiler/conv/Contraction.h"

namespace hpk::compiler {

/// Whether each of these loop indices, which start at 0, has a value.
Value buildHasPoints(Builder &b, ArrayRef<Value> indices);

/// Over such indices, if they have points. Extremes beyond any array are cut short, and stay so.
std::pair<Index, Index> buildExtremes(Builder &b, const Affine &subscript, ArrayRef<Value> indices,
                                      Operation *scope);

/// Checks on the host all that the factors, and the accesses of the epilogue that always run, could
/// fail at. Unlike CheckBounds it takes strides that are known only at run time.
void checkOnHost(const Contraction &contraction);

} // namespace hpk::compiler
