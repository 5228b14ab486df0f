#include "compiler/conv/Grid.h"

#include "compiler/analysis/Slice.h"
#include "compiler/conv/Bounds.h"

namespace hpk::compiler {

static bool isSame(const Coefficient &first, const Coefficient &second) {
  return (first + second * -1).constant() == 0;
}

static uint64_t bitsOf(const Affine &form) {
  uint64_t bits = 0;
  for (unsigned index : llvm::make_first_range(form.terms))
    bits |= uint64_t(1) << index;
  return bits;
}

/// The operands of `op`, and of the terminators of its regions.
static SmallVector<OpOperand *> inputsOf(Operation *op) {
  auto inputs = llvm::to_vector(llvm::make_pointer_range(op->getOpOperands()));
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(inputs, llvm::make_pointer_range(block.back().getOpOperands()));
  return inputs;
}

uint64_t Grid::dependence(Value value) const { return dependenceOf(value, indices, forall); }

std::optional<Grid> Grid::of(Value factor, ir::ReduceOp sum) {
  Grid grid;
  grid.factor = factor;
  grid.forall = cast<ir::ForallOp>(sum->getParentOp());
  grid.indices = indicesOf(sum);
  if (!grid.findAxes())
    return std::nullopt;
  auto *main = llvm::find_if(grid.reads, [&](ir::ReadOp read) {
    return grid.dependence(read) == grid.dependence(factor);
  });
  if (main == grid.reads.end())
    return std::nullopt;
  grid.main = *main;
  auto place = [&](const Axis &axis) {
    ValueRange cell = grid.main.getIndices();
    auto moves = [&](Value index) { return (grid.dependence(index) & bitsOf(axis.position)) != 0; };
    return std::pair(llvm::find_if(cell, moves) - cell.begin(), bitsOf(axis.position));
  };
  llvm::sort(grid.axes, [&](const Axis &a, const Axis &b) { return place(a) < place(b); });
  return grid;
}

bool Grid::findAxes() {
  llvm::SetVector<Operation *> ops;
  ops.insert(factor.getDefiningOp());
  for (size_t next = 0; next < ops.size(); ++next) {
    Operation *op = ops[next];
    if (auto read = dyn_cast<ir::ReadOp>(op))
      reads.push_back(read);
    for (OpOperand *use : inputsOf(op)) {
      Value value = use->get();
      if (isDefinedOutside(value, forall))
        continue;
      std::optional<Affine> form =
          value.getType().isIndex() ? Affine::of(value, indices, forall) : std::nullopt;
      if (form && !form->terms.empty()) {
        if (!addUse(*use, *form))
          return false;
      } else if (value.getDefiningOp()) {
        ops.insert(value.getDefiningOp());
      }
    }
  }
  return !axes.empty();
}

bool Grid::addUse(OpOperand &use, Affine form) {
  form.offset = 0;
  if (form.terms.size() == 1)
    form.terms.begin()->second = 1;
  auto *axis = llvm::find_if(
      axes, [&](const Axis &each) { return (bitsOf(each.position) & bitsOf(form)) != 0; });
  if (axis == axes.end())
    axis = &axes.emplace_back(Axis{form});
  axis->uses.push_back(&use);
  return std::ranges::equal(axis->position.terms, form.terms, [](const auto &a, const auto &b) {
    return a.first == b.first && isSame(a.second, b.second);
  });
}

/// Whether the sum may skip positions between its first and its last.
bool Grid::hasGaps(const Axis &axis) const {
  int64_t covered = 1, widest = 1;
  for (const auto &[index, coefficient] : axis.position.terms) {
    int64_t step = std::abs(coefficient.constant().value_or(INT64_MAX));
    if (step != 1 && widest != 1)
      return true;
    widest = std::max(widest, step);
    if (step == 1)
      covered = std::max(covered, getConstantIntValue(rangeOf(indices[index])->end).value_or(1));
  }
  return widest > covered;
}

bool Grid::mayFailAlong(uint64_t moving) const {
  auto moves = [&](Value value) { return (dependence(value) & moving) != 0; };
  auto isTested = [&](Operation *op) {
    while ((op = op->getParentOp()) != forall)
      if (isa<scf::IfOp>(op) && moves(op->getOperand(0)))
        return true;
    return false;
  };
  // Such a subscript is at its extremes in the sum too, so it adds no error in between.
  auto isSwept = [&](Access access, unsigned axis) {
    return Affine::of(access.index(axis), indices, forall) &&
           llvm::any_of(reads, [&](ir::ReadOp read) {
             Access other(read);
             return other.op->getParentRegion()->isAncestor(access.op->getParentRegion()) &&
                    !isTested(read) && llvm::any_of(llvm::seq(other.rank()), [&](unsigned each) {
                      return other.rule(each) <= ir::Rule::Checked &&
                             isSameIndex(other.index(each), access.index(axis)) &&
                             isSameIndex(other.extent(each), access.extent(axis));
                    });
           });
  };
  return llvm::any_of(reads, [&](ir::ReadOp read) {
    Access access(read);
    return llvm::any_of(llvm::seq(access.rank()), [&](unsigned axis) {
      if (access.rule(axis) != ir::Rule::Checked ||
          !(moves(access.index(axis)) || isTested(read)) || isSwept(access, axis))
        return false;
      Facts facts;
      facts.assumeReached(read);
      return !provesInside(facts, access, axis);
    });
  });
}

bool Grid::mayFailInGaps() const {
  uint64_t skipping = 0;
  for (const Axis &axis : axes)
    skipping |= hasGaps(axis) ? bitsOf(axis.position) : 0;
  return mayFailAlong(skipping);
}

/// The constant that `value` is, given those in `known`; or null.
static Attribute evaluate(Value value, DenseMap<Value, Attribute> &known) {
  Attribute result;
  Operation *op = value.getDefiningOp();
  if (!op || matchPattern(value, m_Constant(&result)) || known.contains(value))
    return result ? result : known.lookup(value);
  auto inputs = llvm::map_to_vector(inputsOf(op),
                                    [&](OpOperand *use) { return evaluate(use->get(), known); });
  SmallVector<OpFoldResult> folded;
  if (isa<scf::IfOp, arith::SelectOp>(op) && op->getNumResults() == 1)
    result = inputs[1] == inputs[2] ? inputs[1] : Attribute();
  else if (isPure(op) && op->getNumRegions() == 0 && !llvm::is_contained(inputs, Attribute()) &&
           succeeded(op->fold(inputs, folded)) && folded.size() == 1)
    result = isa<Value>(folded[0]) ? evaluate(cast<Value>(folded[0]), known)
                                   : cast<Attribute>(folded[0]);
  return known[value] = result;
}

static bool isZeroBeyond(Value factor, const Grid::Axis &axis) {
  DenseMap<Value, Attribute> known;
  for (OpOperand *use : axis.uses) {
    auto read = cast<ir::ReadOp>(use->getOwner());
    auto fills =
        llvm::map_to_vector(read.getFills(), [&](Value fill) { return evaluate(fill, known); });
    known[read] = llvm::all_equal(fills) ? fills[0] : Attribute();
  }
  auto beyond = dyn_cast_or_null<FloatAttr>(evaluate(factor, known));
  return beyond && beyond.getValue().isZero();
}

void Grid::findRules(uint64_t sliding) {
  for (Axis &axis : axes) {
    auto isRead = [](OpOperand *use) { return isa<ir::ReadOp>(use->getOwner()); };
    if (axis.position.terms.size() < 2 || !(bitsOf(axis.position) & sliding) ||
        !llvm::all_of(axis.uses, isRead))
      continue;
    auto ruleAt = [](OpOperand *use) {
      return Access(use->getOwner()).rule(use->getOperandNumber() - 1);
    };
    auto extentAt = [](OpOperand *use) {
      return Access(use->getOwner()).extent(use->getOperandNumber() - 1);
    };
    OpOperand *first = axis.uses.front();
    if (ruleAt(first) <= ir::Rule::Checked || !llvm::all_of(axis.uses, [&](OpOperand *use) {
          return ruleAt(use) == ruleAt(first) && isSameIndex(extentAt(use), extentAt(first)) &&
                 isSame(formOf(use->get()).offset, formOf(first->get()).offset);
        }))
      continue;
    // All of such an axis would be computed, also where the sum does not reach.
    if (ruleAt(first) > ir::Rule::Clamp && mayFailAlong(bitsOf(axis.position)))
      continue;
    axis.position = formOf(first->get());
    axis.extent = extentAt(first);
    axis.rule = ruleAt(first);
    // One cell on each side stands for all that lie there.
    if (axis.rule == ir::Rule::Constant && !isZeroBeyond(factor, axis))
      std::tie(axis.rule, axis.border) = std::pair(ir::Rule::Clamp, 1);
  }
}

bool Grid::isWithinMain() const {
  Access access(main);
  auto isWithin = [&](const Axis &axis) {
    return llvm::any_of(axis.uses, [&](OpOperand *use) {
      if (use->getOwner() != access.op)
        return false;
      unsigned own = use->getOperandNumber() - 1;
      bool spansAxis = axis.position.terms.size() == 1 &&
                       isSameIndex(rangeOf(indices[axis.position.terms.begin()->first])->end,
                                   access.extent(own));
      return axis.extent ? axis.border == 0 : spansAxis || access.rule(own) <= ir::Rule::Checked;
    });
  };
  return !isa<scf::IfOp>(access.op->getParentOp()) && llvm::all_of(axes, isWithin);
}

/// The first and the last position that are kept of an axis with a rule.
static std::pair<Index, Index> clip(Builder &b, const Grid::Axis &axis, Index least,
                                    Index greatest) {
  Index first = b(-axis.border), last = b(axis.extent) + (axis.border - 1);
  if (axis.wraps() || (distanceBetween(least, first) >= 0 && distanceBetween(last, greatest) >= 0))
    return {first, last};
  // Extremes that were cut short say nothing of what lies between.
  Value isVast = greatest - least >= (int64_t(1) << 56);
  least = b(b.select(isVast, first, least)).max(first);
  greatest = b(b.select(isVast, last, greatest)).min(last);
  if (axis.rule == ir::Rule::Constant)
    return {least, greatest.max(least - 1)};
  return {least.min(last), greatest.max(first)};
}

Grid::Box Grid::buildBox(Builder &b) const {
  Box box;
  Value hasPoints = buildHasPoints(b, indices);
  for (const Axis &axis : axes) {
    auto [first, last] = buildExtremes(b, axis.position, indices, forall);
    if (axis.extent)
      std::tie(first, last) = clip(b, axis, first, last);
    box.firsts.push_back(first);
    box.extents.push_back(b.select(hasPoints, last - first + 1, b(0)));
  }
  return box;
}

Value Grid::buildValue(Builder &b, const Box &box, ValueRange cell) const {
  IRMapping mapping;
  // Any value will do for an index that is only part of a position, or cancels out.
  for (Value index : indices)
    mapping.map(index, Value(b(0)));
  for (auto [axis, counter, first] : llvm::zip(axes, cell, box.firsts)) {
    Index position = b(counter) + first;
    if (axis.position.terms.size() == 1) {
      mapping.map(indices[axis.position.terms.begin()->first], Value(position));
      continue;
    }
    for (OpOperand *use : axis.uses) {
      Index offset = (formOf(use->get()).offset + axis.position.offset * -1).build(b, forall);
      mapping.map(use->get(), offset.constant()
                                  ? Value(position + offset)
                                  : b.createOrFold<arith::AddIOp>(Value(position), Value(offset)));
    }
  }
  return copySlice(b, factor, forall, mapping);
}

ir::ReadOp Grid::buildRead(Builder &b, const Box &box, Value array) const {
  SmallVector<Value> cell, fills;
  SmallVector<int32_t> rules;
  for (auto [axis, first] : llvm::zip(axes, box.firsts)) {
    cell.push_back(axis.position.build(b, indices, forall) - first);
    rules.push_back(static_cast<int32_t>(axis.rule));
    if (axis.rule == ir::Rule::Constant)
      fills.assign(axes.size(), b.zero(cast<ir::ArrayType>(array.getType()).getValueType()));
  }
  return ir::ReadOp::create(b, nameOf(array), array, cell, rules, fills);
}

} // namespace hpk::compiler
