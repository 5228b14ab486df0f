// CutGrid: run the program on windows of its grid, so that no device needs to hold all of it.
//
//   %u = hpk.bind ...                       hpk_field_create("u"); hpk_field_bind(store)
//   for t in 0..steps {                     hpk_sweep_begin(0, steps); hpk_sweep_use(u, halo)
//     forall z in 0..N { ... u ... }   =>   while (hpk_sweep_next()) {
//   }                                         %window = hpk.obtain "hpk_visit_window"
//                                             for t in the visit's steps {
//                                               forall z in the visit's planes { ... window ... }
//                                           } }
//
// This is both the out-of-core pass and the decomposition pass. Whether a visit is a slab in
// transit or the part of a rank is the runtime's choice, made when sizes, memory and ranks are
// known. The statements stay ordinary ones on ordinary arrays, so every later pass applies to them.
// Runs after ResolveHazards, and after the bounds were checked against the whole arrays.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Uses.h"
#include "compiler/conv/Estimate.h"
#include "compiler/ir/Annotations.h"
#include "compiler/pieces/Checks.h"
#include "compiler/pieces/FarReads.h"
#include "compiler/pieces/Tasks.h"
#include "compiler/pieces/Visit.h"

#include "compiler/Passes.h"

#include "mlir/IR/IRMapping.h"

#include <deque>

namespace hpk::compiler {
#define GEN_PASS_DEF_CUTGRID
#include "Passes.h.inc"

namespace {

using namespace pieces;

/// LowerInnerLoops then makes an ordinary statement of it.
void dissolve(Operation *contraction) {
  Algorithm::detachFrom(contraction);
  contraction->walk([](Operation *op) { op->removeAttr(contractionMark); });
}

/// Makes `u[(i + N - 1) % N]` into `u[i - 1]` under `periodic`.
void recognizeWrap(Access read, unsigned axis, Operation *statement) {
  auto remainder = read.index(axis).getDefiningOp<ir::ModOp>();
  if (!remainder || read.rule(axis) != ir::Rule::Inside ||
      !isSameIndex(remainder.getRhs(), read.extent(axis)))
    return;
  auto lengthOf = [](const Linear &form) {
    return std::pair(form.terms.size(), std::abs(form.constant));
  };
  Linear form = linearize(remainder.getLhs());
  Builder b(read.op);
  Value index = remainder.getLhs();
  if (lengthOf(form - linearize(read.extent(axis))) < lengthOf(form))
    index = arith::SubIOp::create(b, index, read.extent(axis));
  read.op->setOperand(1 + axis, index);
  if (Anchor::of(read, axis, statement))
    read.setRule(axis, ir::Rule::Periodic);
  else
    read.op->setOperand(1 + axis, remainder);
}

void normalize(Access access) {
  Operation *statement = ir::launchAround(access.op);
  for (unsigned axis = 0; statement && axis < access.rank(); ++axis) {
    if (access.asRead() && !isContraction(statement))
      recognizeWrap(access, axis, statement);
    if (access.rule(axis) == ir::Rule::Checked && isContraction(statement))
      dissolve(statement);
  }
  spellOutChecks(access);
}

/// A field has no one place, by which what was made of it could be found again.
void stopKeepingFields(func::FuncOp function, const Grid &grid) {
  for (ir::KeepOp keep : collect<ir::KeepOp>(function)) {
    if (!grid.isField(keep.getSource()))
      continue;
    Builder b(keep);
    for (Operation *user : llvm::make_early_inc_range(keep->getUsers()))
      if (isa<ir::IsNewOp>(user)) {
        user->getResult(0).replaceAllUsesWith(b.boolean(true));
        user->erase();
      }
    keep.replaceAllUsesWith(
        b.declareArray(nameOf(keep), keep.getType().getElement(), keep.getExtents()));
    keep.erase();
  }
}

void fetchFarReads(func::FuncOp function, const Grid &grid) {
  for (Access access : grid.axes[0].accessesUnder(function))
    if (!ir::launchAround(access.op))
      fetch(access);
  for (Operation *statement : statementsUnder(function))
    while (grid.touches(statement)) {
      Placement placement(statement, grid.axes);
      if (isContraction(statement) && !placement.keepsContraction())
        dissolve(statement);
      if (placement.farReads.empty())
        break;
      for (Operation *read : placement.farReads)
        fetch(Access(read));
    }
}

Value copyToEntry(Builder &b, Value value) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return value;
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, copyToEntry(b, operand));
  return b.clone(*op, operands)->getResult(0);
}

