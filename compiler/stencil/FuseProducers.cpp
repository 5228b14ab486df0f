// FuseProducers: compute a temporary array's cells where they are read, and drop the array.
//
//   slope[i] = u[i + 1] - u[i]
//   curve[i] = slope[i] - slope[i - 1]    =>   curve[i] = (u[i + 1] - u[i]) - (u[i] - u[i - 1])
//
// That pays while the extra arithmetic costs less than the array's trip to memory and back. Reads
// of one cell share one copy, and CSE then shares what neighbouring cells have in common.
// Runs after CheckBounds, which has taken the producer's checks out of it, and before
// ResolveHazards, so that a consumer may overwrite what the producer reads.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Facts.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Uses.h"
#include "compiler/dense/Products.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

#include <set>

namespace hpk::compiler {
#define GEN_PASS_DEF_FUSEPRODUCERS
#include "Passes.h.inc"

namespace {

/// In loads and additions for each cell: about what a write and a read of memory take.
constexpr int64_t roundTripCost = 64;
/// Keeps a chain of cheap producers from growing without end.
constexpr int64_t maxCopiedOps = 2000;

int64_t costOf(Operation *root) {
  int64_t cost = 0;
  root->walk([&](Operation *op) {
    if (isa<scf::ForOp>(op))
      cost += 4 * roundTripCost;
    else if (isa<math::MathDialect>(op->getDialect()) && !isa<math::AbsFOp>(op))
      cost += 24;
    else if (isa<arith::DivFOp, ir::DivOp, ir::ModOp>(op))
      cost += 8;
    else
      cost += op->getNumResults() == 1 && !op->getResult(0).getType().isIndex();
  });
  return cost;
}

/// Declares an array inside the one loop that uses it, if each step begins by overwriting it.
void narrowLifetime(ir::DeclareOp array) {
  auto zero = dyn_cast<ir::ZeroOp>(array->getNextNode());
  if (zero && zero.getArray() != array)
    zero = {};
  auto users =
      llvm::filter_to_vector(array->getUsers(), [&](Operation *user) { return user != zero; });
  if (users.empty())
    return;
  for (Block *block = users[0]->getBlock(); block != array->getBlock();
       block = block->getParentOp()->getBlock()) {
    if (!isa<scf::ForOp, scf::WhileOp>(block->getParentOp()) || ir::launchAround(&block->front()) ||
        !llvm::all_of(users, [&](Operation *user) { return block->findAncestorOpInBlock(*user); }))
      continue;
    if (Operation *first = findOverwrite(array, &block->front())) {
      array->moveBefore(first);
      if (zero)
        zero.erase();
      return;
    }
  }
}

class Temporary {
public:
  explicit Temporary(ir::DeclareOp array) : array(array) {}

  void fuseIfItPays() {
    if (!findProducer())
      return;
    std::string obstacle = findObstacle();
    if (!obstacle.empty())
      return noteDeclined(producer, "fusing `" + nameOf(array) + "` into its readers: " + obstacle);
    for (Access read : reads) {
      noteApplied(ir::launchAround(read.op), "fused the statement that computes `" + nameOf(array) +
                                                 "`, which is never stored");
      inheritAnnotations(ir::launchAround(read.op), producer);
      replace(read);
    }
    producer.erase();
    eraseIfUnused(array);
  }

private:
  /// Whether the array is set by one plain statement, and only read by later ones beside it.
  bool findProducer() {
    for (Operation *user : array->getUsers()) {
      if (isa<ir::ReadOp>(user))
        reads.emplace_back(user);
      else if (isa<ir::WriteOp>(user) && !write)
        write = cast<ir::WriteOp>(user);
      else if (!isa<ir::ZeroOp>(user) || user != array->getNextNode())
        return false;
    }
    producer = write ? dyn_cast<ir::ForallOp>(write->getParentOp()) : nullptr;
    if (!producer || isContraction(producer) || write.getAdds() || reads.empty() ||
        producer->getBlock() != array->getBlock())
      return false;
    llvm::SmallDenseSet<Value> indices;
    for (Value index : write.getIndices()) {
      std::optional<Shift> shift = asShift(index, producer);
      if (!shift || !indices.insert(shift->index).second)
        return false;
      shifts.push_back(*shift);
    }
    return indices.size() == producer.getBegins().size() && llvm::all_of(reads, [&](Access read) {
             Operation *consumer = ir::launchAround(read.op);
             return isa_and_nonnull<ir::ForallOp>(consumer) &&
                    consumer->getBlock() == producer->getBlock() &&
                    producer->isBeforeInBlock(consumer);
           });
  }

