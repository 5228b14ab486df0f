// Looks for a point that a program certainly reaches and at which a test fails.
#include "dsl/check/Witness.h"

#include "dsl/check/Build.h"

#include <algorithm>

namespace hpk::dsl {
namespace {

constexpr int64_t stepsForExtreme = 30'000, stepsForNeighbours = 2'000;
/// The search recurses along the path.
constexpr size_t longestPath = 1000;

bool isMonotonic(const Expr &expr) {
  const auto *apply = as<Apply>(expr);
  if (!apply)
    return as<Convert>(expr) != nullptr;
  return apply->op == Operator::Add || apply->op == Operator::Subtract ||
         apply->op == Operator::Negate || apply->op == Operator::Multiply ||
         apply->op == Operator::FloorDivide;
}

} // namespace

void WitnessSearch::noteInfluences(const Expr &root, Influence rootInfluence) {
  std::vector<std::pair<const Expr *, Influence>> pending{{&root, rootInfluence}};
  while (!pending.empty() && --totalStepsLeft > 0) {
    auto [expr, influence] = pending.back();
    pending.pop_back();
    if (const auto *use = as<Use>(*expr); use && influences[use->variable] < influence) {
      influences[use->variable] = influence;
      if (const Expr *definition = symbolic.definitionOf(*use->variable))
        pending.emplace_back(definition, influence);
    }
    Influence inner = isMonotonic(*expr) ? influence : Influence::Subtle;
    if (!as<Read>(*expr))
      forEachOperand(*expr, [&](const Expr &operand) { pending.emplace_back(&operand, inner); });
  }
}

void WitnessSearch::findExtreme(const std::vector<const Expr *> &watched, const Test &test) {
  influences.clear();
  wantsNeighbours = false;
  if (path.size() > longestPath || totalStepsLeft <= 0)
    return;
  for (const Expr *expr : watched)
    noteInfluences(*expr, Influence::Plain);
  for (const Step &step : path) {
    if (const auto *guard = std::get_if<Guard>(&step))
      noteInfluences(*guard->condition, Influence::Subtle);
    if (const auto *loop = std::get_if<Loop>(&step))
      for (const ExprPtr &bound : {loop->range->begin, loop->range->end, loop->range->step})
        noteInfluences(*bound, Influence::Plain);
  }
  deepen(stepsForExtreme, test);
}

void WitnessSearch::findNeighbours(const Test &test) {
  influences.clear();
  wantsNeighbours = true;
  if (path.size() > longestPath || totalStepsLeft <= 0)
    return;
  for (const Step &step : path)
    if (const auto *loop = std::get_if<Loop>(&step); loop && !loop->sequentialBody)
      influences[loop->range->index] = Influence::Subtle;
  deepen(stepsForNeighbours, test);
}

void WitnessSearch::deepen(int64_t steps, const Test &test) {
  steps = std::min(steps, totalStepsLeft);
  symbolic.stepsLeft = steps;
  currentTest = &test;
  hasSkipped = true;
  for (width = 1; hasSkipped && symbolic.stepsLeft > 0; width *= 4) {
    hasSkipped = false;
    if (follow(0))
      break;
  }
  totalStepsLeft -= steps - symbolic.stepsLeft;
}

bool WitnessSearch::follow(size_t position) {
  if (--symbolic.stepsLeft <= 0)
    return false;
  if (position == path.size())
    return (*currentTest)(point);
  return std::visit(Overloaded{[&](const Loop &loop) { return iterate(loop, position); },
                               [&](const Guard &guard) {
                                 return symbolic.truth(*guard.condition) == guard.holds &&
                                        follow(position + 1);
                               },
                               [&](const Exit &exit) {
                                 return goesOn(*exit.stmt, true) && follow(position + 1);
                               }},
                    path[position]);
}

std::vector<Linear> WitnessSearch::candidates(const Loop &loop, const Linear &begin,
                                              const Linear &end, int64_t step) {
  Influence influence = influences[loop.range->index];
  bool isReversed = loop.range->reverse && loop.sequentialBody;
  Linear length = end.minus(begin);

  if (!length.isConstant()) {
    int64_t needed = wantsNeighbours && influence != Influence::None ? 2 : 1;
    Linear spare = length.plus(-1).plus(Linear{step}, 1 - needed);
    if (!symbolic.grows(spare) || (isReversed && step > 1))
      return {};
    symbolic.facts.push_back(spare);
    std::vector<Linear> values{begin};
    if (needed == 2 || step == 1)
      values.push_back(needed == 2 ? begin.plus(step) : end.plus(-1));
    if (isReversed)
      std::reverse(values.begin(), values.end());
    if (influence == Influence::None || loop.mayBreak)
      values.resize(1);
    return values;
  }

  bool isEmpty = begin.isConstant() ? end.constant <= begin.constant : length.constant <= 0;
  if (isEmpty)
    return {};
  uint64_t count = (static_cast<uint64_t>(length.constant) - 1) / step + 1;
  // Whether an iteration comes before a `break` is known only from all that precede it.
  bool isWide = influence == Influence::Subtle || (influence == Influence::Plain && loop.mayBreak);
  uint64_t leading = std::min(count, isWide ? width : 1);
  uint64_t trailing =
      influence == Influence::None || loop.mayBreak ? 0 : std::min(leading, count - leading);
  hasSkipped |= isWide && leading + trailing < count;

  std::vector<Linear> values;
  for (uint64_t n = 0; n < leading + trailing; ++n) {
    uint64_t ordinal = n < leading ? n : count - (leading + trailing - n);
    values.push_back(
        begin.plus(Linear{step}, static_cast<int64_t>(isReversed ? count - 1 - ordinal : ordinal)));
  }
  symbolic.stepsLeft -= static_cast<int64_t>(values.size());
  return values;
}

bool WitnessSearch::iterate(const Loop &loop, size_t position) {
  const Range &range = *loop.range;
  std::optional<Linear> begin = symbolic.integer(*range.begin), end = symbolic.integer(*range.end),
                        step = symbolic.integer(*range.step);
  if (!begin || !end || !step || !step->isConstant() || step->constant < 1)
    return false;

  size_t factCount = symbolic.facts.size();
  bool isFound = false;
  for (const Linear &value : candidates(loop, *begin, *end, step->constant)) {
    symbolic.bind(*range.index, value);
    point.push_back({&range, value, influences[range.index] != Influence::None});
    isFound = follow(position + 1);
    point.pop_back();
    if (isFound || symbolic.stepsLeft <= 0 ||
        (loop.sequentialBody && !goesOn(*loop.sequentialBody, true)))
      break;
  }
  symbolic.unbind(*range.index);
  symbolic.facts.resize(factCount);
  return isFound;
}

bool WitnessSearch::isConsistent() {
  return std::all_of(path.begin(), path.end(), [&](const Step &step) {
    const auto *exit = std::get_if<Exit>(&step);
    return !exit || goesOn(*exit->stmt, true);
  });
}

// A `break` stops the search unless it is known not to happen. An `assert` stops it only if it is
// known to fail: if it merely may, then the run ends in an error either way.
bool WitnessSearch::goesOn(const Stmt &stmt, bool isReached) {
  if (--symbolic.stepsLeft <= 0 || as<Break>(stmt))
    return false;
  if (const auto *let = as<Let>(stmt))
    symbolic.define(*let->variable, let->value);
  if (const auto *assertion = as<Assert>(stmt))
    return !isReached || (symbolic.truth(*assertion->condition) != false && symbolic.stepsLeft > 0);
  if (const auto *call = as<Call>(stmt))
    return goesOn(call->body, isReached);
  if (const auto *branch = as<If>(stmt)) {
    if (std::optional<bool> holds = symbolic.truth(*branch->condition))
      return goesOn(*holds ? branch->then : branch->otherwise, isReached);
    return goesOn(branch->then, false) && goesOn(branch->otherwise, false);
  }
  return true;
}

bool WitnessSearch::goesOn(const Block &block, bool isReached) {
  return std::all_of(block.begin(), block.end(),
                     [&](const Stmt &stmt) { return goesOn(stmt, isReached); });
}

} // namespace hpk::dsl
