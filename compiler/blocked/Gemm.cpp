// A contraction as a product of matrices that are never formed whole.
//
// The factor that has the result's contiguous index is on the right, where tiles load vectors. That
// is the filter for NHWC, in panels, and the image for NCHW, which each block copies. The rows of
// the left side are read where they are, through a table of the sum's offsets, unless a boundary
// rule or a conversion applies to them.
#include "compiler/blocked/Blocks.h"
#include "compiler/blocked/Kernels.h"
#include "compiler/blocked/Panels.h"
#include "compiler/blocked/ReadBox.h"
#include "compiler/blocked/RegisterTiles.h"
#include "compiler/ir/Annotations.h"

namespace hpk::compiler {
namespace {

/// Also what keeps a long sum accurate, so it is the same on every processor.
constexpr int64_t longestChunk = 256;
/// The totals of so many chunks are then set aside in f64.
constexpr int64_t chunksPerCarry = 32;
/// Rows that meet this many columns are worth a copy, which no two of them share a cache set in.
constexpr int64_t columnsWorthCopy = 256;

bool hasImageOnRight(const Lowering &lowering) {
  const Contraction &contraction = lowering.contraction;
  Indices rows = lowering.moving(contraction.rows);
  if (rows.empty() || !contraction.result || contraction.result->contiguous() != rows.back() ||
      contraction.knownExtent(rows.back()).value_or(lowering.lanes) < 4)
    return false;
  return !lowering.moving(contraction.columns).empty() ||
         contraction.image.contiguous() == rows.back();
}

class Gemm {
public:
  Gemm(Lowering &lowering, Index threads)
      : lowering(lowering), contraction(lowering.contraction), b(lowering.b),
        isTurned(hasImageOnRight(lowering)),
        left(isTurned ? contraction.filter : contraction.image),
        rows(lowering.moving(isTurned ? contraction.columns : contraction.rows)),
        columns(lowering.moving(isTurned ? contraction.rows : contraction.columns)),
        summed(lowering.moving(contraction.summed)), chunks(lowering.count(summed), longestChunk),
        panels(lowering, summed, chunks, 1),
        leftStride(lowering.strideFor(chunks.length + lowering.lanes - 1)),
        blocks(lowering, wishes(), threads),
        stride(lowering.strideFor(blocks.width + lowering.lanes - 1)),
        mayReadInPlace(left.element() == lowering.type),
        needsTable(mayReadInPlace && (summed.size() != 1 || left.contiguous() != summed[0])) {}

  host::KernelOp build() {
    if (!isTurned)
      panels.prepare([&](Coordinates &at) -> SmallVector<Value> {
        return {lowering.read(contraction.filter, at)};
      });
    Index cells =
        blocks.height * (stride + leftStride) + (isTurned ? chunks.length * stride : b(0));
    Index entries = lowering.strideFor((blocks.height + chunks.length) * 2);
    auto declare = [&](StringRef name, Type type, Index each) {
      return lowering.cellsOf(b.declareArray(name, type, {blocks.workers, each}));
    };
    scratch = declare("blocks", lowering.type, cells);
    Value isLong = b(chunksPerCarry) < chunks.count;
    if (lowering.type.isF32() && !matchPattern(isLong, m_Zero()))
      carries =
          declare("carries", b.getF64Type(), b(b.select(isLong, blocks.height * stride, b(0))));
    if (mayReadInPlace) {
      tables = declare("offsets", b.getIndexType(), entries);
      leftMemory = lowering.cellsOf(left.array());
    }
    if (contraction.result && !rows.empty() && !columns.empty() &&
        contraction.result->contiguous() == columns.back())
      resultMemory = lowering.cellsOf(contraction.result->array());

    auto begin = [&](Index worker) {
      totals = worker * cells;
      ownCarries = worker * blocks.height * stride;
      leftCopy = b(totals) + blocks.height * stride;
      rightCopy = b(leftCopy) + blocks.height * leftStride;
      starts = worker * entries;
      copies = b(starts) + blocks.height;
      steps = b(copies) + blocks.height;
      if (needsTable) {
        b.loop("step", 0, chunks.length, 1,
               [&](Index step) { setEntry(b(steps) + chunks.length + step, step); });
        findSteps(chunks[b(0)]);
      }
    };
    host::KernelOp kernel =
        blocks.launch("gemm", begin, [&](const Blocks::Block &block) { buildBlock(block); });
    noteApplied(kernel, "register tiles of " + Twine(tileRows) + " x " +
                            Twine(panelWidth(lowering)) + ", with vectors from `" +
                            (isTurned ? contraction.image : contraction.filter).access.label() +
                            "`");
    return kernel;
  }

