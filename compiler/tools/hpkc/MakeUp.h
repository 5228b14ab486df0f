// Makes up the arguments that `hpkc check` is not given.
//
// Nothing says what a program expects of its inputs: that an integer is an index, that a size is
// even, that a time step is small. So there is a short list of recipes, the most searching first,
// and the caller tries them on the reference evaluator until one suits.
#pragma once

#include "runtime/run/Binding.h"

namespace hpk::tool {

int recipeCount();

/// Fills the gaps of `binding`, in the same way for the same recipe and seed. Returns what it made
/// up, with sizes and scalars as a command line would give them. Empty if there were no gaps.
std::vector<std::string> makeUp(run::Binding &binding, int recipe, unsigned seed);

} // namespace hpk::tool
