// One sweep, by rows: each is eliminated against the rows of U that its part of L names.
//
//   w = A[i, :]      for k in L[i, :]:   L[i, k] = w[k] / U[k, k];   w -= L[i, k] * U[k, :]
//
// That takes one step for each product that the pattern holds, where a sweep by entries merges a
// whole row with a whole column for each, and it needs no copy of U by columns. It also converges
// sooner, since a row sees its own new values.
//
// The new values go to a second array. A row reads those of the earlier rows in its chunk, and the
// old ones of all others. Chunks depend on the size alone, so every run gives the same bits.
//
// Old values can make sweeps diverge. If a row finds a residual beyond the largest entry of its row
// of A, or no pivot, the sweep is done again in the order of the rows, which needs no old values.
// If A is new to the factors, an eighth of that is enough: old values are then far off.
#include "compiler/analysis/Contents.h"
#include "compiler/ir/Wave.h"
#include "compiler/sparse/RowValues.h"
#include "compiler/sparse/Steps.h"

namespace hpk::compiler::sparse {
namespace {

/// Up to this many rows are always swept in order.
constexpr int fewRows = 256;

class Sweep {
public:
  Sweep(const Site &site, Factors factors, const Matrix &matrix, Real smallest, Real leeway)
      : site(site), b(site.b), symmetric(factors.isSymmetric()), smallest(smallest), leeway(leeway),
        changed(symmetric ? factors.lower : *factors.upper), a(matrix.view()),
        l(factors.lower.view()), u(changed.view()),
        renewed(b, changed.name + "_swept", matrix.element, *changed.entries),
        fresh(renewed.cells()), rows(binnedRows()),
        memory(site, rows, changed, [&](Index row) { return lengthOf(row); }, symmetric) {}

  /// Returns the first row without a pivot, counted from 1, or 0.
  Index run() {
    Variable<Value> inOrder(b, "in_order", changed.rows < fewRows + 1);
    b.when(b.negate(*inOrder), [&] { inOrder.set(runInParallel()); });
    Variable<Index> flaw(b, "flaw", b(0));
    b.when(*inOrder, [&] { flaw.set(runInOrder()); });
    changed.values.take(renewed);
    return *flaw;
  }

private:
  /// What a row learns of itself.
  struct Doubts {
    /// The residual beyond which it has grown.
    Variable<Real> scale;
    Variable<Value> grew, failed;
  };
  /// Gives the values to read for an earlier row, once they are ready.
  using Source = function_ref<Cells(Index row)>;

  Index lengthOf(Index row) const {
    return symmetric ? l.row(row).length() : l.row(row).length() - 1 + u.row(row).length();
  }

  Rows binnedRows() const {
    constexpr int each = RowMemory::entriesPerLane;
    Bin bins[] = {{4, 4 * each}, {16, 16 * each}, {site.waveSize, {}}};
    return {site, changed.rows, bins, [&](Index row) { return lengthOf(row); }};
  }

  /// Returns whether the result is in doubt.
  Value runInParallel() {
    Cells doubted = zeroedCounters(b, "doubted", 1);
    auto sweepRow = [&](const Team &team, Index row) {
      // All the work is lost once one row has doubts.
      b.when(team.broadcast(doubted.index(0)).equals(0), [&] {
        Doubts doubts = sweepOne(team, row, [&](Index earlier) {
          return team.onGpu ? u.values : fresh.orElse(earlier >= team.firstDone, u.values);
        });
        b.when(b.either(*doubts.grew, *doubts.failed), [&] { doubted.fetchMax(0, 1); });
      });
    };
    // More chunks keep more threads busy, and fewer leave fewer rows with old values. So both their
    // number and their length grow with the size: a million entries make 50 chunks.
    Index chunks = rootOf(b, *changed.entries).ceilDiv(20).max(1);
    rows.launch("sweep", sweepRow, changed.rows.ceilDiv(chunks));
    return b(0) < doubted.index(0);
  }

  Index runInOrder() {
    FirstRow first(b, "first_flaw", changed.rows);
    Value done, yes = b.integer(b.getI32Type(), 1);
    if (site.onGpu())
      done = zeroedFlags(b, "row_done", changed.rows).base();
    rows.launchInOrder("sweep_in_order", [&](const Team &team, Index row) {
      Doubts doubts = sweepOne(team, row, [&](Index earlier) {
        if (done)
          wave::AwaitOp::create(b, done, earlier, yes);
        return fresh;
      });
      first.offerUnless(b.negate(*doubts.failed), row);
      team.sync();
      if (done)
        team.once([&] { wave::SignalOp::create(b, done, row, yes); });
    });
    return first.read();
  }

  Doubts sweepOne(const Team &team, Index row, Source sourceOf) const {
    Doubts doubts{
        {b, "scale", smallest}, {b, "grew", b.boolean(false)}, {b, "failed", b.boolean(false)}};
    team.each(a.row(row), [&](Index at) {
      Real size = a.values.real(at).abs();
      doubts.scale.set(size.orElse(size > *doubts.scale, *doubts.scale));
    });
    doubts.scale.set(leeway * team.reduce(ir::Combiner::Max, *doubts.scale));
    memory.use(team, row, b(named("length", lengthOf(row))), [&](const RowValues &w) {
      symmetric ? substitute(team, row, w, sourceOf, doubts)
                : eliminate(team, row, w, sourceOf, doubts);
    });
    return doubts;
  }

  static void note(Builder &b, const Variable<Value> &flag, Value holds) {
    flag.set(b.either(*flag, holds));
  }

