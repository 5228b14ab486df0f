// One view of `hpk.read` and `hpk.write`.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

class Access {
public:
  explicit Access(Operation *op) : op(op) {}

  /// The accesses under `root`, in the order in which one iteration meets them.
  static std::vector<Access> under(Operation *root);

  ir::ReadOp asRead() const { return dyn_cast<ir::ReadOp>(op); }
  ir::WriteOp asWrite() const { return dyn_cast<ir::WriteOp>(op); }

  Value array() const { return op->getOperand(0); }
  void setArray(Value array) { op->setOperand(0, array); }
  ir::ArrayType type() const { return cast<ir::ArrayType>(array().getType()); }
  StringRef label() const { return asRead() ? asRead().getLabel() : asWrite().getLabel(); }

  unsigned rank() const { return type().getRank(); }
  Value index(unsigned axis) const { return op->getOperand(1 + axis); }
  Value extent(unsigned axis) const { return ir::extentsOf(array())[axis]; }
  ir::Rule rule(unsigned axis) const { return static_cast<ir::Rule>(rules()[axis]); }
  void setRule(unsigned axis, ir::Rule rule);
  /// Whether every axis is known to be.
  bool isInside() const {
    return llvm::all_of(llvm::seq(rank()),
                        [&](unsigned axis) { return rule(axis) == ir::Rule::Inside; });
  }
  /// Whether the rule can send the index to another cell of the axis.
  bool folds(unsigned axis) const { return rule(axis) >= ir::Rule::Clamp; }

  Operation *op;

private:
  ArrayRef<int32_t> rules() const { return asRead() ? asRead().getRules() : asWrite().getRules(); }
};

/// Whether anything under `root` reads or writes an array other than a table.
bool touchesArrays(Operation *root);

/// Whether each point of the forall around `access` has a cell of its own, and each cell a point.
bool coversArray(Access access, ir::ForallOp forall);
/// Whether `access` sets every cell of its array, in the `forall` just around it.
bool setsWholeArray(Access access);

/// Fails the run because `access` has `index` on `axis`.
void failOutside(Builder &b, Access access, unsigned axis, Value index);

/// Fails the run if `isReached` while `index` is outside `axis`.
void requireInside(Builder &b, Value isReached, Access access, unsigned axis, Value index);

} // namespace hpk::compiler
