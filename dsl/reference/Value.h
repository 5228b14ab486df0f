// Numbers as the reference evaluator holds them, and what each operator makes of them.
#pragma once

#include "dsl/Program.h"

namespace hpk::dsl::reference {

/// Every float is held as an f64, and every integer or bool as an i64. The type says which it is.
union Value {
  int64_t integer;
  double real;
};

/// `value`, of type `from`, as it would be read back after a store into `to`.
Value convert(Value value, Element from, Element to);

/// Applies an operator that evaluates all its operands, which have the type `type`. A unary one
/// ignores `b`. The caller has made sure that no integer is divided by zero.
Value apply(Operator op, Element type, Value a, Value b);

/// What a reduction over no values gives.
Value identityOf(Reduction::Kind kind, Element type);

size_t bytesOf(Element element);
Value load(Element element, const void *cells, int64_t cell);
/// Narrows `value`, whose type is `loadedAs(element)`.
void store(Element element, void *cells, int64_t cell, Value value);

} // namespace hpk::dsl::reference
