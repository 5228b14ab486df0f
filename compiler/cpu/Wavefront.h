// Several steps of a time loop as a wavefront of blocks.
//
// Each statement of each step trails the one before by its reach, its lag. Along an axis:
//
//   steps  \ / / / / / /  \ / / / / / /
//     ^     \ / / / / /    \ / / / / /
//     |      trapezoid seam trapezoid
//
// Threads first take a trapezoid each, in slanted blocks from left to right. In a second phase they
// fill the seams, also the one of a periodic axis. Two axes combine into four phases. No cell is
// computed twice. A temporary is dead behind the front, so away from seams its slices roll through
// a small window, and the rest of its memory is never touched.
#pragma once

#include "compiler/cpu/TimeTiles.h"

namespace hpk::compiler {

/// Builds launches whose kernels still hold the loop's statements, or returns why not. Either way
/// the loop is gone.
std::string replaceByWavefront(scf::ForOp loop, TimeTiles::Purpose purpose, int64_t cacheBytes);

} // namespace hpk::compiler
