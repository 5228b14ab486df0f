// The two tables of a target file: its rules of LDS banks and its matrix instructions.
#pragma once

#include "runtime/target/Fields.h"
#include "runtime/target/Target.h"

namespace hpk {

/// Each changes what `target` has so far, if the file has the table.
void readLdsRules(Fields &file, Target &target);
void readMatrixInstructions(Fields &file, Target &target);

} // namespace hpk
