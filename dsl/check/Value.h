// The checker's view of an expression, and the rules by which its type meets another.
#pragma once

#include "dsl/Diagnostics.h"
#include "dsl/check/Build.h"

namespace hpk::dsl {

/// A scalar or a whole array. One without `expr` stands for an error that has been reported: what
/// is made from it has no `expr` either, and reports nothing more.
struct Value {
  /// For an array, any one cell, in terms of the checker's placeholder indices.
  ExprPtr expr;
  /// Made of literals, tables and integers alone: it is f64 or i64 only until it meets a type.
  bool isWeak = false;
  /// A weak integer that holds a number beyond i32.
  bool isWide = false;
  Exprs shape;
  SourceRange where;
  /// The variable, if the value is all of one and nothing else.
  const Variable *variable = nullptr;

  static Value weak(ExprPtr expr, bool isWide = false);

  explicit operator bool() const { return expr != nullptr; }
  bool isArray() const { return !shape.empty(); }
  Element type() const { return expr->type; }
  bool isWeakConstant() const { return isWeak && as<Constant>(*expr); }
  /// "`x + 1` is f32", to start a message.
  std::string describe() const;
};

bool fitsI32(int64_t value);

/// The value in another type. What varies in a weak one is computed in that type.
ExprPtr retype(const Value &value, Element type);

/// `op` on numbers, or on booleans alone, in the type where the operands meet. The condition of a
/// Select takes no part in that.
Value applyWidened(Operator op, const std::vector<Value> &operands, SourceRange where);

/// What an Assign or a parameter of this element holds, if `value` may go there without a cast.
ExprPtr storable(const Value &value, Element element, std::string_view targetName,
                 Diagnostics &diagnostics);

} // namespace hpk::dsl
