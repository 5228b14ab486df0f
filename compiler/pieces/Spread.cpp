#include "compiler/pieces/Spread.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Facts.h"

namespace hpk::compiler::pieces {

/// Stands for an extent that is not known yet.
constexpr int64_t usualExtent = 1000;
/// Any stencil and any interpolation may reach so far, however short the axis is.
constexpr int64_t stencilRadius = 64, pointRadius = 8;

/// A coarse level such as `N div 2 + 1` must not look as large as the grid.
static int64_t guessLength(const Linear &length) {
  if (length.terms.empty())
    return std::max<int64_t>(length.constant, 0);
  auto quotient = length.terms.front().first.getDefiningOp<ir::DivOp>();
  if (!quotient || length.terms.size() > 1)
    return usualExtent;
  int64_t divisor = std::max<int64_t>(getConstantIntValue(quotient.getRhs()).value_or(1), 1);
  return llvm::divideCeilSigned(guessLength(linearize(quotient.getLhs())), divisor);
}

static int64_t guessExtent(Value extent) {
  return getConstantIntValue(extent).value_or(guessLength(linearize(extent)));
}

double guessCells(Value array) {
  double cells = 1;
  for (Value extent : ir::extentsOf(array))
    cells *= double(guessExtent(extent));
  return cells;
}

double guessPoints(ValueRange indices) {
  double points = 1;
  for (Value index : indices)
    points *=
        double(guessLength(linearize(rangeOf(index)->end) - linearize(rangeOf(index)->begin)));
  return points;
}

/// The values that a number from data can have, as `wind > 0 ? -1 : 1` or a table's entries do.
struct Bounds {
  int64_t least = -unbounded, greatest = unbounded;

  static constexpr int64_t unbounded = 1 << 28;
  bool areKnown() const { return least > -unbounded && greatest < unbounded; }
  Bounds with(Bounds other) const {
    return {std::min(least, other.least), std::max(greatest, other.greatest)};
  }
};

static Bounds boundsOf(Value value, int depth = 0) {
  constexpr int maxDepth = 8;
  auto exactly = [](int64_t number) {
    number = std::clamp(number, -Bounds::unbounded, Bounds::unbounded);
    return Bounds{number, number};
  };
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return exactly(*constant);
  Operation *op = value.getDefiningOp();
  if (!op || depth == maxDepth)
    return {};
  auto operand = [&](unsigned position) { return boundsOf(op->getOperand(position), depth + 1); };

  if (isa<arith::ExtUIOp, arith::IndexCastUIOp>(op) && op->getOperand(0).getType().isInteger(1))
    return {0, 1};
  if (isa<arith::IndexCastOp, arith::ExtSIOp>(op) && !op->getOperand(0).getType().isInteger(1))
    return value.getType().isInteger(32) && !operand(0).areKnown() ? Bounds() : operand(0);
  if (isa<arith::SelectOp>(op))
    return operand(1).with(operand(2));
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op)) {
    Bounds a = operand(0), b = operand(1);
    return isa<arith::MinSIOp>(op)
               ? Bounds{std::min(a.least, b.least), std::min(a.greatest, b.greatest)}
               : Bounds{std::max(a.least, b.least), std::max(a.greatest, b.greatest)};
  }
  if (isa<ir::ModOp>(op) && operand(1).least > 0 && operand(1).areKnown())
    return {0, operand(1).greatest - 1};
  if (auto table = isa<ir::ReadOp>(op) ? op->getOperand(0).getDefiningOp<ir::TableOp>() : nullptr) {
    // An index that is outside gives 0.
    Bounds all{0, 0};
    for (const APInt &entry : table.getValues().getValues<APInt>())
      all = all.with(exactly(entry.getSExtValue()));
    return all;
  }
  return {};
}

/// Puts the ends of the statement's loops in place of their indices, and bounds in place of data.
static std::optional<Spread> extremesOf(const Linear &distance, Operation *statement) {
  Spread spread{{{}, distance.constant}, {{}, distance.constant}};
  for (auto [term, factor] : distance.terms) {
    Linear first = termOf(term), last = first;
    if (Bounds bounds = boundsOf(term); bounds.areKnown()) {
      first = {{}, bounds.least};
      last = {{}, bounds.greatest};
    } else if (!hasInvariantBounds(first, statement)) {
      return std::nullopt;
    } else if (!isInvariant(term, statement)) {
      first = linearize(rangeOf(term)->begin);
      last = linearize(rangeOf(term)->end) - Linear{{}, 1};
    }
    spread.least = spread.least + (factor > 0 ? first : last) * factor;
    spread.greatest = spread.greatest + (factor > 0 ? last : first) * factor;
  }
  return spread;
}

/// For an index that is not linear, such as `max(i - 1, 0)`.
static std::optional<Spread> proveNear(const Linear &anchor, Access access, unsigned axis) {
  Facts facts;
  facts.assumeReached(access.op);
  Facts::Form index = facts.formOf(access.index(axis));
  auto radiusTowards = [&](int64_t side) -> std::optional<int64_t> {
    auto holds = [&](int64_t radius) {
      Facts::Form beyond = facts.formOf(anchor + Linear{{}, side * (radius + 1)});
      return side < 0 ? facts.provesLess(beyond, index) : facts.provesLess(index, beyond);
    };
    if (!holds(stencilRadius))
      return std::nullopt;
    return *llvm::partition_point(llvm::seq(stencilRadius + 1), std::not_fn(holds));
  };
  std::optional<int64_t> below = radiusTowards(-1), above = radiusTowards(1);
  if (!below || !above)
    return std::nullopt;
  return Spread{{{}, -*below}, {{}, *above}};
}

static bool isWithin(const Linear &distance, int64_t radius, Value extent) {
  return std::abs(distance.constant) <= std::max(radius, guessExtent(extent) / 8);
}

std::optional<Spread> spreadFromAnchor(const Linear &anchor, Access access, unsigned axis,
                                       Operation *statement) {
  Linear index = linearize(access.index(axis)), distance = index - anchor;
  std::optional<Spread> spread = extremesOf(distance, statement);
  bool isOpaque = llvm::any_of(llvm::make_first_range(index.terms), [&](Value term) {
    return !isInvariant(term, statement) && !rangeOf(term);
  });

  Linear extent = linearize(access.extent(axis));
  auto isNear = [&](const Linear &end) {
    return isWithin(end, stencilRadius, access.extent(axis)) &&
           llvm::none_of(end.terms, [&](auto term) { return extent.terms.contains(term.first); });
  };
  bool followsAnchor = llvm::none_of(anchor.terms, [&](auto term) {
    return !isInvariant(term.first, statement) && distance.terms.contains(term.first);
  });
  if (spread && followsAnchor && isNear(spread->least) && isNear(spread->greatest))
    return spread;
  return isOpaque ? proveNear(anchor, access, axis) : std::nullopt;
}

std::optional<Spread> spreadFromPoint(const Linear &point, Access access, unsigned axis,
                                      Operation *statement) {
  std::optional<Spread> spread = extremesOf(linearize(access.index(axis)) - point, statement);
  auto isNear = [&](const Linear &end) {
    return end.asConstant() && isWithin(end, pointRadius, access.extent(axis));
  };
  return spread && isNear(spread->least) && isNear(spread->greatest) ? spread : std::nullopt;
}

} // namespace hpk::compiler::pieces