class Cutting {
public:
  Cutting(func::FuncOp function, const Grid &grid)
      : function(function), grid(grid), sweeps(formSweeps(function, grid)) {
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      order.try_emplace(op, order.size());
      if (isa<ir::BindOp, ir::DeclareOp>(op) && grid.isField(op->getResult(0)) && !isInSweep(op))
        addField(op->getResult(0));
    });
  }

  void run() {
    std::deque<Halos> halos;
    std::vector<DenseSet<Value>> endings;
    for (const Sweep &sweep : sweeps) {
      halos.emplace_back(sweep, grid);
      endings.push_back(fieldsEndingIn(sweep));
    }
    defineGrid(halos);
    SmallVector<Value> results;
    for (Value field : llvm::make_first_range(fields.numbers))
      if (auto bind = field.getDefiningOp<ir::BindOp>(); bind && bind.getWritten())
        results.push_back(field);
      else
        releaseAfterLastUse(field);

    for (auto [site, sweep] : llvm::enumerate(sweeps))
      lowerSweep(sweep, halos[site], int64_t(site), grid, fields, endings[site]);
    Builder b(function.front().getTerminator());
    if (!results.empty())
      deliver(b, results, int64_t(sweeps.size()), grid, fields);
    for (auto [field, number] : fields.numbers)
      replaceField(field, number);
    function.walk(loadWhole);
  }

private:
  bool isInSweep(Operation *op) const {
    return llvm::any_of(sweeps, [&](const Sweep &sweep) { return sweep.holds(op); });
  }

  void addField(Value field) {
    auto rateOf = [](Value array) { return array.getDefiningOp()->getAttr(compressDirective); };
    fields.numbers.insert({field, int64_t(fields.numbers.size())});
    // The extents of the first must be known wherever the other is used.
    auto isAlike = [&](Value other) {
      return other == field ||
             (rateOf(other) == rateOf(field) && other.getType() == field.getType() &&
              grid.axesOf(other) == grid.axesOf(field) &&
              llvm::equal(ir::extentsOf(other), ir::extentsOf(field)));
    };
    if (rateOf(field))
      fields.codecs[field] = *llvm::find_if(llvm::make_first_range(fields.numbers), isAlike);
  }

  DenseSet<Value> fieldsEndingIn(const Sweep &sweep) const {
    Operation *first = sweep.ops.front(), *loop = first->getParentOfType<LoopLikeOpInterface>();
    DenseSet<Value> ending;
    for (Value field : llvm::make_first_range(fields.numbers))
      if ((!loop || loop->isAncestor(field.getDefiningOp())) &&
          llvm::all_of(field.getUsers(), [&](Operation *user) {
            return sweep.holds(user) || order.at(user) < order.at(first);
          }))
        ending.insert(field);
    return ending;
  }

  void releaseAfterLastUse(Value field) {
    Operation *last = lastUseOf(field);
    for (const Sweep &sweep : sweeps)
      if (llvm::is_contained(sweep.ops, last))
        last = sweep.ops.back();
    Builder b(last);
    b.setInsertionPointAfter(last);
    request(b, "hpk_field_release", Value(b(fields.numbers.lookup(field))));
  }

  void defineGrid(const std::deque<Halos> &halos) {
    Builder b(function);
    b.setInsertionPointToStart(&function.front());
    SmallVector<Value> extents;
    int32_t periodic = 0;
    for (auto [position, axis] : llvm::enumerate(grid.axes)) {
      Index longest = b(0);
      for (auto [field, own] : axis.fields)
        if (Value extent = ir::extentsOf(field)[own]; isKnownAtEntry(extent))
          longest = longest.max(copyToEntry(b, extent));
      extents.push_back(longest);
      periodic |= int32_t(axis.period != nullptr) << position;
    }
    auto deepest = [&](Halo Halos::*halo) -> Value {
      SmallVector<int64_t> sides(2 * grid.axes.size());
      for (const Halos &each : halos)
        for (auto [side, depth] : llvm::zip(sides, (each.*halo).sides))
          side = std::max(side, getConstantIntValue(depth).value_or(0));
      return host::ListOp::create(
          b, llvm::map_to_vector(sides, [&](int64_t side) -> Value { return b(side); }));
    };
    std::string obstacle;
    if (grid.obstacle)
      obstacle = positionOf(grid.obstacle->statement->getLoc()) + ": `" +
                 nameOf(grid.obstacle->array).str() +
                 "` cannot be cut into pieces, since this statement " + grid.obstacle->why;
    request(b, "hpk_grid_define",
            {b.int32(int64_t(extents.size())), named("grid", host::ListOp::create(b, extents)),
             b.int32(periodic), named("most_reach", deepest(&Halos::reach)),
             named("most_growth", deepest(&Halos::growth)), host::TextOp::create(b, obstacle),
             b.int32(grid.forbidsRanks)});
  }

  static SmallVector<Value> describe(Builder &b, Value array) {
    auto type = cast<ir::ArrayType>(array.getType());
    return {host::TextOp::create(b, nameOf(array)), b(host::bytesOf(type.getCellType())),
            b.int32(type.getRank()),
            named(nameOf(array) + "_shape", host::ListOp::create(b, ir::extentsOf(array)))};
  }

  static Value storeOf(ir::BindOp bind) {
    auto argument = cast<BlockArgument>(bind.getFirst());
    bind->getParentOfType<func::FuncOp>().setArgAttr(
        argument.getArgNumber(), host::cTypeAttribute,
        StringAttr::get(bind.getContext(), "const hpk_store *"));
    return argument;
  }

  void replaceField(Value field, int64_t number) {
    Operation *definition = field.getDefiningOp();
    Builder b(definition);
    SmallVector<Value> arguments = {b(number)};
    llvm::append_range(arguments, describe(b, field));
    auto axes =
        llvm::map_to_vector(grid.axesOf(field), [&](int64_t axis) -> Value { return b(axis); });
    arguments.push_back(named(nameOf(field) + "_axes", host::ListOp::create(b, axes)));
    request(b, "hpk_field_create", arguments);
    if (auto bind = dyn_cast<ir::BindOp>(definition))
      request(b, "hpk_field_bind", {b(number), storeOf(bind), b.int32(bind.getWritten())});
    if (Value codec = fields.codecs.lookup(field))
      request(b, "hpk_field_compress",
              {b(number), b(fields.numbers.lookup(codec)),
               b(definition->getAttrOfType<IntegerAttr>(compressDirective).getInt())});

    for (Operation *zero : llvm::to_vector(field.getUsers())) {
      b.setInsertionPoint(cast<ir::ZeroOp>(zero));
      request(b, "hpk_field_zero", Value(b(number)));
      zero->erase();
    }
    definition->erase();
  }

  static void loadWhole(ir::BindOp bind) {
    Builder b(bind);
    SmallVector<Value> arguments = describe(b, bind);
    arguments.append({storeOf(bind), b.int32(bind.getWritten())});
    bind.replaceAllUsesWith(
        named(nameOf(bind), ir::ObtainOp::create(b, bind.getType(), "hpk_array_load", arguments,
                                                 bind.getExtents())));
    bind.erase();
  }

  func::FuncOp function;
  const Grid &grid;
  std::vector<Sweep> sweeps;
  Fields fields;
  DenseMap<Operation *, size_t> order;
};

