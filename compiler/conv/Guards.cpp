#include "compiler/conv/Guards.h"

#include "compiler/analysis/Slice.h"
#include "compiler/conv/Bounds.h"

#include <numeric>

namespace hpk::compiler {
namespace {

/// Each phase is a launch.
constexpr int64_t maxStride = 16;

/// Whether its reads cannot fail, even where the guards do not hold.
bool isHarmless(Value value, const Term &term) {
  return llvm::all_of(opsBehind<ir::ReadOp>(value, term.forall), [](ir::ReadOp read) {
    return llvm::all_of(llvm::seq<unsigned>(read.getIndices().size()), [&](unsigned axis) {
      Facts facts;
      return provesInside(facts, Access(read), axis);
    });
  });
}

class Matcher {
public:
  Matcher(const Term &term, ir::ReadOp image, ir::ReadOp filter)
      : term(term), image(image), filter(filter), bounding(this->image.rank()) {
    found.image = image;
  }

  std::optional<Guards> match() {
    SmallVector<const Term::Guard *> others;
    for (const Term::Guard &guard : term.guards) {
      if (!llvm::is_contained(guard.factors, image.asRead().getValue()))
        return std::nullopt;
      (matchPhases(guard) ? divisible : others).push_back(&guard);
    }
    if (!llvm::all_of(others, [&](const Term::Guard *guard) { return matchBound(*guard); }) ||
        !llvm::all_of(llvm::seq(image.rank()), [&](unsigned axis) { return padIfNeeded(axis); }) ||
        !isHarmless(filter.asRead(), term))
      return std::nullopt;
    return found;
  }

private:
  bool skipsProduct(const Term::Guard &guard) const {
    return guard.factors.size() == term.factors.size();
  }

  bool matchPhases(const Term::Guard &guard) {
    auto test = guard.condition.getDefiningOp<arith::CmpIOp>();
    auto remainder = test ? test.getLhs().getDefiningOp<ir::ModOp>() : nullptr;
    if (!remainder || !matchPattern(test.getRhs(), m_Zero()) ||
        test.getPredicate() != (guard.truth ? arith::CmpIPredicate::eq : arith::CmpIPredicate::ne))
      return false;
    Phases phases{.stride = getConstantIntValue(remainder.getRhs()).value_or(0),
                  .dividend = remainder.getLhs()};
    for (auto [index, factor] : linearize(phases.dividend, Arithmetic::Exact).terms) {
      std::optional<LoopRange> range = rangeOf(index);
      if (range && range->loop == term.forall && factor == 1 && !phases.output)
        phases.output = index;
      else if (llvm::is_contained(term.summed, index) && !phases.tap)
        std::tie(phases.tap, phases.dilation) = std::pair(index, factor);
      else if (!isInvariant(index, term.forall))
        return false;
    }
    for (ir::DivOp quotient : opsBehind<ir::DivOp>(image.asRead(), term.forall))
      if (getConstantIntValue(quotient.getRhs()) == phases.stride &&
          isSameIndex(quotient.getLhs(), phases.dividend))
        phases.quotients.push_back(quotient);
    // With a common divisor, some outputs would have taps in several phases, and others in none.
    if (phases.stride < 2 || phases.stride > maxStride || !phases.output || !phases.tap ||
        phases.quotients.empty() || std::gcd(phases.stride, phases.dilation) != 1 ||
        llvm::any_of(found.phases, [&](const Phases &other) {
          return other.output == phases.output || other.tap == phases.tap;
        }))
      return false;
    found.phases.push_back(phases);
    if (!skipsProduct(guard))
      found.mustBeFinite = filter.array();
    return true;
  }

  /// Only the phases that share an index with `value`, to keep the question small.
  Facts factsAbout(Value value) const {
    Facts facts;
    for (auto [guard, phases] : llvm::zip(divisible, found.phases))
      if (dependenceOf(value, {phases.output, phases.tap}, term.forall))
        facts.assume(guard->condition, guard->truth);
    return facts;
  }

  /// Whether the guard fails only where the image is read outside its array.
  bool matchBound(const Term::Guard &guard) {
    Facts failing = factsAbout(guard.condition);
    failing.assume(guard.condition, !guard.truth);
    if (failing.isImpossible())
      return true;
    for (unsigned axis = 0; axis < image.rank(); ++axis) {
      Facts facts = failing;
      Facts::Form index = facts.formOf(image.index(axis)), last = facts.formOf(image.extent(axis));
      --last[0];
      if (facts.provesLess(index, Facts::constant(0)) || facts.provesLess(last, index)) {
        bounding[axis].push_back(&guard);
        if (skipsProduct(guard))
          found.mustBeFinite = filter.array();
        return true;
      }
    }
    return false;
  }

  bool padIfNeeded(unsigned axis) {
    if (image.rule(axis) == ir::Rule::Constant)
      return matchPattern(image.asRead().getFills()[axis], m_AnyZeroFloat());
    if (bounding[axis].empty() && image.folds(axis))
      return true;
    Facts facts = factsAbout(image.index(axis));
    for (const Term::Guard *guard : bounding[axis])
      if (image.folds(axis) || guard->choice->isAncestor(image.op))
        facts.assume(guard->condition, guard->truth);
    if (!bounding[axis].empty())
      found.padded.push_back(axis);
    return provesInside(facts, image, axis);
  }

  const Term &term;
  Access image, filter;
  Guards found;
  /// The guard of each of `found.phases`.
  SmallVector<const Term::Guard *> divisible;
  /// For each axis of the image.
  SmallVector<SmallVector<const Term::Guard *>> bounding;
};

/// With `mask` as the factor that all guards go to.
Guards asMask(const Term &term, Value mask, Value other) {
  SmallVector<Value> indices = term.summed;
  llvm::append_range(indices, term.sum->getBlock()->getArguments());
  Guards guards{.masked = mask};
  for (const Term::Guard &guard : term.guards) {
    if (!llvm::is_contained(guard.factors, mask) ||
        (dependenceOf(guard.condition, indices, term.forall) &
         ~dependenceOf(mask, indices, term.forall)))
      return {};
    if (!llvm::is_contained(guard.factors, other))
      continue;
    auto read = other.getDefiningOp<ir::ReadOp>();
    if (!read || !isHarmless(other, term))
      return {.whyNot = "a test in its term skips products, and the factor that the test is not "
                        "about is more than a read, or may be outside its array"};
    guards.mustBeFinite = read.getArray();
  }
  return guards;
}

} // namespace

Guards Guards::of(const Term &term) {
  if (term.guards.empty())
    return {};
  if (term.factors.size() != 2)
    return {.whyNot = "its term has a test, and more than two factors"};
  if (!llvm::all_of(llvm::concat<const Value>(term.scales, term.divisors),
                    [&](Value scale) { return isHarmless(scale, term); }))
    return {.whyNot = "its term has a test, and a scale that may be read outside its array"};
  for (size_t side : {0, 1}) {
    auto image = term.factors[side].getDefiningOp<ir::ReadOp>();
    auto filter = term.factors[1 - side].getDefiningOp<ir::ReadOp>();
    if (std::optional<Guards> guards =
            image && filter ? Matcher(term, image, filter).match() : std::nullopt)
      return *guards;
  }
  std::string whyNot = "the tests in its term are not all about the indices of one factor";
  for (size_t side : {0, 1}) {
    Guards guards = asMask(term, term.factors[side], term.factors[1 - side]);
    if (guards.masked)
      return guards;
    if (!guards.whyNot.empty())
      whyNot = guards.whyNot;
  }
  return {.whyNot = whyNot};
}

} // namespace hpk::compiler
