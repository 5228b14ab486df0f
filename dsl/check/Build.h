// Makes checked expressions, and folds those whose operands are constants.
#pragma once

#include "dsl/check/Fold.h"
#include "dsl/check/Walk.h"

namespace hpk::dsl {

/// Thrown at a limit of dsl/Limits.h. It ends the check, since whatever follows would hit it again.
struct LimitExceeded {
  SourceRange where;
  std::string message;
};

using Exprs = std::vector<ExprPtr>;

namespace build {

/// Any node as it is, with no folding.
ExprPtr make(Element type, SourceRange where, decltype(Expr::node) node);

ExprPtr constant(Element type, Number value, SourceRange where);
ExprPtr integer(int64_t value, SourceRange where);
ExprPtr use(const Variable &variable, SourceRange where);
/// The operands have the types that the operator needs.
ExprPtr apply(Operator op, Exprs operands, SourceRange where);
/// The operand itself if it has the type `to`.
ExprPtr convert(Element to, ExprPtr operand);
ExprPtr lookup(Element type, const Table &table, Exprs indices, SourceRange where);

/// `expr` with `values[n]` wherever it uses `variables[n]`.
ExprPtr substitute(const ExprPtr &expr, std::span<const Variable> variables, const Exprs &values);

} // namespace build

std::optional<int64_t> integerValue(const ExprPtr &expr);
/// The entry of a table, unless an index is outside.
std::optional<Number> entryOf(const Table &table, const std::vector<int64_t> &indices);

/// Whether the two are the same operations on the same variables.
bool areIdentical(const Expr &a, const Expr &b);

} // namespace hpk::dsl
