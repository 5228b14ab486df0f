// Every index of the statement is replaced by one or two that start at 0:
//
//   i in 1..N                          =>   i = 1 + i'
//   k in 0..K, with k div KG           =>   k = group * KG + k'            if KG divides K
//   i and r, where (i - r) % 2 == 0    =>   r = phase + 2 r',  i = phase + 2 i'    for each phase
//
// The quotients then are sums of the new indices, like any other subscript.
#include "compiler/conv/Normalize.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Slice.h"
#include "compiler/conv/Bounds.h"
#include "compiler/conv/Estimate.h"
#include "compiler/conv/Factors.h"
#include "compiler/conv/Finite.h"
#include "compiler/conv/Guards.h"
#include "compiler/conv/Slabs.h"
#include "compiler/ir/Annotations.h"

namespace hpk::compiler {
namespace {

/// Dependences are kept as the bits of one word.
constexpr size_t maxIndices = 32;

/// The old index is `first + step * new`, or with a `groupSize`, `group * groupSize + new`.
struct Substitution {
  Value first, extent;
  int64_t step = 1;
  Value groupSize;
  /// The ops that divide the old index by the size of a group.
  SmallVector<Value> quotients, remainders;
};

/// The `scf.if` around `fail`, if it fails at every point of the statement or at none.
scf::IfOp uniformTestOf(Operation *fail, Operation *forall) {
  auto test = dyn_cast<scf::IfOp>(fail->getParentOp());
  bool isPlain = test && !test.elseBlock() && llvm::hasNItems(*test.thenBlock(), 2);
  return isPlain && isInvariant(test.getCondition(), forall) ? test : nullptr;
}

/// Lets the terms follow the image's memory, for the generic lowering, which keeps to their order.
void orderTerms(const Contraction &contraction) {
  ir::ReduceOp sum = contraction.sum;
  auto ends = llvm::map_to_vector(contraction.summed,
                                  [&](unsigned index) { return contraction.extent(index); });
  for (unsigned index : contraction.summed) {
    Value old = contraction.indices[index];
    old.replaceAllUsesWith(sum.getBody()->addArgument(old.getType(), old.getLoc()));
  }
  sum.getBody()->eraseArguments(0, ends.size());
  sum.getEndsMutable().assign(ends);
}

class Normalizer {
public:
  Normalizer(Builder &b, const Term &term, const Guards &guards)
      : b(b), term(term), guards(guards), forall(term.forall),
        outputs(forall.getBody()->getArguments()), condition(b.boolean(true)) {}

  Normalized run() {
    if (std::string obstacle = findObstacle(); !obstacle.empty())
      return {.whyNot = obstacle};
    for (Value index : llvm::concat<const Value>(outputs, term.summed))
      substitutions[index] = startAtZero(index);
    splitGroups();
    requireFinite();
    requireModerateScales();
    if (!result.whyNot.empty())
      return result;
    b.when(condition, [&] { loopOverPhases(0); }, [&] { keepOriginal(); });
    return result;
  }

private:
  std::string findObstacle() {
    std::string obstacle;
    forall.getBody()->walk([&](Operation *op) {
      if (isa<ir::AccumulateOp, ir::ForallOp>(op))
        obstacle = "its statement also holds a `forall`, or adds to a scalar";
      if (!isa<ir::FailOp>(op))
        return;
      if (scf::IfOp test = uniformTestOf(op, forall)) {
        require(b.negate(hoist(b, test.getCondition(), forall)), "a divisor is 0");
        settled.insert(test);
      } else if (term.sum->isAncestor(op)) {
        obstacle = "its term may fail, as a division by a varying integer can";
      }
    });
    if (!guards.phases.empty() && !mayRunInPieces(forall))
      obstacle = "one phase of its stride would overwrite what the next one reads";
    return obstacle;
  }

  void require(Value holds, const Twine &otherwise) {
    condition = b.both(condition, holds);
    if (!matchPattern(holds, m_One()))
      exceptions.insert(b.getStringAttr(otherwise));
    if (matchPattern(holds, m_Zero()))
      result.whyNot = otherwise.str();
  }