struct CutGrid : impl::CutGridBase<CutGrid> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(cut(host::hostFunction(getOperation()))))
      signalPassFailure();
  }

  LogicalResult cut(func::FuncOp function) {
    Operation *sparse = nullptr;
    bool compresses = false;
    function.walk([&](Operation *op) {
      sparse = !sparse && isSparseWork(op) ? op : sparse;
      compresses |= op->hasAttr(compressDirective);
    });
    if (sparse)
      return refuse(sparse,
                    "the program cannot be cut into pieces, since it works on sparse matrices");

    for (Access access : Access::under(function))
      normalize(access);
    // Compressed planes cannot give up the cells along their other axes.
    Grid grid = chooseGrid(function, compresses ? 1 : axes);
    if (grid.axes.empty())
      return grid.obstacle ? refuseFor(*grid.obstacle)
                           : refuse(function, "the program has no array to cut into pieces");
    stopKeepingFields(function, grid);
    fetchFarReads(function, grid);
    // What is left of a statement may be placed otherwise than all of it was.
    for (Operation *statement : statementsUnder(function))
      if (auto obstacle =
              grid.touches(statement) ? Placement(statement, grid.axes).obstacle : std::nullopt)
        return refuseFor(*obstacle);

    // The steps of a visit are the runtime's choice, and no tile may be promised to fit them.
    function.walk([](scf::ForOp loop) {
      if (auto steps = loop->getAttrOfType<IntegerAttr>(timeTileDirective);
          steps && steps.getInt() > 1)
        loop->removeAttr(timeTileDirective);
    });
    Cutting(function, grid).run();
    return success();
  }

  static LogicalResult refuseFor(const Obstacle &obstacle) {
    return refuse(obstacle.statement,
                  "the program cannot be cut into pieces, since this statement " + obstacle.why);
  }
};

} // namespace
} // namespace hpk::compiler
