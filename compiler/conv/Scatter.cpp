#include "compiler/conv/Scatter.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Slice.h"
#include "compiler/conv/Bounds.h"
#include "compiler/ir/Annotations.h"

namespace hpk::compiler {
namespace {

/// An axis that is written at `stride * input + dilation * tap + offset`.
struct Spread {
  unsigned axis;
  Value input, tap;
  int64_t stride, dilation;
  Linear offset;
};

class Gather {
public:
  Gather(Builder &b, ir::ForallOp scatter, ir::WriteOp write)
      : b(b), scatter(scatter), write(write), summed(scatter.getBody()->getArguments()) {}

  ir::ForallOp build() {
    if (!findConditions() ||
        !llvm::all_of(llvm::seq(write.rank()), [&](unsigned axis) { return classify(axis); }) ||
        outputs.empty() || summed.empty())
      return nullptr;
    SmallVector<Value> begins, ends;
    for (Value output : outputs) {
      const Spread *spread = spreadOf(output);
      begins.push_back(spread ? b(0) : rangeOf(output)->begin);
      ends.push_back(spread ? write.extent(spread->axis) : rangeOf(output)->end);
    }
    ir::ForallOp gather = b.forall(scatter.getLabel(), begins, ends, [&](ValueRange point) {
      for (auto [output, index] : llvm::zip(outputs, point)) {
        const Spread *spread = spreadOf(output);
        mapping.map(spread ? write.index(spread->axis) : output, named(nameOf(output), index));
      }
      auto cell = llvm::map_to_vector(write.asWrite().getIndices(),
                                      [&](Value index) { return copy(index); });
      SmallVector<int32_t> inside(cell.size(), static_cast<int32_t>(ir::Rule::Inside));
      ir::WriteOp::create(b, write.label(), write.array(), cell, inside, buildSum(), /*adds=*/true);
    });
    inheritAnnotations(gather, scatter);
    return gather;
  }

private:
  Value copy(Value value) { return copySlice(b, value, scatter, mapping); }

  const Spread *spreadOf(Value input) const {
    const Spread *found = llvm::find_if(spreads, [&](auto &each) { return each.input == input; });
    return found == spreads.end() ? nullptr : found;
  }

  bool findConditions() {
    for (Operation *op = write.op; op->getParentOp() != scatter; op = op->getParentOp()) {
      auto branch = dyn_cast<scf::IfOp>(op->getParentOp());
      if (!branch || !opsBehind<ir::ReadOp>(branch.getCondition(), scatter).empty())
        return false;
      conditions.emplace_back(branch.getCondition(), op->getBlock() == branch.thenBlock());
    }
    return true;
  }

  bool isInside(unsigned axis, bool underConditions) const {
    Facts facts;
    if (underConditions)
      facts.assumeReached(write.op);
    return provesInside(facts, write, axis);
  }

  /// An index that one axis has is no longer free for the others.
  bool classify(unsigned axis) {
    Linear offset = linearize(write.index(axis), Arithmetic::Exact);
    SmallVector<std::pair<Value, int64_t>> moving;
    for (auto [term, factor] : offset.terms) {
      if (isInvariant(term, scatter))
        continue;
      if (!llvm::is_contained(summed, term) ||
          llvm::any_of(spreads, [&, term = term](auto &each) { return each.tap == term; }))
        return false;
      moving.emplace_back(term, factor);
    }
    offset.terms.remove_if([&](const auto &term) { return !isInvariant(term.first, scatter); });
    if (moving.size() == 2 && likeInput(moving[0]) < likeInput(moving[1]))
      std::swap(moving[0], moving[1]);
    if (!moving.empty()) {
      outputs.push_back(moving[0].first);
      llvm::erase(summed, moving[0].first);
    }
    if (moving.size() < 2)
      return isInside(axis, /*underConditions=*/false);
    spreads.push_back(
        {axis, moving[0].first, moving[1].first, moving[0].second, moving[1].second, offset});
    return moving.size() == 2 && moving[0].second > 0 && checkInside(axis);
  }

  /// Of two indices, the tap is the one that counts down, or has fewer values, or comes later.
  static std::tuple<bool, int64_t, int> likeInput(std::pair<Value, int64_t> term) {
    LoopRange range = *rangeOf(term.first);
    return {term.second > 0, tripsOf(range.begin, range.end).value_or(INT64_MAX),
            -static_cast<int>(cast<BlockArgument>(term.first).getArgNumber())};
  }

  /// The gather writes no cell outside, so the scatter's error is raised on the host.
  bool checkInside(unsigned axis) {
    if (isInside(axis, /*underConditions=*/true))
      return true;
    Value reached = buildHasPoints(b, scatter.getBegins(), scatter.getEnds());
    auto [least, greatest] = buildBounds(b, linearize(write.index(axis)), scatter);
    Builder failing(Builder(write.op).getLoc(), b);
    for (Value extreme : {least, greatest})
      requireInside(failing, reached, write, axis, extreme);
    return conditions.empty();
  }

  Value buildSum() {
    SmallVector<Value> begins, ends;
    for (Value index : summed) {
      begins.push_back(rangeOf(index)->begin);
      ends.push_back(rangeOf(index)->end);
    }
    Value amount = write.asWrite().getValue();
    auto sum = ir::ReduceOp::create(b, amount.getType(), ir::Combiner::Sum, begins, ends);
    b.fill(sum.getRegion(), summed.size(), [&](ValueRange point) {
      for (auto [old, index] : llvm::zip(summed, point))
        mapping.map(old, named(nameOf(old), index));
      Value counts = b.boolean(true);
      for (const Spread &spread : spreads)
        counts = b.both(counts, solveForInput(spread));
      for (auto [condition, truth] : conditions)
        counts = b.both(counts, truth ? copy(condition) : b.negate(copy(condition)));
      ir::YieldOp::create(
          b,
          b.choose(counts, [&] { return copy(amount); }, [&] { return b.zero(amount.getType()); }));
    });
    return sum;
  }

  /// Maps the input index to the one that reaches this cell, and gives whether there is one.
  Value solveForInput(const Spread &spread) {
    Index rest = b(copy(write.index(spread.axis))) - b(copy(spread.tap)) * spread.dilation -
                 spread.offset.constant;
    for (auto [term, factor] : spread.offset.terms)
      rest = rest - b(copy(term)) * factor;
    Index input = spread.stride == 1 ? rest : rest.floorDiv(spread.stride);
    mapping.map(spread.input, Value(input));
    LoopRange range = *rangeOf(spread.input);
    Value exists = b.both(input >= range.begin, input < range.end);
    if (spread.stride == 1)
      return exists;
    return b.both(b(ir::ModOp::create(b, rest, b(spread.stride)).getResult()).equals(0), exists);
  }

  Builder &b;
  ir::ForallOp scatter;
  Access write;
  /// Of the old indices. The input of a spread stands for its axis.
  SmallVector<Value> outputs, summed;
  SmallVector<Spread> spreads;
  SmallVector<std::pair<Value, bool>> conditions;
  IRMapping mapping;
};

} // namespace

ir::ForallOp buildGather(Builder &b, ir::ForallOp scatter) {
  SmallVector<Operation *> effects = effectsOf(scatter);
  auto write = effects.size() == 1 ? dyn_cast<ir::WriteOp>(effects[0]) : nullptr;
  return write && write.getAdds() ? Gather(b, scatter, write).build() : nullptr;
}

} // namespace hpk::compiler
