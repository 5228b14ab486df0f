// Chooses blocks and walks through them.
#include "runtime/files/Blocks.h"

#include <algorithm>
#include <cstring>

namespace hpk::files {
namespace {

Shape reversed(const Shape &shape) { return {shape.rbegin(), shape.rend()}; }

int64_t divideUp(int64_t dividend, int64_t divisor) { return (dividend + divisor - 1) / divisor; }

/// Steps the first `axes` of `indices` in row-major order. False when they wrap around to zeros.
bool advance(Shape &indices, const Shape &extents, size_t axes) {
  while (axes-- > 0) {
    if (++indices[axes] < extents[axes])
      return true;
    indices[axes] = 0;
  }
  return false;
}

/// The smallest extents that give runs of about `run` cells from either end of the shape.
Shape extentsForRun(const Shape &shape, int64_t run) {
  Shape extents(shape.size(), 1);
  int64_t fromFirst = run, fromLast = run;
  auto grow = [&](size_t axis, int64_t &wanted) {
    extents[axis] = std::max(extents[axis], std::min(shape[axis], wanted));
    wanted = divideUp(wanted, shape[axis]);
  };
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    grow(axis, fromFirst);
    grow(shape.size() - 1 - axis, fromLast);
  }
  return extents;
}

template <size_t CellBytes>
void gather(const std::byte *from, int64_t stride, int64_t count, std::byte *to) {
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * CellBytes, from + i * stride * CellBytes, CellBytes);
}

} // namespace

Block Block::transposed() const { return {reversed(shape), reversed(origin), reversed(extents)}; }

void Block::forEachRun(const std::function<void(int64_t, int64_t, int64_t)> &visit) const {
  // A run spans the last axes that the block covers whole, and one more.
  size_t outerAxes = shape.size();
  int64_t run = 1;
  for (bool whole = true; whole && outerAxes > 0;) {
    run *= extents[--outerAxes];
    whole = extents[outerAxes] == shape[outerAxes];
  }
  Shape indices(shape.size());
  int64_t inBlock = 0;
  do {
    int64_t inArray = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      inArray = inArray * shape[axis] + origin[axis] + indices[axis];
    visit(inArray, inBlock, run);
    inBlock += run;
  } while (advance(indices, extents, outerAxes));
}

void forEachBlock(const Shape &shape, int64_t mostCells,
                  const std::function<void(const Block &)> &visit) {
  // Runs are not powers of two, since such strides would all fall into one set of the cache.
  Shape step(shape.size(), 1);
  for (int64_t run = 3; step != shape && cellsOf(extentsForRun(shape, run)) <= mostCells;
       run = 2 * run + 1)
    step = extentsForRun(shape, run);

  Shape counts(shape.size()), indices(shape.size());
  std::ranges::transform(shape, step, counts.begin(), divideUp);
  Block block{shape, indices, step};
  do {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      block.origin[axis] = indices[axis] * step[axis];
      block.extents[axis] = std::min(step[axis], shape[axis] - block.origin[axis]);
    }
    visit(block);
  } while (advance(indices, counts, shape.size()));
}

void toRowMajor(const Shape &extents, size_t cellBytes, const std::byte *from, std::byte *to) {
  auto *copyRow = cellBytes == 1   ? gather<1>
                  : cellBytes == 2 ? gather<2>
                  : cellBytes == 4 ? gather<4>
                                   : gather<8>;
  int64_t rowCells = extents.back(), stride = cellsOf(extents) / rowCells;
  Shape indices(extents.size());
  do {
    int64_t first = 0;
    for (size_t axis = extents.size(); axis-- > 0;)
      first = first * extents[axis] + indices[axis];
    copyRow(from + first * cellBytes, stride, rowCells, to);
    to += rowCells * cellBytes;
  } while (advance(indices, extents, extents.size() - 1));
}

} // namespace hpk::files