  std::string findObstacle() {
    if (hasDirectives(producer))
      return "its statement has directives";
    bool doesMore = false;
    producer.walk([&](Operation *op) {
      doesMore |= isa<ir::AccumulateOp, ir::FailOp, ir::WriteOp>(op) && op != write;
    });
    llvm::SmallDenseSet<Value> inputs;
    for (Access access : Access::under(producer)) {
      inputs.insert(access.array());
      doesMore |= mayFail(access);
    }
    if (doesMore)
      return "its statement has other effects, or may fail";

    // Copies are shared by reads of one cell in one statement.
    std::set<SmallVector<int64_t>> cells;
    int64_t cost = costOf(producer), total = 0;
    for (Access read : reads) {
      Operation *consumer = ir::launchAround(read.op);
      for (Operation *op = producer->getNextNode(); op != consumer; op = op->getNextNode())
        for (Value changed : changedArrays(op))
          if (inputs.contains(changed))
            return ("`" + nameOf(changed) + "` changes in between").str();
      if (mayFail(read) || !llvm::all_equal(read.asRead().getFills()))
        return "a read of it is checked, or has several fill values";
      SmallVector<int64_t> cell = {reinterpret_cast<intptr_t>(consumer)};
      llvm::SmallDenseSet<Value> indices;
      for (Value index : read.asRead().getIndices())
        if (std::optional<Shift> shift = asShift(index, consumer)) {
          cell.append({shift->index.getArgNumber(), shift->offset});
          indices.insert(shift->index);
        }
      if (indices.size() != read.rank() ||
          indices.size() != consumer->getRegion(0).getNumArguments() ||
          read.op->getParentOfType<scf::ForOp>() != consumer->getParentOfType<scf::ForOp>())
        return "it is not read at constant offsets alone";
      if (hidesNeighbours(read))
        return "under its boundary rule, that would rule out temporal blocking";
      total += cells.insert(cell).second ? cost : 0;
    }
    if (total - cost > roundTripCost || cost * int64_t(reads.size()) > maxCopiedOps)
      return "computing each cell " + std::to_string(cells.size()) +
             " times would cost more than storing it";
    return {};
  }

  /// An axis of one of the producer's reads that follows an axis along which `read` folds.
  struct FoldedInput {
    Access input;
    unsigned axis, axisOfRead;
    /// From the index of `read`, if `input` can take over its rule and so stay a plain neighbour.
    std::optional<int64_t> distance;
  };

  SmallVector<FoldedInput> foldedInputs(Access read) {
    SmallVector<FoldedInput> all;
    for (Access input : Access::under(producer))
      for (unsigned axis = 0; axis < input.rank() && input.asRead(); ++axis) {
        std::optional<Shift> shift = asShift(input.index(axis), producer);
        const Shift *own =
            llvm::find_if(shifts, [&](Shift s) { return shift && s.index == shift->index; });
        unsigned axisOfRead = own - shifts.begin();
        if (own == shifts.end() || !read.folds(axisOfRead))
          continue;
        int64_t distance = shift->offset - own->offset;
        bool bothWrap =
            read.rule(axisOfRead) == ir::Rule::Periodic && input.rule(axis) == ir::Rule::Periodic;
        bool takesRule =
            (distance == 0 || bothWrap) && isSameIndex(input.extent(axis), read.extent(axisOfRead));
        all.push_back(
            {input, axis, axisOfRead, takesRule ? std::optional(distance) : std::nullopt});
      }
    return all;
  }