  /// The value to store off the diagonal, for an entry that found this residual.
  Real accept(Real value, Real residual, const Doubts &doubts) const {
    note(b, doubts.grew, residual.abs() > *doubts.scale);
    Value isFinite = value.isFinite();
    note(b, doubts.failed, b.negate(isFinite));
    return value.orElse(isFinite, value.like(0));
  }

  /// The same for a pivot, before any root. One that will not do keeps its old value.
  Real acceptPivot(Real pivot, Real old, const Doubts &doubts) const {
    Real zero = pivot.like(0);
    Value isSmall = (symmetric ? pivot : pivot.abs()) < smallest;
    Real least = symmetric ? smallest : (-smallest).orElse(pivot < zero, smallest);
    pivot = least.orElse(isSmall, pivot);
    note(b, doubts.grew, (pivot - (symmetric ? old * old : old)).abs() > *doubts.scale);
    Value serves = b.both(pivot.isFinite(), pivot.abs() > zero);
    note(b, doubts.failed, b.negate(serves));
    return (symmetric ? pivot.sqrt() : pivot).orElse(serves, old);
  }

  void eliminate(const Team &team, Index row, const RowValues &w, Source sourceOf,
                 const Doubts &doubts) const {
    Span own = l.row(row), left{own.begin, own.end - 1}, right = u.row(row);
    Index below = b(named("below", left.length()));
    auto numberOf = [&](Index inU) { return inU - right.begin + below; };
    team.each(left, [&](Index at) { w.start(at - left.begin, l.columns.index(at)); });
    team.each(right, [&](Index at) { w.start(numberOf(at), u.columns.index(at)); });
    team.sync();
    team.each(a.row(row), [&](Index at) { w.add(b(-1), a.column(at), a.values.real(at)); });
    team.sync();

    b.loop("entry", left.begin, left.end, 1, [&](Index entry) {
      Index number = entry - left.begin, earlier = b(named("earlier", l.columns.index(entry)));
      Span above = u.row(earlier);
      Cells values = sourceOf(earlier);
      Real pivot = values.real(above.begin).as("pivot"), rest = w.get(number, earlier).as("rest");
      Real quotient = (rest / pivot).as("quotient");
      Real factor = (-quotient).as("factor");
      team.once([&] {
        l.values.set(entry, accept(quotient, rest - l.values.real(entry) * pivot, doubts));
      });
      team.each({above.begin + 1, above.end},
                [&](Index at) { w.add(number, u.column(at), factor * values.real(at)); });
      team.sync();
    });

    team.each({right.begin + 1, right.end}, [&](Index at) {
      Real value = w.get(numberOf(at), u.columns.index(at));
      fresh.set(at, accept(value, value - u.values.real(at), doubts));
    });
    team.once([&] {
      Real pivot = w.get(below, row);
      fresh.set(right.begin, acceptPivot(pivot, u.values.real(right.begin), doubts));
      l.values.set(left.end, pivot.like(1));
    });
  }

  /// For L times its transpose: each entry takes the product of its row so far with an earlier one.
  void substitute(const Team &team, Index row, const RowValues &w, Source sourceOf,
                  const Doubts &doubts) const {
    Span own = l.row(row), left{own.begin, own.end - 1}, given = a.row(row);
    team.each(left, [&](Index at) { w.start(at - left.begin, l.columns.index(at)); });
    team.sync();
    Variable<Real> pivot(b, "pivot", a.valueAt(b, given, row));

    b.loop("entry", left.begin, left.end, 1, [&](Index entry) {
      Index number = entry - left.begin, earlier = b(named("earlier", l.columns.index(entry)));
      Span above = l.row(earlier);
      Cells values = sourceOf(earlier);
      Variable<Real> product(b, "product", smallest.like(0));
      team.each({above.begin, above.end - 1},
                [&](Index at) { product.add(values.real(at) * w.find(number, l.column(at))); });
      Real rest = a.valueAt(b, given, earlier) - team.sum(*product);
      Real root = values.real(above.end - 1);
      Real value = accept(rest / root, rest - l.values.real(entry) * root, doubts);
      pivot.add(-(value * value));
      team.once([&] {
        w.set(number, earlier, value);
        fresh.set(entry, value);
      });
      team.sync();
    });

    team.once([&] { fresh.set(left.end, acceptPivot(*pivot, l.values.real(left.end), doubts)); });
    if (w.isDense())
      team.each(left, [&](Index at) { w.start(at - left.begin, l.columns.index(at)); });
  }

  const Site &site;
  Builder &b;
  bool symmetric;
  Real smallest;
  /// The residual that a row may find, as a share of its largest entry in the matrix.
  Real leeway;
  /// The factor that other rows read, which `u` views. L is changed in place if there is a U.
  const Matrix &changed;
  Csr a, l, u;
  Slot renewed;
  Cells fresh;
  Rows rows;
  RowMemory memory;
};

} // namespace

void sweep(const Site &site, Factors factors, const Matrix &matrix, Real smallestPivot) {
  requireFactors(site, factors);
  // An L that is the matrix too would change under the sweep.
  std::optional<Matrix> saved;
  if (&matrix == &factors.lower)
    copy(site, saved.emplace(matrix.blank()), matrix);
  Real zero = smallestPivot.like(0), smallest = smallestPivot.orElse(smallestPivot > zero, zero);
  Index target = *matrix.revision;
  Real leeway = zero.like(1).orElse((*factors.lower.fittedTo).equals(target), zero.like(0.125));
  Index flaw = Sweep(site, factors, saved ? *saved : matrix, smallest, leeway).run();
  for (const Matrix *factor : {&factors.lower, factors.upper})
    if (factor) {
      factor->flaw.set(flaw);
      factor->fittedTo.set(target);
      factor->markChanged();
    }
}

} // namespace hpk::compiler::sparse
