#include "compiler/matrix/Workgroups.h"

#include "compiler/gpu/Workgroup.h"
#include "compiler/hip/Statements.h"
#include "compiler/ir/Wave.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hpk::compiler {

SmallVector<Value> originOf(Builder &b, const Contraction &contraction) {
  return SmallVector<Value>(contraction.indexCount(), b(0));
}

SmallVector<unsigned> varying(const Contraction &contraction, ArrayRef<unsigned> indices) {
  return llvm::filter_to_vector(
      indices, [&](unsigned index) { return contraction.knownExtent(index) != 1; });
}

host::KernelOp launchJobs(Builder &b, const Target &target, StringRef label, ArrayRef<JobAxis> axes,
                          int64_t waves, function_ref<void(Thread, ArrayRef<Index>)> body) {
  Index jobs = b(1);
  for (const JobAxis &axis : axes)
    jobs = jobs * axis.count;
  named("jobs", jobs);
  // A loop over jobs would make the vendor's compiler hoist addresses out of it, for which there
  // are no registers. So y takes what x cannot.
  Shape workgroup{waves * target.waveSize, 1, 1};
  int64_t limit = std::min(target.maxWorkgroups[0], target.maxThreadsPerAxis / workgroup[0]);
  Index layers = jobs.ceilDiv(limit);
  auto kernel = host::KernelOp::create(b, label, ValueRange{jobs.min(limit), layers, b(1)},
                                       ArrayRef<int64_t>(workgroup));
  b.fill(kernel.getRegion(), 0, [&](ValueRange) {
    Index thread = threadNumber(b, workgroup);
    Index wave =
        waves == 1 ? b(0) : b(wave::UniformOp::create(b, thread / target.waveSize).getResult());
    Thread own{thread, b(named("wave", wave)), b(named("lane", thread % target.waveSize))};
    auto id = [&](gpu::Dimension axis) { return b(gpu::BlockIdOp::create(b, axis).getResult()); };
    bool isFlat = layers.constant() == 1;
    Index job =
        isFlat ? id(gpu::Dimension::x) : id(gpu::Dimension::y) * limit + id(gpu::Dimension::x);
    named("job", job);
    b.when(isFlat ? b.boolean(true) : job < jobs, [&] {
      SmallVector<Index> point(axes.size(), b(0));
      const JobAxis *outermost =
          llvm::find_if(axes, [](const JobAxis &axis) { return axis.count.constant() != 1; });
      for (size_t place = axes.size(); place-- > 0;) {
        const JobAxis &axis = axes[place];
        Index count = axis.count.constant() == 0 ? b(1) : axis.count;
        point[place] = b(named(axis.name, &axis == outermost ? job : job % count));
        job = b(named("rest", job / count));
      }
      body(own, point);
    });
  });
  return kernel;
}

Builder hostOf(Builder &b) {
  Operation *around = b.getBlock()->getParentOp();
  return Builder(isa<host::KernelOp>(around) ? around : around->getParentOfType<host::KernelOp>());
}

Value cellsOf(Builder &b, const Twine &name, Value array) {
  Type cell = cast<ir::ArrayType>(array.getType()).getCellType();
  auto cells = ir::CellsOp::create(b, MemRefType::get(ShapedType::kDynamic, cell), array);
  cells->setAttr(wideOffsetsAttribute, b.getUnitAttr());
  return named(name, cells);
}

Value allocateSharedRoom(Builder &b, int64_t bytes) {
  return allocateLds(b, "lds", bytes, b.getI8Type());
}

Value viewAs(Builder &b, Value room, const Twine &name, Type element, int64_t firstByte,
             int64_t bytes) {
  auto type = MemRefType::get(bytes / bytesOfValue(element), element, MemRefLayoutAttrInterface(),
                              cast<MemRefType>(room.getType()).getMemorySpace());
  return named(name, memref::ViewOp::create(b, type, room, b(firstByte), ValueRange()));
}

Value allocateSums(Builder &b, const MatrixUnit &unit, ArrayRef<int64_t> shape) {
  Value sums = allocateRegisters(b, "sums", shape, unit.blockType());
  SmallVector<Value> place;
  std::function<void()> clear = [&] {
    if (place.size() == shape.size())
      return b.store(b.zero(unit.blockType()), sums, place);
    unrolled(b, "block", shape[place.size()], [&](Index block) {
      place.push_back(block);
      clear();
      place.pop_back();
    });
  };
  clear();
  return sums;
}

Value elementOf(Builder &b, Value vector, Index position) {
  return b.createOrFold<vector::ExtractOp>(vector, getAsOpFoldResult(position));
}

SmallVector<Value, 2> piecesOf(Builder &b, Value pieces, ValueRange place) {
  SmallVector<Value, 2> values;
  for (int64_t piece = 0; piece < cast<MemRefType>(pieces.getType()).getShape().back(); ++piece) {
    SmallVector<Value> indices(place);
    indices.push_back(b(piece));
    values.push_back(b.load(pieces, indices));
  }
  return values;
}

OwnRange::OwnRange(Builder &b, const Odometer &odometer, StringRef name, Index first)
    : first(b(named("first_" + name, first))), digits(odometer.digitsOf(b, first)), b(b),
      odometer(odometer), name(name) {}

Value OwnRange::place(Index own, MutableArrayRef<Value> point) const {
  odometer.place(odometer.plus(b, digits, own), point);
  return first + own < odometer.count;
}

void OwnRange::forEach(Index own, int64_t length, SmallVector<Value> point,
                       function_ref<void(Index, Point)> body) const {
  auto build = [&](bool isWhole) {
    unrolled(b, name, length, [&](Index number) {
      Value exists = place(own + number, point);
      b.when(isWhole ? b.boolean(true) : exists, [&] { body(number, point); });
    });
  };
  Value isWhole = odometer.count >= first + own + length;
  std::optional<int64_t> count = odometer.count.constant();
  if (count && *count < length)
    build(false);
  else if (length == 1 || (count && *count % length == 0))
    b.when(isWhole, [&] { build(true); });
  else
    b.when(isWhole, [&] { build(true); }, [&] { build(false); });
}

} // namespace hpk::compiler
