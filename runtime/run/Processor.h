// Checks that this processor can run some machine code, before it meets an illegal instruction.
#pragma once

#include "runtime/run/Manifest.h"

namespace hpk::run {

/// Throws an Error that says what `subject` needs and this processor lacks.
void requireProcessor(const Processor &needed, const std::string &subject);

} // namespace hpk::run
