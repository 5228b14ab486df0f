// Where compressed planes lie in a packed buffer. The compiler's kernels and the runtime share it.
// Stored libraries have these numbers built in, so they are part of HPK_CALL_VERSION.
//
//   header | layer | layer | ...
//
// A layer holds `granule` planes, or fewer if it is the last, and always has the same room. It
// depends on no other layer, nor on the header. So any consecutive layers, from any encodings, can
// be put behind a header's room and decoded, as long as each gets the planes that it was made from.
//
// A layer is made of bricks, and a brick of 8 blocks of 64 cells.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace hpk::packing {

constexpr int64_t blockCells = 64, brickBlocks = 8, brickCells = blockCells * brickBlocks;
constexpr int64_t headerBytes = 64;
/// Lossless layers count their bytes in these. Packed buffers must be aligned to 16 bytes.
constexpr int64_t unitBytes = 32;

/// The start of a packed buffer, which must be zero before an encoding. Decoding ignores it.
struct Header {
  /// The largest absolute difference between a cell and what it decodes to, rounded up to 21 bits.
  double largestError() const { return std::bit_cast<double>(int64_t(errorHighWord) << 32); }

  /// If lossless: the most units that one layer takes after its directory.
  int32_t mostUnits;
  int32_t errorHighWord;
  /// Not zero if a rate was asked for and a cell is NaN or infinite. The layers are then useless.
  int32_t refused;
};

/// How the planes of an array are cut into blocks.
template <typename Int>
struct Cut {
  /// The axes of a block. With 3 it is 4 planes of 4 rows of 4 cells. With 2 it is 4 planes of 16
  /// consecutive cells, and with 1 it is 64 consecutive cells.
  Int axes;
  /// A power of two, from 4 to 512.
  Int granule;
  /// In a layer.
  Int bricks;
};

/// `outer` is the product of the extents before the axis of planes. Of those after it, `columns` is
/// the last and `rows` the product of the others; either is 1 if there is none.
/// `ifAtMost(a, b, x, y)` is `a <= b ? x : y`, so that the compiler can run this on values in IR.
template <typename Int, typename Choice>
Cut<Int> cutIntoBlocks(Int outer, Int rows, Int columns, Choice ifAtMost) {
  // As many axes as add at most a fifth to the cells.
  Int plane = rows * columns;
  Int squares = ((rows + 3) / 4) * ((columns + 3) / 4), strips = (plane + 15) / 16;
  Int axes = ifAtMost(squares * 80, plane * 6, 3, ifAtMost(strips * 80, plane * 6, 2, 1));
  Int blocks = outer * ifAtMost(axes, 1, plane, ifAtMost(axes, 2, strips, squares));

  // Small planes are stacked until at most an eighth of the bricks' room is idle.
  auto bricksOf = [](Int count) { return (count + (brickBlocks - 1)) / brickBlocks; };
  auto fills = [&](int stack, auto otherwise) {
    return ifAtMost(bricksOf(blocks * stack) * (brickBlocks - 1), blocks * stack, stack, otherwise);
  };
  Int stack = fills(1, fills(2, fills(4, 8)));
  return {axes, stack * ifAtMost(axes, 1, blockCells, 4), bricksOf(blocks * stack)};
}

/// What a lossless layer starts with, in units: an int32_t that counts the units after this
/// directory, then one for each brick.
template <typename Int>
Int directoryUnits(Int bricks) {
  return bricks / (unitBytes / 4) + 1;
}

/// The room for a layer. `rate` is the bits for a cell, or 0 for lossless.
template <typename Int>
Int layerBytes(Int bricks, int64_t elementBytes, int64_t rate) {
  return rate ? bricks * (brickCells / 8 * rate)
              : bricks * (brickCells * elementBytes) + directoryUnits(bricks) * unitBytes;
}

/// All of that for one array, of any number of planes.
class Layout {
public:
  /// `extents` are those of the raw array, whose planes follow each other along `axis`.
  Layout(int64_t elementBytes, std::span<const int64_t> extents, size_t axis, int64_t rate)
      : elementBytes(elementBytes), rate(rate) {
    int64_t outer = 1, rows = 1, columns = 1;
    for (size_t other = 0; other < extents.size(); ++other)
      if (other != axis)
        (other < axis ? outer : other + 1 < extents.size() ? rows : columns) *= extents[other];
    cut = cutIntoBlocks(outer, rows, columns,
                        [](int64_t a, int64_t b, int64_t x, int64_t y) { return a <= b ? x : y; });
  }

  /// The planes of a layer. It is 4 unless they are small.
  int64_t granule() const { return cut.granule; }
  int64_t layers(int64_t planes) const { return (planes + cut.granule - 1) / cut.granule; }
  /// From the start of one layer to that of the next.
  int64_t layerRoom() const { return layerBytes(cut.bricks, elementBytes, rate); }
  /// Of a packed buffer, with its header.
  int64_t bytes(int64_t planes) const { return headerBytes + layers(planes) * layerRoom(); }

  /// How much of a layer's start must be kept. At a rate that is all of it. If lossless, `units` is
  /// the layer's first int32_t, or for all layers at once the header's `mostUnits`.
  int64_t usedBytes(int32_t units) const {
    return rate ? layerRoom() : (directoryUnits(cut.bricks) + units) * unitBytes;
  }

private:
  int64_t elementBytes, rate;
  Cut<int64_t> cut{};
};

} // namespace hpk::packing
