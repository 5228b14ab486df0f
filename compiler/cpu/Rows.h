// How MapToTiles tells Vectorize which loops are rows of independent points.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace hpk::compiler {

/// On an `scf.for`: how many of its iterations to run at once.
constexpr llvm::StringLiteral lanesAttribute = "hpk.lanes";
/// With it: the loop's trips are a multiple of that, so it needs no mask.
constexpr llvm::StringLiteral wholeVectorsAttribute = "hpk.whole_vectors";

} // namespace hpk::compiler
