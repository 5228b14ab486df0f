// The marks on a CPU loop whose iterations are independent, and are to run in vector lanes.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace hpk::compiler {

/// On an `scf.for`, for Vectorize: how many of its iterations to run at once.
constexpr llvm::StringLiteral lanesAttribute = "hpk.lanes";
/// With it: the loop's trips are a multiple of that, so it needs no mask. The vector loop keeps
/// this.
constexpr llvm::StringLiteral wholeVectorsAttribute = "hpk.whole_vectors";

} // namespace hpk::compiler