  /// Terms that a guard skips become zeros, which must stay so when they are multiplied.
  void requireFinite() {
    if (guards.mustBeFinite)
      require(buildIsFinite(b, hoist(b, guards.mustBeFinite, forall)),
              "`" + nameOf(guards.mustBeFinite) + "` is not finite");
  }

  /// An extreme scale hints that the bare products would leave the range of their type. Nor may one
  /// turn the zeros of skipped terms into NaN.
  void requireModerateScales() {
    for (Value scale : term.scales)
      require(isModerate(scale, /*divides=*/false), "a scale is extreme");
    for (Value divisor : term.divisors)
      require(isModerate(divisor, /*divides=*/true), "a divisor is extreme");
  }

  /// One that reads an array may be looked at only if some term uses it.
  Value isModerate(Value scale, bool divides) {
    auto test = [&] { return buildIsModerate(b, scale, forall, divides); };
    if (opsBehind<ir::ReadOp>(scale, forall).empty())
      return test();
    Value hasTerms = b.boolean(true);
    for (Value index : llvm::concat<const Value>(outputs, term.summed))
      hasTerms = b.both(hasTerms, b(0) < substitutions[index].extent);
    return b.choose(hasTerms, test, [&] { return b.boolean(true); });
  }

  void keepOriginal() {
    Operation *copy = b.clone(*forall);
    Algorithm::detachFrom(copy);
    auto cases = llvm::map_range(exceptions, [](StringAttr text) { return text.getValue(); });
    noteApplied(copy, "runs in place of the convolution only if " + llvm::join(cases, " or "));
  }

  Substitution startAtZero(Value index) {
    LoopRange range = *rangeOf(index);
    Value first = hoist(b, range.begin, forall);
    Index count = b(hoist(b, range.end, forall)) - first;
    // A call with a negative extent has failed before it gets here.
    bool isExtent = llvm::any_of(Access::under(forall), [&](Access access) {
      return llvm::is_contained(ir::extentsOf(access.array()), Value(count));
    });
    return {first, isExtent ? count : count.max(0)};
  }

  void splitGroups() {
    for (Value factor : term.factors)
      walkSlice(factor, forall, [&](Value value) {
        Operation *op = value.getDefiningOp();
        if (isa_and_nonnull<ir::DivOp, ir::ModOp>(op) &&
            substitutions.contains(op->getOperand(0)) && isInvariant(op->getOperand(1), forall))
          split(op);
        return true;
      });
  }

  void split(Operation *division) {
    Value index = division->getOperand(0), size = division->getOperand(1);
    Substitution &own = substitutions[index];
    if (getConstantIntValue(own.first) != 0 ||
        llvm::any_of(guards.phases, [&](const Phases &phases) {
          return index == phases.output || index == phases.tap;
        }))
      return;
    if (!own.groupSize) {
      groupSizes[index] = size;
      Index known = b(hoist(b, size, forall));
      own.groupSize = known.max(1);
      require(b.both(known >= 1, (b(own.extent) % own.groupSize).equals(0)),
              "the groups are not all of one size");
      own.extent = b(own.extent) / own.groupSize;
    }
    if (isSameIndex(size, groupSizes[index]))
      (isa<ir::DivOp>(division) ? own.quotients : own.remainders).push_back(division->getResult(0));
  }

  void loopOverPhases(size_t axis) {
    if (axis == guards.phases.size())
      return buildContraction();
    const Phases &phases = guards.phases[axis];
    b.loop(nameOf(phases.tap).str() + "_phase", 0, phases.stride, 1, [&](Index phase) {
      Substitution &output = substitutions[phases.output], &tap = substitutions[phases.tap];
      auto skip = [&](Substitution &index, Index skipped) {
        std::optional<int64_t> count = getConstantIntValue(index.extent);
        index.first = skipped + index.first;
        index.step = phases.stride;
        index.extent = count && *count % phases.stride == 0
                           ? b(*count / phases.stride)
                           : (b(index.extent) - skipped).ceilDiv(phases.stride);
      };
      skip(tap, phase);
      IRMapping corner;
      corner.map(ValueRange{phases.output, phases.tap}, ValueRange{output.first, tap.first});
      Index dividend = b(copySlice(b, phases.dividend, forall, corner));
      Index skipped = b(b.createOrFold<ir::ModOp>(Value(b(0) - dividend), Value(b(phases.stride))));
      skip(output, skipped);
      firstQuotients.push_back((dividend + skipped).floorDiv(phases.stride));
      loopOverPhases(axis + 1);
    });
  }