  Cost cycles() const {
    Index height = lowering.count(rows), width = lowering.count(columns);
    Cost product = productCycles(lowering, height, width, chunks.length) * chunks.count;
    Cost copied = isTurned ? Cost(b, width) * blocks.rowBlocks
                           : Cost(b, height) * width.ceilDiv(blocks.width);
    // A batch is a block of its own, however small.
    Cost rest = (copied * chunks.total + Cost(b, height) * width) * 2 / lowering.lanes +
                Cost(b, height) * 10 + 200;
    Index batches = lowering.count(contraction.batch);
    if (isTurned)
      return (product + rest) * batches;
    return (product * batches).max(panels.readingCycles() * blocks.rowBlocks) + rest * batches +
           panels.preparingCycles();
  }

private:
  Blocks::Wishes wishes() const {
    Index height = lowering.count(rows), width = lowering.count(columns);
    Index rowCells = leftStride + 2 * lowering.line;
    // An image on the right is copied again for each strip of rows, so those are high.
    if (isTurned)
      return {height, width, b(256), b(128), 1, rowCells, chunks.length, lowering.l2};
    return {height, width, b(96), b(512), 1, rowCells, b(0), lowering.l2 * 3 / 4};
  }

  void setEntry(Index position, Index value) {
    b.store(b.convert(value, b.getI64Type()), tables, Value(position));
  }
  Index entry(Index position) {
    return b(b.convert(b.load(tables, Value(position)), b.getIndexType()));
  }

  void buildBlock(const Blocks::Block &block) {
    point = lowering.origin();
    contraction.unflatten(b, contraction.batch, block.batch, point);
    if (mayReadInPlace) {
      findStarts(block);
      chooseCopies(block.rows.size());
    }
    b.loop("chunk", 0, chunks.count, 1, [&](Index chunk) {
      if (needsTable)
        b.when(b(1) < chunks.count, [&] { findSteps(chunks[chunk]); });
      copyLeft(block.rows, chunks[chunk]);
      if (isTurned)
        copyRight(block.columns, chunks[chunk]);
      multiply(block, chunk);
      if (carries)
        carry(block, chunk);
    });
    auto finishRow = [&](Index row, Range run, Index shift) {
      lowering.alongRun(columns, run, Lanes::Exact, point, [&](Index last) {
        Value cell = b(totals) + row * stride + shift + last;
        contraction.finish(b, point, b.load(scratch, cell));
      });
    };
    lowering.forEachRun(columns, block.columns, point, [&](Range run, Index shift) {
      lowering.forEach(rows, block.rows, Lanes::None, point,
                       [&](Index row) { finishRow(row, run, shift); });
    });
  }

  /// After every few chunks of a long sum, and after its last, which leaves the result in `totals`.
  void carry(const Blocks::Block &block, Index chunk) {
    Value isDue =
        b.either(((chunk + 1) % chunksPerCarry).equals(0), (chunk + 1).equals(chunks.count));
    b.when(b.both(isDue, b(chunksPerCarry) < chunks.count), [&] {
      b.loop("row", 0, block.rows.size(), 1, [&](Index row) {
        b.loop("column", 0, block.columns.size(), 1, [&](Index column) {
          Value total = row * stride + column + totals, kept = row * stride + column + ownCarries;
          Type wide = b.getF64Type();
          Value earlier = b.choose(
              chunk < chunksPerCarry, [&] { return b.zero(wide); },
              [&] { return b.load(carries, kept); });
          Value sum =
              b.combine(ir::Combiner::Sum, earlier, b.convert(b.load(scratch, total), wide));
          b.store(sum, carries, kept);
          b.store(b.convert(sum, lowering.type), scratch, total);
        });
      });
    });
  }

  /// The cell of each row's first term, or -1 for a row that is to be copied.
  void findStarts(const Blocks::Block &block) {
    ReadBox reach(lowering, left);
    lowering.forEach(rows, block.rows, Lanes::None, point, [&](Index row) {
      Value staysInPlace =
          b.both(block.columns.size() < columnsWorthCopy, reach.staysInside(point));
      setEntry(b(starts) + row, b(b.select(staysInPlace, lowering.cellOf(left, point), b(-1))));
    });
  }

  void findSteps(Range chunk) {
    Coordinates term = lowering.origin();
    lowering.forEach(summed, chunk, Lanes::None, term, [&](Index step) {
      Index offset = b(0);
      for (unsigned index : summed)
        offset = offset + left.stride(b, index) * term[index];
      setEntry(b(steps) + step, offset);
    });
  }