  bool hidesNeighbours(Access read) {
    auto loop = producer->getParentOfType<scf::ForOp>();
    return loop && llvm::any_of(foldedInputs(read), [&](const FoldedInput &folded) {
             return !folded.distance && changedArrays(loop).contains(folded.input.array());
           });
  }

  static bool mayFail(Access access) {
    return llvm::any_of(llvm::seq(access.rank()), [&](unsigned axis) {
      return access.rule(axis) == ir::Rule::Checked ||
             (access.folds(axis) && !access.asRead().getNonEmpty());
    });
  }

  /// `base + offset`, spelled the same way wherever it is the same cell.
  static Value shifted(Builder &b, Value base, int64_t offset, Operation *consumer) {
    std::optional<Shift> shift = asShift(base, consumer);
    return shift ? b(shift->index) + (shift->offset + offset) : b(base) + offset;
  }

  void replace(Access read) {
    Builder b(read.op);
    Operation *consumer = ir::launchAround(read.op);
    bool coversArray = setsWholeArray(Access(write));
    Value inArray = b.boolean(true), inProducer = inArray;
    IRMapping mapping;
    for (auto [axis, shift] : llvm::enumerate(shifts)) {
      Value cell = read.index(axis);
      if (read.rule(axis) == ir::Rule::Constant)
        inArray = b.both(inArray, ir::InsideOp::create(b, cell, read.extent(axis)));
      if (read.folds(axis))
        cell = ir::FoldOp::create(b, static_cast<ir::Folding>(read.rule(axis)), cell,
                                  read.extent(axis));
      Index index = b(shifted(b, cell, -shift.offset, consumer));
      mapping.map(Value(shift.index), Value(index));

      Value begin = producer.getBegins()[shift.index.getArgNumber()];
      Value end = producer.getEnds()[shift.index.getArgNumber()];
      Facts facts;
      facts.assumeReached(read.op);
      Facts::Form own = facts.formOf(index), first = facts.formOf(begin), last = facts.formOf(end);
      --first[0];
      if (!coversArray && !facts.provesLess(first, own))
        inProducer = b.both(inProducer, index >= begin);
      if (!coversArray && !facts.provesLess(own, last))
        inProducer = b.both(inProducer, index < end);
    }

    Type type = read.type().getValueType();
    auto compute = [&] {
      for (Operation &op : *producer.getBody())
        if (&op != write)
          b.clone(op, mapping);
      for (auto [input, axis, axisOfRead, distance] : foldedInputs(read)) {
        if (!distance)
          continue;
        auto copy = cast<ir::ReadOp>(mapping.lookup(input.op));
        Builder before(copy);
        copy.getIndicesMutable()[axis].set(
            shifted(before, read.index(axisOfRead), *distance, consumer));
        Access(copy).setRule(axis, read.rule(axisOfRead));
        copy.setNonEmpty(true);
      }
      return named(nameOf(array),
                   readBack(b, mapping.lookupOrDefault(write.getValue()), read.type()));
    };
    auto stored = [&] { return b.choose(inProducer, compute, [&] { return b.zero(type); }); };
    read.asRead().replaceAllUsesWith(
        b.choose(inArray, stored, [&] { return read.asRead().getFills().front(); }));
    read.op->erase();
  }

  ir::DeclareOp array;
  ir::ForallOp producer;
  ir::WriteOp write;
  /// For each axis of the array.
  SmallVector<Shift> shifts;
  std::vector<Access> reads;
};

struct FuseProducers : impl::FuseProducersBase<FuseProducers> {
  void runOnOperation() override {
    // The last producer first, so that an earlier one sees all the cells that it is needed at.
    llvm::SetVector<ir::DeclareOp> arrays;
    getOperation().walk([&](ir::WriteOp write) {
      if (auto array = write.getArray().getDefiningOp<ir::DeclareOp>())
        arrays.insert(array);
    });
    for (ir::DeclareOp array : llvm::reverse(arrays)) {
      narrowLifetime(array);
      Temporary(array).fuseIfItPays();
    }
  }
};

} // namespace
} // namespace hpk::compiler