  SmallVector<Value> extentsFor(ArrayRef<Value> indices) {
    SmallVector<Value> extents;
    for (Value index : indices) {
      extents.push_back(substitutions[index].extent);
      if (Value size = substitutions[index].groupSize)
        extents.push_back(size);
    }
    return extents;
  }

  void substitute(ArrayRef<Value> indices, ValueRange fresh, IRMapping &mapping) {
    auto next = fresh.begin();
    for (Value index : indices) {
      const Substitution &own = substitutions[index];
      Value group = own.groupSize ? named(nameOf(index) + "_group", *next++) : Value();
      if (group && llvm::is_contained(outputs, index))
        groups.push_back(group);
      Value counter = counters[index] = named(nameOf(index), *next++);
      mapping.map(index, Value(group ? b(group) * own.groupSize + counter
                                     : b(counter) * own.step + own.first));
      for (Value quotient : own.quotients)
        mapping.map(quotient, group);
      for (Value remainder : own.remainders)
        mapping.map(remainder, counter);
    }
  }

  void buildContraction() {
    SmallVector<Value> extents = extentsFor(outputs), zeros(extents.size(), b(0));
    auto fresh = ir::ForallOp::create(b, forall.getLabel(), zeros, extents);
    inheritAnnotations(fresh, forall);
    fresh->setAttr(contractionMark, b.getStringAttr(kernelNameOf(forall)));
    b.fill(fresh.getRegion(), extents.size(), [&](ValueRange point) {
      IRMapping mapping;
      substitute(outputs, point, mapping);
      for (Operation &op : *forall.getBody()) {
        if (&op == term.sum)
          mapping.map(op.getResult(0), buildSum(mapping));
        else if (!settled.contains(&op) &&
                 (op.getNumResults() == 0 || !mapping.contains(op.getResult(0))))
          b.clone(op, mapping);
      }
    });
    Operation *around = fresh->getParentOp();
    result.whyNot = arrangeFactors(sum, factors, mayRunInPieces(forall));
    if (!result.whyNot.empty())
      return;
    if (!guards.phases.empty())
      noteApplied(fresh, "a transposed convolution, split into phases that have no zeros");
    orderTerms(Contraction(fresh));
    Contraction contraction(fresh);
    if (!matchPattern(condition, m_One()) && guards.phases.empty() &&
        fresh->getParentOp() == around)
      requireGroupsInside(contraction);
    checkOnHost(contraction);
    result.forall = fresh;
  }

  /// `boundary zero` also covers the axis of channels, where no proof gets past `group * size`.
  void requireGroupsInside(const Contraction &contraction) {
    auto branch = cast<scf::IfOp>(contraction.forall->getParentOp());
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(branch);
    for (Operand factor : {contraction.image, contraction.filter})
      for (auto [axis, subscript] : llvm::enumerate(factor.subscripts)) {
        bool hasGroup = llvm::any_of(llvm::make_first_range(subscript.terms), [&](unsigned index) {
          return llvm::is_contained(groups, contraction.indices[index]);
        });
        if (!hasGroup || factor.access.rule(axis) <= ir::Rule::Checked ||
            subscript.offset.constant() != 0 || !isDefinedOutside(factor.array(), branch))
          continue;
        auto [least, greatest] =
            buildExtremes(b, subscript, contraction.indices, contraction.forall);
        require(b.both(least >= 0, greatest < factor.access.extent(axis)),
                "a group has too few channels");
        factor.access.setRule(axis, ir::Rule::Inside);
      }
    branch.getConditionMutable().assign(condition);
  }

