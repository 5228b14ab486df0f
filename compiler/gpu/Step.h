// One step of a time loop, as a workgroup could run it on a tile of its own.
#pragma once

#include "compiler/gpu/Footprint.h"

#include <list>

namespace hpk::compiler {

/// An array, or one component of it, whose cells the threads of a tile hold in registers.
struct Field {
  Value array;
  /// The indices along the axes before the grid's.
  SmallVector<int64_t> component;
  /// Whether the loop changes it.
  bool evolves = false;
  /// Whether its cells matter when a step begins, and so also when the loop ends.
  bool lasts = true;
  /// Whether threads use each other's cells, through LDS.
  bool isShared = false;

  std::string name() const;
  ir::ArrayType type() const { return cast<ir::ArrayType>(array.getType()); }
  ValueRange extents() const { return ir::extentsOf(array).drop_front(component.size()); }
};

/// An access to a field. Its axes are those of the grid.
struct Touch {
  Access access;
  Field *field;
  /// The distances from the anchor to the index, and to the cell that the rule makes of it.
  SmallVector<Reach> offsets, reach;
  bool isShared = true;

  unsigned arrayAxis(unsigned axis) const { return field->component.size() + axis; }
  Value index(unsigned axis) const { return access.index(arrayAxis(axis)); }
  Value extent(unsigned axis) const { return access.extent(arrayAxis(axis)); }
  ir::Rule rule(unsigned axis) const { return access.rule(arrayAxis(axis)); }
  bool folds(unsigned axis) const { return access.folds(arrayAxis(axis)); }
  /// Null unless the rule is `constant`.
  Value fill(unsigned axis) const {
    return rule(axis) == ir::Rule::Constant ? access.asRead().getFills()[arrayAxis(axis)] : Value();
  }
};

/// Besides fields, a statement may write records, such as traces and snapshots, that nothing in the
/// loop reads. Those go straight to global memory.
struct Statement {
  enum class Kind : uint8_t {
    /// Works on one cell of the grid at each point, its anchor, from the cells around that.
    Stencil,
    /// Changes any cells of fields, and reads none.
    Source,
    /// Reads a few neighbouring cells anywhere, for a record.
    Receiver,
  };
  struct Edge {
    ir::Rule rule = ir::Rule::Inside;
    Value fill;
  };

  Operation *op;
  Kind kind = Kind::Stencil;
  /// Of a stencil, for each axis of the grid.
  SmallVector<Subscript> anchors;
  std::vector<Touch> touches;
  /// The fields that go through LDS, with what a stencil finds there beyond each of their axes.
  /// Without edges, each read has to apply its own rules.
  llvm::MapVector<const Field *, SmallVector<Edge>> shared;

  Block &body() const { return op->getRegion(0).front(); }
};

class Step {
public:
  /// The grid is the last `rank` axes of the arrays. Nothing may bind the loop to the host.
  Step(scf::ForOp loop, unsigned rank);
  Step(const Step &) = delete;

  /// Why the loop cannot run in tiles. If this is not empty, nothing below is meaningful.
  std::string obstacle;

  scf::ForOp loop;
  unsigned rank;
  std::list<Field> fields;
  llvm::MapVector<Operation *, Statement> statements;
  /// For each axis: the extent at which the tiles wrap round, or null.
  SmallVector<Value> periods;

  bool evolves(Value array) const { return evolving.contains(array); }
  /// Null if the access is not to one known component.
  Field *fieldOf(Access access);
  SmallVector<const Field *> fieldsOf(Value array) const;
  /// The arrays that each launch has to write anew.
  llvm::SetVector<Value> results() const;
  bool hasPointStatements() const;

  /// How many cells on each side of a tile no longer have their true values after `depth` steps.
  struct Halo {
    int64_t below = 0, above = 0;
  };
  SmallVector<Halo> haloAfter(int64_t depth) const;
  /// How far the reads of one statement go past a tile.
  SmallVector<Halo> padding(const Field &field) const;

private:
  bool decline(const Twine &why);
  bool findActions(Block &block);
  void findFields();
  Field &addField(Value array, ArrayRef<int64_t> component);
  bool isScratch(Value array) const;
  bool findPeriods();
  void findEdges(Statement &statement) const;

  llvm::SetVector<Value> evolving;
  /// The statements, and the swaps, copies and zeros, in order.
  SmallVector<Operation *> actions;
};

/// The arrays that carry values within or between the loop's steps.
llvm::SetVector<Value> stateOf(scf::ForOp loop);

} // namespace hpk::compiler
