// Rebuilds a statement in the form of Contraction.h.
#pragma once

#include "compiler/conv/Contraction.h"
#include "compiler/conv/Term.h"

namespace hpk::compiler {

struct Normalized {
  /// Null if the statement is no contraction.
  ir::ForallOp forall;
  std::string whyNot;
};

/// Builds, at `b` before the term's forall, all that takes its place: checks, statements for
/// factors, a loop over phases, and the contraction. Where that is right only under a condition, a
/// copy of the statement serves the other case. After a failure, what was built is not valid.
Normalized normalize(Builder &b, const Term &term);

/// A statement's label is this name, and then that of the first array that it writes.
StringRef kernelNameOf(ir::ForallOp statement);

} // namespace hpk::compiler
