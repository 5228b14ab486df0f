// Tests on the host that values are tame enough for their products to be regrouped.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

/// For all cells. The answer for a `@constant` parameter is kept until that changes.
Value buildIsFinite(Builder &b, Value array);

/// Whether a value in `statement` is far from both ends of its type's range, at all points. Unless
/// it `divides`, it may also be 0.
Value buildIsModerate(Builder &b, Value value, ir::ForallOp statement, bool divides);

} // namespace hpk::compiler
