// What it takes to move a loop of the host into a kernel.
#pragma once

#include "compiler/analysis/Access.h"

namespace hpk::compiler {

/// Why the body of `loop`, apart from its statements and its ops on whole arrays, must stay on the
/// host. Empty if it need not.
std::string whyBoundToHost(scf::ForOp loop);

/// Strips a copy of a loop of its statements, its arrays and its notes.
void keepOnlyHostWork(Operation *loop);

/// Moves the loop's checks into a loop of their own ahead of it, and its loads of variables, which
/// it does not change, in front of both. Every check then passes before the first statement runs.
void moveHostWorkAhead(scf::ForOp loop);

/// Whether `write` only keeps a log, such as `trace[t, r]`, in which no two steps can clash.
bool keepsRecord(Access write, scf::ForOp loop);

} // namespace hpk::compiler
