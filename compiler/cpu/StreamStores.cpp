// StreamStores: write a large output past the caches.
//
//   vector.store %v, %out[%cell]   =>   scf.if %large_and_aligned { vector.store nontemporal }
//                                       else { vector.store }
//
// A plain store first reads its cache line, which is a third of the traffic of a one-step stencil.
// Only arrays that a kernel never reads qualify, and only if no cache could keep them for the next.
// Runs after Vectorize. The runtime fences after each thread's tiles.
#include "compiler/analysis/Linear.h"
#include "compiler/ir/Rows.h"
#include "compiler/ir/WholeArrays.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_STREAMSTORES
#include "Passes.h.inc"

namespace {

/// A core gathers only a few lines at once, and writes any that it must give up in slow pieces.
constexpr int64_t maxStreams = 4, shortestRowBytes = 512;
/// The whole shared cache is about so many times a core's own.
constexpr int64_t sharedCacheFactor = 64;

bool isOnlyWritten(Value memory) {
  return memory.getDefiningOp<ir::CellsOp>() &&
         llvm::all_of(memory.getUsers(), llvm::IsaPred<vector::StoreOp, vector::MaskedStoreOp>);
}

void stream(vector::StoreOp store, scf::ForOp row, int64_t cacheBytes) {
  auto cells = store.getBase().getDefiningOp<ir::CellsOp>();
  int64_t cellBytes = host::bytesOf(store.getMemRefType().getElementType());
  int64_t vectorBytes = cellBytes * store.getVectorType().getNumElements();
  if (vectorBytes < 16)
    return;
  Builder b(cells);
  Value isLarge = buildBytes(b, cells.getArray()) >= sharedCacheFactor * cacheBytes;

  b.setInsertionPoint(store);
  Value isLong = (b(row.getUpperBound()) - row.getLowerBound()) * cellBytes >= shortestRowBytes;
  // Of the row's first vector, so that the answer is the same all along it.
  Index first = b(store.getIndices()[0]) - (b(row.getInductionVar()) - row.getLowerBound());
  Index address = b(memref::ExtractAlignedPointerAsIndexOp::create(b, cells).getResult());
  Value isAligned =
      b(ir::ModOp::create(b, address + first * cellBytes, b(vectorBytes)).getResult()).equals(0);
  b.when(
      b.both(b.both(isLarge, isLong), isAligned),
      [&] {
        auto streaming = cast<vector::StoreOp>(b.clone(*store));
        streaming.setNontemporal(true);
        streaming.setAlignment(vectorBytes);
      },
      [&] { b.clone(*store); });
  store.erase();
}

struct StreamStores : impl::StreamStoresBase<StreamStores> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](scf::ForOp row) {
      if (!row->hasAttr(wholeVectorsAttribute))
        return;
      auto stores = llvm::filter_to_vector(row.getOps<vector::StoreOp>(), [](vector::StoreOp op) {
        return isOnlyWritten(op.getBase());
      });
      if (std::ssize(stores) <= maxStreams)
        for (vector::StoreOp store : stores)
          stream(store, row, cacheBytes);
    });
  }
};

} // namespace
} // namespace hpk::compiler
