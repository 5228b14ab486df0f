//   forall q in 0..2, x { g[q, x] = f[q, x - E[q]] }    =>    forall x { g[0, x] = f[0, x - 1]
//                                                                        g[1, x] = f[1, x + 1] }
//
// Each component can then have registers of its own, and a halo of its own.
#include "compiler/gpu/Components.h"

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/gpu/Step.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {
namespace {

/// As in the largest common lattice, D3Q27.
constexpr int64_t maxComponents = 27;

/// The leading axes that are short, and along which no statement of `loop` reads a neighbour.
unsigned countComponentAxes(Value array, scf::ForOp loop) {
  ValueRange extents = ir::extentsOf(array);
  unsigned axis = 0;
  auto readsNeighbour = [&](Access access) {
    if (access.array() != array)
      return false;
    std::optional<Shift> shift = asShift(access.index(axis), ir::launchAround(access.op));
    return shift && shift->offset != 0;
  };
  for (int64_t room = maxComponents; axis + 1 < extents.size(); ++axis) {
    int64_t extent = getConstantIntValue(extents[axis]).value_or(0);
    if (extent < 1 || extent > room || llvm::any_of(Access::under(loop), readsNeighbour))
      break;
    room /= extent;
  }
  return axis;
}

void unroll(ir::ForallOp forall, BlockArgument index, int64_t trips) {
  Block &body = *forall.getBody();
  auto original = llvm::to_vector(llvm::make_pointer_range(body));
  unsigned axis = index.getArgNumber();
  Builder b(forall);
  b.setInsertionPointToEnd(&body);
  for (int64_t trip = 0; trip < trips; ++trip) {
    IRMapping copies;
    copies.map(index, Value(b(forall.getBegins()[axis]) + trip));
    for (Operation *op : original)
      b.clone(*op, copies);
  }
  for (Operation *op : llvm::reverse(original))
    op->erase();
  forall->eraseOperand(body.getNumArguments() + axis);
  forall->eraseOperand(axis);
  body.eraseArgument(axis);

  body.walk([](Operation *op) {
    SmallVector<Value> folded;
    if (succeeded(OpBuilder(op).tryFold(op, folded)) && !folded.empty()) {
      op->replaceAllUsesWith(folded);
      op->erase();
    }
  });
}

} // namespace

SmallVector<unsigned> gridRanksOf(scf::ForOp loop) {
  unsigned fewest = 1, most = 3;
  for (Value array : stateOf(loop)) {
    unsigned all = ir::extentsOf(array).size();
    fewest = std::max(fewest, all - countComponentAxes(array, loop));
    most = std::min(most, all);
  }
  return llvm::to_vector(llvm::seq(fewest, std::max(fewest, most + 1)));
}

void unrollComponents(scf::ForOp loop, unsigned rank) {
  llvm::SetVector<Value> state = stateOf(loop);
  auto countsComponents = [&](BlockArgument index) {
    return llvm::any_of(index.getUsers(), [&](Operation *user) {
      return isa<ir::ReadOp, ir::WriteOp>(user) && state.contains(user->getOperand(0)) &&
             llvm::is_contained(user->getOperands().slice(1, Access(user).rank() - rank), index);
    });
  };
  for (Operation *statement : statementsUnder(loop)) {
    auto forall = dyn_cast<ir::ForallOp>(statement);
    for (size_t axis = forall ? forall.getBegins().size() : 0; axis-- > 0;) {
      BlockArgument index = forall.getBody()->getArgument(axis);
      int64_t trips = tripsOf(forall.getBegins()[axis], forall.getEnds()[axis]).value_or(0);
      if (forall.getBegins().size() > 1 && trips > 0 && trips <= maxComponents &&
          countsComponents(index))
        unroll(forall, index, trips);
    }
  }
  for (Access access : Access::under(loop))
    for (unsigned axis = 0; axis + rank < access.rank(); ++axis)
      if (std::optional<int64_t> index = getConstantIntValue(access.index(axis));
          index >= 0 && index < getConstantIntValue(access.extent(axis)))
        access.setRule(axis, ir::Rule::Inside);
}

} // namespace hpk::compiler
