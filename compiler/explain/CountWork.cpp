// CountWork: note on each statement what kind it is, and what one of its cells costs.
//
//   hpk.forall {                                    hpk.forall {...} {hpk.work = [{
//     hpk.write %v[%i], %u[%i - 1] + %u[%i]   =>      algorithm = "stencil", operations = 1,
//   }                                                 read = 4, written = 4}]}
//
// The bytes are a model, of a cache so large that each cell of an array is read at most once and
// written at most once. Only `hpkc explain` reads the notes.
// Runs after fusion, and before tiles and workgroups hide which point is which.
#include "compiler/analysis/Contents.h"
#include "compiler/explain/Kernels.h"
#include "compiler/explain/Streams.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <set>

namespace hpk::compiler {
#define GEN_PASS_DEF_COUNTWORK
#include "Passes.h.inc"

namespace {

class Statement {
public:
  explicit Statement(ir::ForallOp forall) : forall(forall), variation(forall) {
    for (Access access : Access::under(forall))
      if (touchesArrays(access.op) && isDefinedOutside(access.array(), forall))
        streams.emplace_back(access, variation);
    findAddressing();
    work.source = positionOf(forall.getLoc());
    work.bytesRead = bytesOf([](ir::WriteOp write) { return !write || write.getAdds(); });
    work.bytesWritten = bytesOf([](ir::WriteOp write) { return bool(write); });
    work.operations = operationsOf(*forall.getBody());
  }

  Pattern algorithm() {
    bool writes = false, scatters = false;
    for (const Stream &stream : streams)
      if (ir::WriteOp write = stream.access.asWrite()) {
        writes = true;
        scatters |= stream.isIndirect || write.getAtomic();
      }
    bool accumulates = holdsAny<ir::AccumulateOp>(forall);
    if (scatters)
      return Pattern::Scatter;
    if (accumulates && !writes)
      return Pattern::Reduction;
    if (readsNeighbours())
      return Pattern::Stencil;
    if (llvm::any_of(streams, std::mem_fn(&Stream::isIndirect)))
      return Pattern::Gather;
    return accumulates || llvm::any_of(streams, std::mem_fn(&Stream::hasRun)) ? Pattern::Reduction
                                                                              : Pattern::Map;
  }

  Work work;

private:
  /// Whether some read lies at a constant distance from another access.
  bool readsNeighbours() const {
    std::map<Stream::Terms, std::set<int64_t>> constants;
    for (const Stream &stream : streams)
      for (const auto &[terms, constant] : stream.offsets)
        constants[terms].insert(constant);
    return llvm::any_of(streams, [&](const Stream &stream) {
      auto hasOthers = [&](const auto &offset) { return constants[offset.first].size() > 1; };
      return stream.access.asRead() &&
             (stream.hasWindow || llvm::any_of(stream.offsets, hasOthers));
    });
  }

  /// `counts` is given null for a read.
  double bytesOf(function_ref<bool(ir::WriteOp)> counts) {
    llvm::MapVector<decltype(Stream::identity), double,
                    std::map<decltype(Stream::identity), unsigned>>
        bytes;
    for (const Stream &stream : streams)
      if (counts(stream.access.asWrite())) {
        auto cell = static_cast<double>(host::bytesOf(stream.access.type().getCellType()));
        double &most = bytes[stream.identity];
        most = std::max(most, stream.share * cell);
        work.isComplete &= stream.isComplete;
      }
    return llvm::sum_of(llvm::make_second_range(bytes), 0.0);
  }

  /// Finds the ops whose results end only in subscripts and in the bounds of loops.
  void findAddressing() {
    auto addresses = [&](OpOperand &use) {
      Operation *user = use.getOwner();
      if (isa<ir::ReadOp, ir::WriteOp>(user))
        return use.getOperandNumber() <= Access(user).rank();
      if (auto loop = dyn_cast<scf::ForOp>(user))
        return use.getOperandNumber() < loop.getNumControlOperands();
      return addressing.contains(user);
    };
    SmallVector<Operation *> ops;
    forall.getBody()->walk([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : llvm::reverse(ops))
      if (op->getNumResults() > 0 && llvm::all_of(op->getUses(), addresses))
        addressing.insert(op);
  }

  int operationsOf(Operation &op) const {
    if (auto write = dyn_cast<ir::WriteOp>(op))
      return write.getAdds() ? 1 : 0;
    if (isa<ir::AccumulateOp, ir::YieldOp>(op))
      return 1;
    bool computes = isa<arith::ArithDialect, math::MathDialect>(op.getDialect()) ||
                    isa<ir::DivOp, ir::ModOp>(op);
    if (!computes || isa<CastOpInterface, arith::SelectOp>(op) || addressing.contains(&op) ||
        !variation.varies(op.getResult(0)))
      return 0;
    return isa<math::FmaOp>(op) ? 2 : 1;
  }

  /// Of two branches, the longer counts.
  double operationsOf(Block &block) {
    double count = 0;
    for (Operation &op : block) {
      double inner = 0;
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          inner = isa<scf::IfOp>(op) ? std::max(inner, operationsOf(nested))
                                     : inner + operationsOf(nested);
      count += operationsOf(op) + inner * tripsForEachCell(op);
    }
    return count;
  }

  double tripsForEachCell(Operation &op) {
    if (auto reduce = dyn_cast<ir::ReduceOp>(op)) {
      double terms = 1;
      for (auto [begin, end] : llvm::zip(reduce.getBegins(), reduce.getEnds()))
        terms *= count(tripsOf(begin, end));
      return terms;
    }
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!isa<LoopLikeOpInterface>(op) ||
        (loop && variation.cellIndices().contains(loop.getInductionVar())))
      return 1;
    return count(loop ? tripsOf(loop.getLowerBound(), loop.getUpperBound()) : std::nullopt);
  }

  double count(std::optional<int64_t> trips) {
    work.isComplete &= trips.has_value();
    return static_cast<double>(trips.value_or(1));
  }

  ir::ForallOp forall;
  Variation variation;
  std::vector<Stream> streams;
  DenseSet<Operation *> addressing;
};

struct CountWork : impl::CountWorkBase<CountWork> {
  void runOnOperation() override {
    int64_t number = 0;
    getOperation().walk([&](Operation *op) {
      if (auto forall = dyn_cast<ir::ForallOp>(op)) {
        Statement statement(forall);
        recordWork(op, number++, statement.algorithm(), statement.work);
      } else if (isa<ir::SerialOp>(op)) {
        recordWork(op, number++, Pattern::Serial, {positionOf(op->getLoc())});
      }
    });
  }
};

} // namespace
} // namespace hpk::compiler
