// CheckBounds: settle as many accesses as possible before their kernel runs.
//
//   hpk.forall [1] to [%n] {                     scf.if %n > %m { hpk.fail "`v` is read at ..." }
//     hpk.read %u[%i - 1] [clamp]          =>    hpk.forall [1] to [%n] {
//     hpk.read %v[%i] [checked]                    hpk.read %u[%i - 1] [inside]
//   }                                              hpk.read %v[%i] [inside]
//                                                }
//
// An index that is proved inside needs no rule. One that every iteration reaches, and that is
// linear in the loops, is checked at its two extremes on the host. The rest stay `checked`, in the
// kernel. Runs before ResolveHazards, to which an index under a boundary rule could be any cell.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Facts.h"
#include "compiler/analysis/Reach.h"

#include "compiler/Passes.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_CHECKBOUNDS
#include "Passes.h.inc"

namespace {

/// Settles the tests for a zero divisor that cannot fail, as in `(i + 1) % N` under `i in 0..N`.
void dropImpossibleFailures(ModuleOp module) {
  module.walk([](ir::FailOp fail) {
    auto branch = dyn_cast<scf::IfOp>(fail->getParentOp());
    if (!branch || fail->getBlock() != branch.thenBlock())
      return;
    Facts facts;
    facts.assumeReached(fail);
    if (!facts.isImpossible())
      return;
    branch.getConditionMutable().assign(Builder(branch).boolean(false));
  });
}

struct CheckBounds : impl::CheckBoundsBase<CheckBounds> {
  void runOnOperation() override {
    dropImpossibleFailures(getOperation());
    // Stencils repeat their indices, so each question is asked once for a block.
    DenseMap<std::tuple<Block *, Value, Value>, bool> settled;
    for (Access access : Access::under(getOperation())) {
      for (unsigned axis = 0; axis < access.rank(); ++axis) {
        if (access.rule(axis) == ir::Rule::Inside)
          continue;
        auto [entry, isNew] =
            settled.try_emplace({access.op->getBlock(), access.index(axis), access.extent(axis)});
        if (isNew)
          entry->second = settle(access, axis);
        if (entry->second)
          access.setRule(axis, ir::Rule::Inside);
      }
      if (foldsOnlyIntoCells(access))
        access.asRead().setNonEmpty(true);
    }
  }

  static bool foldsOnlyIntoCells(Access access) {
    auto folding = llvm::make_filter_range(llvm::seq(access.rank()),
                                           [&](unsigned axis) { return access.folds(axis); });
    return !folding.empty() && llvm::all_of(folding, [&](unsigned axis) {
      Facts facts;
      facts.assumeReached(access.op);
      return facts.provesLess(Facts::constant(0), facts.formOf(access.extent(axis)));
    });
  }

  /// Whether the index is inside from now on.
  static bool settle(Access access, unsigned axis) {
    Facts facts;
    facts.assumeReached(access.op);
    Facts::Form index = facts.formOf(access.index(axis));
    Facts::Form extent = facts.formOf(access.extent(axis));
    bool mayBeBelow = !facts.provesLess(Facts::constant(-1), index);
    bool mayBeAbove = !facts.provesLess(index, extent);
    if (!mayBeBelow && !mayBeAbove)
      return true;

    Operation *forall = ir::launchAround(access.op);
    Linear form = linearize(access.index(axis));
    if (access.rule(axis) != ir::Rule::Checked || !isa_and_nonnull<ir::ForallOp>(forall) ||
        !isAlwaysReached(access.op, forall) || !hasInvariantBounds(form, forall))
      return false;

    Builder b(access.op);
    b.setInsertionPoint(forall);
    Value reached = buildIsReached(b, access.op, forall);
    auto [least, greatest] = buildBounds(b, form, forall);
    if (mayBeBelow)
      requireInside(b, reached, access, axis, least);
    if (mayBeAbove && !(mayBeBelow && Value(least) == Value(greatest)))
      requireInside(b, reached, access, axis, greatest);
    return true;
  }
};

} // namespace
} // namespace hpk::compiler
