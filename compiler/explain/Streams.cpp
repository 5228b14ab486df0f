#include "compiler/explain/Streams.h"

#include <numeric>

namespace hpk::compiler {

/// Deeper than any wrapping that is written by hand.
constexpr int maxDepth = 4;

static std::optional<int64_t> tripsOf(Value index) {
  std::optional<LoopRange> range = rangeOf(index);
  return range ? tripsOf(range->begin, range->end) : std::nullopt;
}

/// The index that `term` merely converts, or keeps within an axis as a boundary rule would.
static Value unwrap(Value term, Value extent, const Variation &variation) {
  Operation *op = term.getDefiningOp();
  if (isa_and_nonnull<arith::IndexCastOp>(op) ||
      (isa_and_nonnull<ir::ModOp>(op) && op->getOperand(1) == extent))
    return op->getOperand(0);
  if (isa_and_nonnull<arith::MinSIOp, arith::MaxSIOp>(op))
    for (int side : {0, 1})
      if (!variation.varies(op->getOperand(1 - side)))
        return op->getOperand(side);
  return {};
}

Linear Stream::formOf(Value index, Value extent, const Variation &variation, int depth) {
  Linear outer = linearize(index), form{{}, outer.constant};
  for (auto [term, factor] : outer.terms) {
    bool opens =
        factor == 1 && depth < maxDepth && variation.varies(term) && !variation.of(term).data;
    Value inner = opens ? unwrap(term, extent, variation) : Value();
    // In `u[i div 2]`, two cells of the statement share each one of `u`.
    auto quotient = term.getDefiningOp<ir::DivOp>();
    int64_t divisor = quotient ? getConstantIntValue(quotient.getRhs()).value_or(0) : 0;
    if (opens && divisor > 0 && outer.terms.size() == 1) {
      share /= static_cast<double>(divisor);
      inner = quotient.getLhs();
    }
    Linear own;
    own.terms[term] = factor;
    form = form + (inner ? formOf(inner, extent, variation, depth + 1) : own);
  }
  return form;
}

void Stream::addAxis(unsigned axis, const Variation &variation) {
  Linear form = formOf(access.index(axis), access.extent(axis), variation);
  // How far the subscript moves from one cell to the next, or 0 if no index moves it directly.
  int64_t stride = 0;
  for (auto [term, factor] : form.terms)
    if (variation.cellIndices().contains(term))
      stride = std::gcd(stride, factor);

  Terms all, kept;
  int64_t innerStride = 0;
  for (auto [term, factor] : form.terms) {
    all[term.getAsOpaquePointer()] = factor;
    bool isInner =
        variation.varies(term) && rangeOf(term) && !variation.cellIndices().contains(term);
    if (isInner)
      innerStride = std::gcd(innerStride, factor);
    if (isInner && stride) {
      hasWindow = true;
      // A window brings new cells only as far as the next cell's window begins.
      int64_t phases = stride / std::gcd(stride, factor);
      share *= static_cast<double>(std::min(phases, tripsOf(term).value_or(phases)));
    } else if (!stride || variation.varies(term)) {
      kept[term.getAsOpaquePointer()] = factor;
      movers.insert_range(variation.of(term).indices);
    }
  }
  int64_t period = stride ? stride : innerStride;
  identity.second.emplace_back(kept,
                               period ? (form.constant % period + period) % period : form.constant);
  if (!all.empty() && !variation.of(access.index(axis)).data)
    offsets.emplace_back(all, form.constant);
}

Stream::Stream(Access access, const Variation &variation) : access(access) {
  identity.first = access.array().getAsOpaquePointer();
  for (unsigned axis = 0; axis < access.rank(); ++axis)
    addAxis(axis, variation);

  Variation::Causes causes = variation.ofSubscripts(access);
  isIndirect = causes.data;
  // An inner loop that is no window reaches new cells on each trip.
  for (Value index : movers)
    if (!variation.cellIndices().contains(index)) {
      hasRun = true;
      isComplete &= tripsOf(index).has_value();
      share *= static_cast<double>(tripsOf(index).value_or(1));
    }

  // All the cells along an axis that the subscripts ignore share one cell of the array.
  for (Value index : variation.cellIndices())
    if (!causes.indices.contains(index) && rangeOf(index)->loop->isAncestor(access.op)) {
      int64_t sharers = tripsOf(index).value_or(0);
      share = sharers ? share / static_cast<double>(sharers) : 0;
    }
}

} // namespace hpk::compiler
