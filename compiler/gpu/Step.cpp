#include "compiler/gpu/Step.h"

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Uses.h"
#include "compiler/gpu/Classify.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace hpk::compiler {

using Kind = Statement::Kind;

std::string Field::name() const {
  std::string text = nameOf(array).str();
  for (int64_t index : component)
    text += "_" + std::to_string(index);
  return text;
}

llvm::SetVector<Value> stateOf(scf::ForOp loop) {
  llvm::SetVector<Value> state = changedArrays(loop);
  state.remove_if([&](Value array) {
    return isDefinedOutside(array, loop) && llvm::all_of(array.getUsers(), [&](Operation *user) {
             return !loop->isAncestor(user) || isa<ir::WriteOp>(user);
           });
  });
  loop.walk([&](ir::DeclareOp declaration) { state.insert(declaration); });
  return state;
}

Step::Step(scf::ForOp loop, unsigned rank) : loop(loop), rank(rank) {
  if (!findActions(*loop.getBody()))
    return;
  findFields();
  for (auto &[op, statement] : statements) {
    std::optional<Statement> known = classify(op, *this);
    if (!known) {
      decline("the statement at " + positionOf(op->getLoc()) +
              " is not a stencil whose reads are known to be legal, a source or a receiver");
      return;
    }
    statement = *known;
  }
  // An attempt to classify may have added fields that no statement uses after all.
  DenseSet<const Field *> touched;
  for (const auto &[op, statement] : statements)
    for (const Touch &touch : statement.touches) {
      touched.insert(touch.field);
      touch.field->isShared |= touch.isShared;
    }
  fields.remove_if([&](const Field &field) {
    return !field.evolves && !touched.contains(&field) &&
           llvm::none_of(actions, [&](Operation *op) {
             return llvm::is_contained(op->getOperands(), field.array);
           });
  });
  if (!findPeriods())
    return;
  for (auto &[op, statement] : statements)
    findEdges(statement);
  if (results().empty())
    decline("no array goes from one step to the next");
}

bool Step::decline(const Twine &why) {
  obstacle = why.str();
  return false;
}

/// Whatever else the host does in a step, each thread can do again for itself.
bool Step::findActions(Block &block) {
  for (Operation &op : block) {
    auto isFixed = [&](Value value) { return isDefinedOutside(value, loop); };
    auto isScalar = [](Operation *inner) {
      return isPure(inner) || isa<scf::IfOp, ir::ReadOp, ir::FailOp>(inner)
                 ? WalkResult::advance()
                 : WalkResult::interrupt();
    };
    if (isa<ir::ForallOp, ir::SerialOp>(op))
      statements.insert({&op, {&op}});
    if (isa<ir::ForallOp, ir::SerialOp, ir::SwapOp, ir::CopyOp, ir::ZeroOp>(op)) {
      actions.push_back(&op);
    } else if (isa<ir::DeclareOp>(op)) {
      if (!llvm::all_of(op.getOperands(), isFixed))
        return decline("the shape of an array changes from step to step");
    } else if (isa<scf::IfOp>(op) && op.getNumResults() == 0) {
      for (Region &branch : op.getRegions())
        if (!branch.empty() && !findActions(branch.front()))
          return false;
    } else if (op.walk(isScalar).wasInterrupted()) {
      return decline("the host has work of its own in a step, at " + positionOf(op.getLoc()));
    }
  }
  return true;
}

// Fields

void Step::findFields() {
  evolving = stateOf(loop);
  // An array that is only written had better stay in registers too, if it is just like the grid.
  ValueRange grid = ir::extentsOf(evolving.front()).take_back(rank);
  auto sweepsGrid = [&](Operation *user) {
    if (!loop->isAncestor(user))
      return true;
    Access write(user);
    return write.rank() == rank && llvm::all_of(llvm::seq(rank), [&](unsigned axis) {
             return asShift(write.index(axis), ir::launchAround(user)) &&
                    isSameIndex(write.extent(axis), grid[axis]);
           });
  };
  for (Value array : changedArrays(loop))
    if (!evolves(array) && llvm::all_of(array.getUsers(), sweepsGrid))
      evolving.insert(array);

  llvm::SetVector<Value> whole = evolving;
  loop.walk([&](ir::CopyOp copy) { whole.insert(copy.getFrom()); });
  for (Value array : whole) {
    auto shape = llvm::map_to_vector(ir::extentsOf(array).drop_back(rank),
                                     [](Value extent) { return *getConstantIntValue(extent); });
    for (int64_t number = 0; number < llvm::product_of(shape); ++number)
      addField(array, delinearize(number, computeStrides(shape)));
  }
}

Field &Step::addField(Value array, ArrayRef<int64_t> component) {
  return fields.emplace_back(Field{array, SmallVector<int64_t>(component), evolves(array),
                                   !evolves(array) || !isScratch(array)});
}

Field *Step::fieldOf(Access access) {
  if (access.rank() < rank || access.array().getDefiningOp<ir::TableOp>())
    return nullptr;
  SmallVector<int64_t> component;
  for (unsigned axis = 0; axis < access.rank() - rank; ++axis) {
    int64_t index = getConstantIntValue(access.index(axis)).value_or(-1);
    if (access.rule(axis) != ir::Rule::Inside || index < 0 ||
        index >= getConstantIntValue(access.extent(axis)).value_or(0))
      return nullptr;
    component.push_back(index);
  }
  for (Field &field : fields)
    if (field.array == access.array() && field.component == component)
      return &field;
  return &addField(access.array(), component);
}

