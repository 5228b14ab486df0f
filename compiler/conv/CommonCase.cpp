#include "compiler/conv/CommonCase.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/conv/Estimate.h"
#include "compiler/ir/Annotations.h"

namespace hpk::compiler {

constexpr int64_t commonTaps = 3;

/// A loop's bound, without the limits that keep it from being negative or vast.
static Value unlimited(Value bound) {
  Operation *op = bound.getDefiningOp();
  bool limits =
      isa_and_nonnull<arith::MaxSIOp, arith::MinSIOp>(op) && getConstantIntValue(op->getOperand(1));
  return limits ? unlimited(op->getOperand(0)) : bound;
}

/// The values that would let Winograd's algorithm take the last two windows.
static llvm::SmallMapVector<Value, int64_t, 4> guessesFor(const Contraction &contraction) {
  llvm::SmallMapVector<Value, int64_t, 4> guesses;
  auto guess = [&](Value value, int64_t common) {
    return value && guesses.try_emplace(value, common).first->second == common;
  };
  for (const Contraction::Window &window : ArrayRef(contraction.windows).take_back(2)) {
    for (unsigned index : {window.output, window.tap}) {
      const Coefficient &step = contraction.image.subscripts[window.axis].terms.at(index);
      if (step.constant() != 1 && !guess(step.value(), 1))
        return {};
    }
    if (std::optional<int64_t> taps = contraction.knownExtent(window.tap)) {
      if (taps < 2 || taps > Contraction::maxWinogradTaps)
        return {};
      continue;
    }
    // In the gradient of a filter it is the other way round: few outputs, and an image of taps.
    Value taps = contraction.extent(window.tap);
    if (contraction.knownExtent(window.output).value_or(INT64_MAX) <=
            Contraction::maxWinogradTaps ||
        !llvm::is_contained(ir::extentsOf(contraction.filter.array()), unlimited(taps)) ||
        !guess(taps, commonTaps))
      return {};
  }
  return guesses;
}

void splitOffCommonCase(ir::ForallOp forall) {
  Contraction contraction(forall);
  llvm::SmallMapVector<Value, int64_t, 4> guesses = guessesFor(contraction);
  if (guesses.empty() || (contraction.columns.empty() && !Algorithm::of(forall)))
    return;

  Builder b(forall);
  Value holds = b.boolean(true);
  for (auto [value, common] : guesses)
    holds = b.both(holds, b(hoist(b, value, forall)).equals(common));
  auto specialise = [&] {
    auto constants =
        llvm::map_to_vector(guesses, [&](auto guess) -> Value { return b(guess.second); });
    IRMapping mapping;
    Operation *copy = b.clone(*forall, mapping);
    for (auto [guess, constant] : llvm::zip(guesses, constants))
      mapping.lookupOrDefault(guess.first).replaceUsesWithIf(constant, [&](OpOperand &use) {
        return copy->isAncestor(use.getOwner());
      });
    noteApplied(
        copy,
        "runs if the taps that are known only at run time are 3, and such strides and dilations 1");
  };
  b.when(holds, specialise, [&] {
    if (Algorithm::of(forall))
      b.fail("`@winograd` cannot be used here: it needs stride 1, dilation 1, and 3 taps unless "
             "their number is known when compiling");
    else
      b.clone(*forall);
  });
  forall.erase();
}

} // namespace hpk::compiler