  /// The rows of a tile share their steps, so all are copied if any must be. Rows past the end
  /// repeat the last.
  void chooseCopies(Index height) {
    RowTiles tiles(height);
    b.loop("tile", 0, tiles.count, 1, [&](Index tile) {
      Index first = tiles.first(tile), end = tiles.first(tile + 1), least = b(0);
      for (int row = 0; row < tileRows; ++row)
        least = least.min(entry((first + row).min(end.min(height) - 1) + starts));
      setEntry(first + copies, least);
      b.when(b.either(least < 0, height < end), [&] {
        b.loop("row", first, end, 1, [&](Index row) {
          Index source = row.min(height - 1);
          setEntry(row + starts,
                   b(b.select(least < 0, source * leftStride + leftCopy, entry(source + starts))));
        });
      });
    });
  }

  Value isCopied(Index first) {
    return mayReadInPlace ? entry(first + copies) < 0 : b.boolean(true);
  }

  void copyLeft(Range block, Range chunk) {
    RowTiles tiles(block.size());
    b.loop("tile", 0, tiles.count, 1, [&](Index tile) {
      Index first = tiles.first(tile);
      b.when(isCopied(first), [&] {
        Range own = {block.begin + first, block.end.min(block.begin + tiles.first(tile + 1))};
        lowering.forEach(rows, own, Lanes::None, point, [&](Index row) {
          Index start = b(leftCopy) + (first + row) * leftStride;
          lowering.forEach(summed, chunk, Lanes::Padded, point, [&](Index step) {
            b.store(lowering.read(left, point), scratch, Value(start + step));
          });
        });
      });
    });
  }

  void copyRight(Range block, Range chunk) {
    lowering.forEachRun(columns, block, point, [&](Range run, Index shift) {
      lowering.forEach(summed, chunk, Lanes::None, point, [&](Index step) {
        Index start = b(rightCopy) + step * stride + shift;
        lowering.alongRun(columns, run, Lanes::Padded, point, [&](Index last) {
          b.store(lowering.read(contraction.image, point), scratch, Value(start + last));
        });
      });
    });
  }

  void multiply(const Blocks::Block &block, Index chunk) {
    auto findRows = [&](Index first, int height) {
      BlockProduct::Rows found{scratch};
      Index skipped = b(0);
      if (mayReadInPlace) {
        Value copied = isCopied(first);
        found.memory = b.select(copied, scratch, leftMemory);
        if (needsTable) {
          found.table = tables;
          found.tableStart = b(steps) + b.select(copied, chunks.length, b(0));
        } else {
          skipped = b(b.select(copied, b(0), chunks[chunk].begin));
        }
      }
      for (int row = 0; row < height; ++row)
        found.starts.push_back(
            mayReadInPlace ? entry(first + starts + row) + skipped
                           : (first + row).min(block.rows.size() - 1) * leftStride + leftCopy);
      return found;
    };

    // The epilogue does little but wait for memory, so that is fetched during the last products.
    Coordinates corner = point;
    contraction.unflatten(b, rows, block.rows.begin, corner);
    contraction.unflatten(b, columns, block.columns.begin, corner);
    auto prefetch = [&](Index first, int height, Index column, int64_t width) {
      if (resultMemory)
        b.when((chunk + 1).equals(chunks.count), [&] {
          Index step = contraction.result->stride(b, rows.back());
          Index cell = lowering.cellOf(*contraction.result, corner) + first * step + column;
          lowering.prefetch(resultMemory, cell, width, height, step);
        });
    };
    BlockProduct product{
        block.rows.size(),
        block.columns.size(),
        chunks[chunk].size(),
        findRows,
        {scratch, b(rightCopy), stride},
        {scratch, b(totals), stride, b(0) < (carries ? chunk % chunksPerCarry : chunk)},
        prefetch};
    if (!isTurned) {
      auto start = [&](Index at) {
        return panels.start(block.batch, at, b(0), block.columns.begin);
      };
      Index next = b(b.select(chunk + 1 < chunks.count, chunk + 1, b(0)));
      product.right = {panels.memory, start(chunk), Value(), chunks.length, start(next)};
    }
    product.build(lowering);
  }

  Lowering &lowering;
  const Contraction &contraction;
  Builder &b;
  bool isTurned;
  const Operand &left;
  Indices rows, columns, summed;
  Chunks chunks;
  Panels panels;
  Index leftStride;
  Blocks blocks;
  /// Between the rows of the totals, and of the right side's copy.
  Index stride;
  bool mayReadInPlace, needsTable;

  Value scratch, carries, ownCarries, tables, leftMemory, resultMemory;
  /// A worker's parts of `scratch`, and of `tables`. The steps of a copy follow those in place.
  Value totals, leftCopy, rightCopy, starts, copies, steps;
  Coordinates point;
};

} // namespace

host::KernelOp buildGemm(Lowering &lowering) { return Gemm(lowering, lowering.threads()).build(); }

Cost gemmCycles(Lowering &lowering) { return Gemm(lowering, lowering.b(assumedThreads)).cycles(); }

} // namespace hpk::compiler
