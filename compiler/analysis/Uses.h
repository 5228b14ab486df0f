// Where the life of an array begins and ends.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

/// The first op of `block` that uses `value` or holds a use; null if there is none.
Operation *firstUseIn(Block &block, Value value);
/// The last such op in the block of `result`, or else the op that defines it.
Operation *lastUseOf(Value result);

/// Whether anything can see what the loop leaves in `array`.
bool outlives(Value array, Operation *loop);

/// The first op from `start` on that uses `array`, if it sets every cell and reads none.
Operation *findOverwrite(Value array, Operation *start);

/// Erases a declaration whose array is at most filled with zeros.
void eraseIfUnused(Operation *declaration);

} // namespace hpk::compiler