  Value buildSum(const IRMapping &outside) {
    SmallVector<Value> extents = extentsFor(term.summed), zeros(extents.size(), b(0));
    Type type = ir::ReduceOp(term.sum).getType();
    sum = ir::ReduceOp::create(b, type, ir::Combiner::Sum, zeros, extents);
    sum->setAttr(contractionMark, b.getStringAttr(kernelNameOf(forall)));
    b.fill(sum.getRegion(), extents.size(), [&](ValueRange point) {
      IRMapping mapping = outside;
      substitute(term.summed, point, mapping);
      for (auto [phases, first] : llvm::zip(guards.phases, firstQuotients))
        for (Value quotient : phases.quotients)
          mapping.map(quotient, Value(b(counters[phases.output]) +
                                      b(counters[phases.tap]) * phases.dilation + first));
      for (Value factor : term.factors)
        factors.push_back(factor == guards.masked ? mask(factor, mapping)
                                                  : copySlice(b, factor, forall, mapping));
      if (!guards.padded.empty())
        pad(mapping.lookup(ir::ReadOp(guards.image).getValue()).getDefiningOp<ir::ReadOp>());
    });
    return scale(outside);
  }

  Value mask(Value factor, IRMapping mapping) {
    Value counts = b.boolean(true);
    for (const Term::Guard &guard : term.guards) {
      Value holds = copySlice(b, guard.condition, forall, mapping);
      counts = b.both(counts, guard.truth ? holds : b.negate(holds));
    }
    return b.choose(
        counts, [&] { return copySlice(b, factor, forall, mapping); },
        [&] { return b.zero(factor.getType()); });
  }

  void pad(ir::ReadOp image) {
    for (unsigned axis : guards.padded)
      Access(image).setRule(axis, ir::Rule::Constant);
    Value zero = Builder(image).zero(image.getType());
    image.getFillsMutable().assign(SmallVector<Value>(image.getIndices().size(), zero));
  }

  /// An empty sum is 0 whatever its scale, which is not even evaluated.
  Value scale(IRMapping mapping) {
    if (term.scales.empty() && term.divisors.empty() && !term.isNegated)
      return sum;
    auto operand = [&](Value value) {
      return b.convert(copySlice(b, value, forall, mapping), sum.getType());
    };
    auto scaled = [&] {
      Value total = sum;
      for (Value factor : term.scales)
        total = arith::MulFOp::create(b, total, operand(factor), arith::FastMathFlags::contract);
      for (Value divisor : term.divisors)
        total = arith::DivFOp::create(b, total, operand(divisor));
      return term.isNegated ? arith::NegFOp::create(b, total) : total;
    };
    Value hasTerms = buildHasPoints(b, llvm::to_vector_of<Value>(sum.getBody()->getArguments()));
    return b.choose(hasTerms, scaled, [&] { return sum; });
  }

  Builder &b;
  const Term &term;
  const Guards &guards;
  ir::ForallOp forall;
  SmallVector<Value> outputs;
  Normalized result;
  /// The new sum, and what it is to multiply.
  ir::ReduceOp sum;
  SmallVector<Value> factors;

  /// Under which the contraction is right, and the cases in which it is not.
  Value condition;
  llvm::SetVector<StringAttr> exceptions;
  /// The tests for failure that the condition covers.
  DenseSet<Operation *> settled;

  /// By old index.
  DenseMap<Value, Substitution> substitutions;
  DenseMap<Value, Value> groupSizes, counters;
  /// The new indices of the result that count groups.
  SmallVector<Value> groups;
  /// For each axis with phases: the quotient where the new indices are 0.
  SmallVector<Value> firstQuotients;
};

} // namespace

StringRef kernelNameOf(ir::ForallOp statement) {
  StringRef name = statement.getLabel();
  for (Access access : Access::under(statement))
    if (access.asWrite() && name.consume_back(("_" + access.label()).str()))
      break;
  return name;
}

Normalized normalize(Builder &b, const Term &term) {
  if (term.sum->getBlock()->getNumArguments() + term.summed.size() > maxIndices)
    return {.whyNot = "it has too many indices"};
  Guards guards = Guards::of(term);
  return guards.whyNot.empty() ? Normalizer(b, term, guards).run()
                               : Normalized{.whyNot = guards.whyNot};
}

} // namespace hpk::compiler
