#include "compiler/pieces/Checks.h"

#include "mlir/IR/Matchers.h"

namespace hpk::compiler::pieces {

void guard(Operation *first, Block::iterator end, Value condition) {
  if (matchPattern(condition, m_One()))
    return;
  Builder(first).guard(condition, first->getIterator(), end);
}

void readZeroOutside(Access read, unsigned axis) {
  Value zero = Builder(read.op).zero(read.type().getValueType());
  SmallVector<Value> fills(read.asRead().getFills());
  fills.resize(read.rank(), zero);
  fills[axis] = zero;
  read.asRead().getFillsMutable().assign(fills);
  read.setRule(axis, ir::Rule::Constant);
}

void makeSafeAnywhere(Access read) {
  read.asRead().setNonEmpty(false);
  for (unsigned axis = 0; axis < read.rank(); ++axis)
    if (read.rule(axis) == ir::Rule::Inside)
      readZeroOutside(read, axis);
}

void spellOutChecks(Access access) {
  Builder b(access.op);
  Value allInside;
  for (unsigned axis = 0; axis < access.rank(); ++axis) {
    if (access.rule(axis) != ir::Rule::Checked)
      continue;
    Value inside = b.createOrFold<ir::InsideOp>(access.index(axis), access.extent(axis));
    b.when(b.negate(inside), [&] { failOutside(b, access, axis, access.index(axis)); });
    allInside = allInside ? b.both(allInside, inside) : inside;
    access.asRead() ? readZeroOutside(access, axis) : access.setRule(axis, ir::Rule::Inside);
  }
  if (allInside && access.asWrite())
    guard(access.op, allInside);
}

} // namespace hpk::compiler::pieces