SmallVector<const Field *> Step::fieldsOf(Value array) const {
  return llvm::filter_to_vector(llvm::make_pointer_range(fields),
                                [&](const Field *field) { return field->array == array; });
}

/// Whether each step sets the whole array before it reads it, and nothing after the loop does.
bool Step::isScratch(Value array) const {
  if (!isDefinedOutside(array, loop))
    return true;
  if (outlives(array, loop))
    return false;
  Operation *first = firstUseIn(loop->getRegion(0).front(), array);
  auto own = llvm::filter_to_vector(Access::under(first),
                                    [&](Access access) { return access.array() == array; });
  return isa<ir::ZeroOp>(first) || (isa<ir::ForallOp>(first) && llvm::all_of(own, setsWholeArray));
}

// Edges

bool Step::findPeriods() {
  periods.resize(rank);
  for (auto &[op, statement] : statements)
    for (const Touch &touch : statement.touches)
      for (auto [axis, period] : llvm::enumerate(periods)) {
        if (touch.rule(axis) != ir::Rule::Periodic)
          continue;
        if (period && !isSameIndex(period, touch.extent(axis)))
          return decline("the arrays differ in the extent of a periodic axis");
        period = touch.extent(axis);
      }
  for (const Field &field : fields)
    for (auto [period, extent] : llvm::zip(periods, field.extents()))
      if (field.evolves && period && distanceBetween(extent, period).value_or(-1) < 0)
        return decline("`" + nameOf(field.array) + "` may be longer than a periodic axis");
  return true;
}

/// A rule can be applied once, to LDS, if all reads agree on it and the tile does not wrap there.
void Step::findEdges(Statement &statement) const {
  for (const Touch &touch : statement.touches) {
    if (!touch.isShared)
      continue;
    SmallVector<Statement::Edge> &edges =
        statement.shared.try_emplace(touch.field, rank).first->second;
    bool agrees = statement.kind == Kind::Stencil;
    for (auto [axis, edge] : llvm::enumerate(edges)) {
      ir::Rule rule = touch.rule(axis);
      Value fill = touch.fill(axis);
      if (rule == ir::Rule::Inside)
        continue;
      agrees &= (!periods[axis] || rule == ir::Rule::Periodic) &&
                (edge.rule == ir::Rule::Inside || (edge.rule == rule && edge.fill == fill)) &&
                (!fill || isDefinedOutside(fill, statement.op));
      edge = {rule, fill};
    }
    if (!agrees)
      edges.clear();
  }
}

// Questions

static Step::Halo widened(Step::Halo halo, Step::Halo by, Reach reach = {}) {
  return {std::max(halo.below, by.below - reach.low), std::max(halo.above, by.above + reach.high)};
}

SmallVector<Step::Halo> Step::haloAfter(int64_t depth) const {
  SmallVector<Halo> halos(rank);
  for (auto [axis, all] : llvm::enumerate(halos)) {
    DenseMap<const Field *, Halo> spoilt;
    auto move = [&](Operation *op) {
      for (auto [to, from] : llvm::zip(fieldsOf(op->getOperand(0)), fieldsOf(op->getOperand(1)))) {
        Halo first = spoilt.lookup(to), second = spoilt.lookup(from);
        if (op->getParentOp() != loop)
          first = second = widened(first, second);
        spoilt[to] = second;
        spoilt[from] = isa<ir::SwapOp>(op) ? first : second;
      }
    };
    for (int64_t step = 0; step < depth; ++step)
      for (Operation *op : actions) {
        if (isa<ir::SwapOp, ir::CopyOp>(op))
          move(op);
        const auto *entry = statements.find(op);
        if (entry == statements.end() || entry->second.kind == Kind::Source)
          continue;
        Halo own;
        for (const Touch &touch : entry->second.touches)
          own = widened(own, spoilt.lookup(touch.field), touch.reach[axis]);
        for (const Touch &touch : entry->second.touches)
          if (touch.access.asWrite())
            spoilt[touch.field] = own;
        all = widened(all, own);
      }
  }
  return halos;
}

SmallVector<Step::Halo> Step::padding(const Field &field) const {
  SmallVector<Halo> halos(rank);
  for (const auto &[op, statement] : statements)
    for (const Touch &touch : statement.touches)
      if (statement.kind == Kind::Stencil && touch.field == &field)
        for (auto [halo, reach] : llvm::zip(halos, touch.reach))
          halo = widened(halo, {}, reach);
  return halos;
}

llvm::SetVector<Value> Step::results() const {
  llvm::SetVector<Value> arrays;
  for (const Field &field : fields)
    if (field.evolves && field.lasts)
      arrays.insert(field.array);
  return arrays;
}

bool Step::hasPointStatements() const {
  return llvm::any_of(statements, [](auto &entry) { return entry.second.kind != Kind::Stencil; });
}

} // namespace hpk::compiler
