// Builds the IR of expressions and ranges.
#pragma once

#include "compiler/ir/Builder.h"
#include "dsl/Program.h"

namespace hpk::compiler {

class ExpressionImporter {
public:
  explicit ExpressionImporter(Builder &builder) : b(builder) {}

  Value import(const dsl::ExprPtr &expr);
  SmallVector<Value> import(ArrayRef<dsl::ExprPtr> exprs);

  /// Ranges that do not depend on each other, as loops of step 1.
  struct Box {
    ArrayRef<dsl::Range> ranges;
    SmallVector<Value> begins, ends;
    struct Progression {
      Value first, step;
      /// Whether the trip times the step may be beyond an i64.
      bool wraps;
    };
    /// One for each range, of nulls if the loop's index serves.
    SmallVector<Progression> progressions;
  };
  /// Takes the longest such run from the front of `ranges`.
  Box takeBox(ArrayRef<dsl::Range> &ranges);
  /// Gives the ranges' variables their values, from the indices of the loops.
  void bindIndices(const Box &box, ValueRange indices);
  void bindSize(const dsl::Variable *size, Value value);

  /// While one lives, variables are loaded ahead of `op`: so a `forall` sees their old values, and
  /// its kernel takes them as arguments.
  class FrozenVariables {
  public:
    FrozenVariables(ExpressionImporter &importer, Operation *op)
        : point(importer.loadPoint), saved(point) {
      point = saved ? saved : op;
    }
    ~FrozenVariables() { point = saved; }

  private:
    Operation *&point;
    Operation *saved;
  };

  Type typeOf(dsl::Element element);
  /// `value` as a cell of `element` would give it back.
  Value narrow(Value value, dsl::Element element);
  Location locationOf(const dsl::SourceRange &where);

  /// An array, a scalar that never changes, or the memref of one that does.
  DenseMap<const dsl::Variable *, Value> variables;

private:
  Value import(const dsl::Expr &expr, const dsl::Constant &constant);
  Value import(const dsl::Expr &expr, const dsl::Use &use);
  Value import(const dsl::Expr &expr, const dsl::Read &read);
  Value import(const dsl::Expr &expr, const dsl::Lookup &lookup);
  Value import(const dsl::Expr &expr, const dsl::Apply &apply);
  Value import(const dsl::Expr &expr, const dsl::Convert &convert);
  Value import(const dsl::Expr &expr, const dsl::Reduction &reduction);
  Value importReduction(const dsl::Reduction &reduction, ArrayRef<dsl::Range> ranges);
  Value importLazy(const dsl::Apply &apply);
  Value applyToFloats(dsl::Operator op, ValueRange operands);
  Value applyToIntegers(dsl::Operator op, ValueRange operands);

  template <typename Op>
  Value arithmetic(Value lhs, Value rhs, int bits);
  int bitsOf(Value integer);

  Builder &b;
  Operation *loadPoint = nullptr;
  /// Upper bounds on the bits of i64 values. Arithmetic that stays below 63 cannot wrap, so it may
  /// take part in proofs, and is printed with plain operators.
  DenseMap<Value, int> bits;
};

} // namespace hpk::compiler
