// One step of a time loop, as a workgroup could run it on a tile of its own.
#pragma once

#include "compiler/gpu/Footprint.h"

namespace hpk::compiler {

/// An array whose cells the threads of a tile hold in registers.
struct Field {
  /// Whether the loop changes it.
  bool evolves = false;
  /// Whether its cells matter when a step begins, and so also when the loop ends.
  bool lasts = true;
  /// Whether threads use each other's cells, through LDS.
  bool isShared = false;
};

struct Statement {
  enum class Kind : uint8_t {
    /// Writes one cell of each field, its anchor, from the cells around that.
    Stencil,
    /// Changes any cells of fields, and reads none.
    Source,
    /// Reads a few neighbouring cells anywhere, for an array that has a row for each step.
    Receiver,
  };
  /// An access to a field.
  struct Touch {
    Access access;
    /// The distances from the anchor to the index, and to the cell that the rule makes of it.
    SmallVector<Reach> offsets, reach;
    bool isShared = true;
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
  /// The fields that go through LDS, with what a stencil reads beyond each of their axes.
  llvm::MapVector<Value, SmallVector<Edge>> shared;

  Block &body() const { return op->getRegion(0).front(); }
};

class Step {
public:
  explicit Step(scf::ForOp loop);

  /// Why the loop cannot run in tiles. If this is not empty, nothing below is meaningful.
  std::string obstacle;

  scf::ForOp loop;
  unsigned rank = 0;
  llvm::MapVector<Value, Field> fields;
  llvm::MapVector<Operation *, Statement> statements;
  /// For each axis: the extent at which reads wrap round, or null.
  SmallVector<Value> periods;
  /// The scalars that all steps have in common, and the tests that end the run if they fail.
  llvm::SetVector<Operation *> invariants, checks;

  /// How many cells on each side of a tile no longer have their true values after `depth` steps.
  struct Halo {
    int64_t below = 0, above = 0;
  };
  SmallVector<Halo> haloAfter(int64_t depth) const;
  /// How far the reads of one statement go past a tile.
  SmallVector<Halo> padding(Value field) const;
  /// The arrays that each launch has to write anew.
  SmallVector<Value> results() const;
  bool hasPointStatements() const;

private:
  bool decline(const Twine &why);
  bool isInvariant(Value value) const;
  bool evolves(Value array) const { return fields.lookup(array).evolves; }
  bool sortOps();
  bool findFields();
  bool isScratch(Value array) const;
  bool classify(Statement &statement);
  bool isStencil(Statement &statement);
  std::optional<Statement::Touch> touchOf(Access access, const Statement &stencil) const;
  bool isSource(Statement &statement) const;
  bool isReceiver(Statement &statement) const;
  bool findPeriods();
  bool findEdges(Statement &statement);
};

} // namespace hpk::compiler
