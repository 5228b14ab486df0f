// Each thread keeps its cells of every field in registers for all the steps. Before a statement
// that reads neighbours, the threads publish those fields in LDS:
//
//   load the tile
//   for each step, and each statement in it:
//     barrier, publish, barrier
//     for each of the thread's cells: the statement's body, which writes registers
//   store the tile's core
//
// Every cell is computed in every step, which takes no tests. The nonsense beyond the tile's edge
// creeps inwards as it does so, and the halo is as wide as it gets. Along a periodic axis the tile
// simply goes on round the grid.
#include "compiler/gpu/TimeTile.h"

#include "compiler/gpu/Grid.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace hpk::compiler {

SmallVector<int64_t> TimeTile::ldsShape(const Step &step, Value field) const {
  SmallVector<int64_t> shape;
  for (auto [axis, padding] : llvm::enumerate(step.padding(field)))
    shape.push_back(padding.below + size(axis) + padding.above);
  return shape;
}

namespace {

using Touch = Statement::Touch;

ir::ArrayType typeOf(Value array) { return cast<ir::ArrayType>(array.getType()); }

/// One of a thread's cells.
struct Cell {
  Value number;
  /// In the tile, and in the arrays.
  SmallVector<Value> position, index;
};

class TimeTileBuilder {
public:
  TimeTileBuilder(Builder &b, const Step &step, const TimeTile &tile)
      : b(b), step(step), tile(tile), loop(step.loop), rank(step.rank) {}

  host::KernelOp build(const GpuLimits &limits, Value first, Value end,
                       const DenseMap<Value, Value> &next) {
    Tiles tiles;
    for (unsigned axis = 0; axis < rank; ++axis) {
      extents.push_back(named("extent_" + axisName(axis), largestExtent(axis)));
      tiles.addAxis(axisName(axis), b(0), b(extents[axis]), b(tile.core(axis)));
    }
    Index count = tiles.count(b);
    GridAxis numbers{0, count.min(limits.gridLimit(0, tile.workgroup)), b(0), count, count, 1};
    SmallVector<Value> grid = {numbers.groups, b(1), b(1)};
    StringRef label = step.statements.front().first->getAttrOfType<StringAttr>("label");
    auto kernel = host::KernelOp::create(b, label.str() + "_steps", grid, tile.workgroup);
    b.fill(kernel.getRegion(), 0, [&](ValueRange) {
      allocate();
      tiles.forEach(b, numbers, [&](ArrayRef<Value> corner) {
        origin.assign(corner);
        loadFields();
        b.loop("t", first, end, 1, [&](Index time) { buildStep(time); });
        storeResults(next);
      });
    });
    return kernel;
  }

private:
  StringRef axisName(unsigned axis) const { return StringRef("zyx").substr(3 - rank + axis, 1); }

  Index largestExtent(unsigned axis) {
    llvm::SetVector<Value> all;
    for (const auto &[array, field] : step.fields)
      if (field.evolves)
        all.insert(ir::extentsOf(array)[axis]);
    Index largest = b(all[0]);
    for (Value extent : all)
      largest = largest.max(extent);
    // Sources and receivers run even if the grid is empty.
    return step.hasPointStatements() ? largest.max(1) : largest;
  }

  void allocate() {
    for (unsigned axis = 0; axis < rank; ++axis)
      threadIds.push_back(
          named("t" + axisName(axis), threadId(b, tile.workgroup, int(rank - 1 - axis))));
    for (auto &[array, field] : step.fields) {
      Type type = typeOf(array).getValueType();
      // There are no atomics on `index`.
      if (field.isShared)
        lds[array] = allocateLds(b, nameOf(array) + "_tile", tile.ldsShape(step, array),
                                 type.isIndex() ? b.getI64Type() : type);
      registers[array] = allocateRegisters(b, nameOf(array) + "_own", tile.cellsPerThread, type);
    }
  }

  /// The index of the tile's first cell, before it wraps.
  Index start(unsigned axis) { return b(origin[axis]) - tile.halos[axis].below; }

  Cell cellAt(Index number) {
    Cell cell{number, threadIds, {}};
    // A thread's cells are neighbours, which share loads, unless that would part a wave's.
    cell.position[0] = rank == 1 ? number * tile.workgroup[0] + threadIds[0]
                                 : b(threadIds[0]) * tile.cellsPerThread + number;
    named(rank == 1 ? "place" : "row", cell.position[0]);
    for (unsigned axis = 0; axis < rank; ++axis) {
      Value index = start(axis) + cell.position[axis];
      if (step.periods[axis])
        index = ir::FoldOp::create(b, ir::Folding::Periodic, index, extents[axis]);
      cell.index.push_back(named(axisName(axis), index));
    }
    return cell;
  }

  void forEachCell(function_ref<void(const Cell &)> body) {
    unrolled(b, "cell", tile.cellsPerThread, [&](Index number) { body(cellAt(number)); });
  }

  Value isInside(Value index, Value extent) { return b.createOrFold<ir::InsideOp>(index, extent); }
  Value isInside(ValueRange indices, Value array) {
    Value all = b.boolean(true);
    for (auto [index, extent] : llvm::zip(indices, ir::extentsOf(array)))
      all = b.both(all, isInside(index, extent));
    return all;
  }

  Value own(Value field, const Cell &cell) { return b.load(registers[field], cell.number); }
  void setOwn(Value field, const Cell &cell, Value value) {
    b.store(value, registers[field], cell.number);
  }
  Value zero(Value field) { return b.zero(typeOf(field).getValueType()); }

  SmallVector<Value> inLds(Value field, SmallVector<Value> position) {
    for (auto [index, padding] : llvm::zip(position, step.padding(field)))
      index = b(index) + padding.below;
    return position;
  }

  Value loadLds(Value field, const SmallVector<Value> &position) {
    return b.convert(b.load(lds[field], inLds(field, position)), typeOf(field).getValueType());
  }
  Value forLds(Value field, Value value) {
    return b.convert(value, getElementTypeOrSelf(lds[field]));
  }

  void loadFields() {
    forEachCell([&](const Cell &cell) {
      for (auto &[array, field] : step.fields) {
        auto load = [&] { return b.read(array, cell.index); };
        setOwn(array, cell,
               field.lasts
                   ? b.choose(isInside(cell.index, array), load, [&] { return zero(array); })
                   : zero(array));
      }
    });
  }

  void storeResults(const DenseMap<Value, Value> &next) {
    forEachCell([&](const Cell &cell) {
      Value isInCore = b.boolean(true);
      SmallVector<Value> index;
      for (unsigned axis = 0; axis < rank; ++axis) {
        Index offset = b(cell.position[axis]) - tile.halos[axis].below;
        isInCore = b.both(isInCore, isInside(offset, b(tile.core(axis))));
        index.push_back(step.periods[axis] ? offset + origin[axis] : b(cell.index[axis]));
      }
      for (Value array : step.results())
        b.when(b.both(isInCore, isInside(index, array)),
               [&] { b.write(next.at(array), index, own(array, cell)); });
    });
  }

  void buildStep(Index time) {
    scalars.map(loop.getInductionVar(), Value(time));
    for (Operation &op : loop.getBody()->without_terminator()) {
      if (const auto *entry = step.statements.find(&op); entry != step.statements.end())
        buildStatement(entry->second);
      else if (isa<ir::SwapOp, ir::CopyOp, ir::ZeroOp>(op))
        forEachCell([&](const Cell &cell) {
          Value to = op.getOperand(0), old = own(to, cell);
          setOwn(to, cell, isa<ir::ZeroOp>(op) ? zero(to) : own(op.getOperand(1), cell));
          if (isa<ir::SwapOp>(op))
            setOwn(op.getOperand(1), cell, old);
        });
      else if (isPure(&op) && !step.invariants.contains(&op))
        b.clone(op, scalars);
    }
  }

  /// Cells beyond the arrays get the values that the boundary rules give them, so reads test none.
  void publish(const Statement &statement) {
    if (statement.shared.empty())
      return;
    gpu::BarrierOp::create(b);
    forEachCell([&](const Cell &cell) {
      for (const auto &[field, edges] : statement.shared) {
        Value value = own(field, cell);
        for (unsigned axis = rank; axis-- > 0;)
          if (Value fill = edges[axis].fill)
            value = b.select(isInside(cell.index[axis], ir::extentsOf(field)[axis]), value,
                             scalars.lookupOrDefault(fill));
        b.store(forLds(field, value), lds[field], inLds(field, cell.position));
      }
    });
    gpu::BarrierOp::create(b);
    for (const auto &[field, edges] : statement.shared)
      foldEdges(field, edges);
  }

  /// For `clamp` and `mirror`, which only the tiles at the edge of the grid meet.
  void foldEdges(Value field, ArrayRef<Statement::Edge> edges) {
    auto axes = llvm::filter_to_vector(llvm::seq(rank), [&](unsigned axis) {
      return edges[axis].rule == ir::Rule::Clamp || edges[axis].rule == ir::Rule::Mirror;
    });
    if (axes.empty())
      return;
    ValueRange sizes = ir::extentsOf(field);
    Value isAtEdge = b.boolean(false);
    for (unsigned axis : axes)
      isAtEdge = b.either(
          isAtEdge, b.either(start(axis) < 0, b(sizes[axis]) < start(axis) + tile.size(axis)));
    auto foldCell = [&](Index number) {
      Cell cell = cellAt(number);
      SmallVector<Value> from = cell.position;
      Value isOutside = b.boolean(false), isAtHand = b.boolean(true);
      for (unsigned axis : axes) {
        Value folded = ir::FoldOp::create(b, static_cast<ir::Folding>(edges[axis].rule),
                                          cell.index[axis], sizes[axis]);
        from[axis] = named("from_" + axisName(axis), b(folded) - start(axis));
        isOutside = b.either(isOutside, b.negate(isInside(cell.index[axis], sizes[axis])));
        isAtHand =
            b.both(isAtHand, b.both(b(0) < sizes[axis], isInside(from[axis], b(tile.size(axis)))));
      }
      b.when(b.both(isOutside, isAtHand), [&] {
        b.store(b.load(lds[field], inLds(field, from)), lds[field], inLds(field, cell.position));
      });
    };
    b.when(isAtEdge, [&] {
      rolled(b, "cell", tile.cellsPerThread, foldCell);
      gpu::BarrierOp::create(b);
    });
  }

  void buildStatement(const Statement &statement) {
    publish(statement);
    switch (statement.kind) {
    case Statement::Kind::Stencil:
      return forEachCell([&](const Cell &cell) { buildStencil(statement, cell); });
    case Statement::Kind::Source: return buildSource(statement);
    case Statement::Kind::Receiver: return buildReceiver(statement);
    }
  }

  /// Has `replace` stand in for the copy of each access to a field. It returns what a read gives.
  void replaceTouches(const Statement &statement, const IRMapping &copies,
                      function_ref<Value(const Touch &, Access copy)> replace) {
    OpBuilder::InsertionGuard guard(b);
    for (const Touch &touch : statement.touches) {
      Access copy(copies.lookup(touch.access.op));
      b.setInsertionPoint(copy.op);
      if (Value value = replace(touch, copy))
        copy.asRead().replaceAllUsesWith(named(nameOf(copy.asRead()), value));
      copy.op->erase();
    }
  }

  /// Runs `touch` if no `checked` index of `access` is outside, and otherwise fails.
  Value checked(Access access, function_ref<Value()> touch, unsigned axis = 0) {
    if (axis == rank)
      return touch();
    auto rest = [&] { return checked(access, touch, axis + 1); };
    if (access.rule(axis) != ir::Rule::Checked)
      return rest();
    auto fail = [&] {
      Builder there(access.op);
      there.restoreInsertionPoint(b.saveInsertionPoint());
      failOutside(there, access, axis, access.index(axis));
      return zero(access.array());
    };
    Value inside = isInside(access.index(axis), access.extent(axis));
    if (access.asRead())
      return b.choose(inside, rest, fail);
    b.when(inside, rest, fail);
    return {};
  }

  /// The fill of the first axis of `read` that is outside, or else `cell`.
  Value filled(Access read, function_ref<Value()> cell, unsigned axis = 0) {
    if (axis == rank)
      return cell();
    auto rest = [&] { return filled(read, cell, axis + 1); };
    if (read.rule(axis) != ir::Rule::Constant)
      return rest();
    return b.choose(isInside(read.index(axis), read.extent(axis)), rest,
                    [&] { return read.asRead().getFills()[axis]; });
  }

  // Stencils

  /// Whether the stencil may as well run at cells outside the arrays, and runs at all inside them.
  static bool runsEverywhere(const Statement &stencil) {
    auto isHarmless = [](const Touch &touch) {
      return touch.access.asRead() || setsWholeArray(touch.access);
    };
    return Access::under(stencil.op).size() == stencil.touches.size() &&
           llvm::all_of(stencil.touches, isHarmless);
  }

  void buildStencil(const Statement &stencil, const Cell &cell) {
    auto forall = cast<ir::ForallOp>(stencil.op);
    IRMapping copies = scalars;
    auto mapped = [&](Value value) { return b(copies.lookupOrDefault(value)); };
    Value runs = b.boolean(true);
    for (auto [axis, anchor] : llvm::enumerate(stencil.anchors)) {
      Index index = b(cell.index[axis]) - anchor.offset.low;
      for (auto [term, factor] : anchor.base.terms)
        index = index - mapped(term) * factor;
      if (std::optional<unsigned> own = anchor.pointAxis) {
        copies.map(forall.getBody()->getArgument(*own), Value(index));
        runs = b.both(runs, b.both(index >= mapped(forall.getBegins()[*own]),
                                   index < mapped(forall.getEnds()[*own])));
      } else {
        runs = b.both(runs, index.equals(0));
      }
    }
    b.when(runsEverywhere(stencil) ? b.boolean(true) : runs, [&] {
      for (Operation &op : stencil.body())
        b.clone(op, copies);
      replaceTouches(stencil, copies, [&](const Touch &touch, Access copy) -> Value {
        if (copy.asRead())
          return touch.isShared ? readNeighbour(touch, copy, cell) : own(copy.array(), cell);
        Value value = copy.asWrite().getValue();
        if (copy.asWrite().getAdds())
          value = b.combine(ir::Combiner::Sum, own(copy.array(), cell), value);
        value = b.convert(b.convert(value, copy.type().getElement()), value.getType());
        setOwn(copy.array(), cell, value);
        return {};
      });
    });
  }

  Value readNeighbour(const Touch &touch, Access read, const Cell &cell) {
    SmallVector<Value> position;
    for (auto [axis, offset] : llvm::enumerate(touch.offsets)) {
      Index distance = offset.size() > 1 ? b(read.index(axis)) - cell.index[axis] : b(offset.low);
      position.push_back(b(cell.position[axis]) + distance);
    }
    return loadLds(read.array(), position);
  }

  // Sources and receivers: every workgroup looks at all their points.

  void forEachPoint(const Statement &statement, function_ref<void(IRMapping &)> body) {
    IRMapping copies = scalars;
    Index thread = threadNumber(b, tile.workgroup);
    auto forall = dyn_cast<ir::ForallOp>(statement.op);
    if (!forall)
      return b.when(thread.equals(0), [&] { body(copies); });
    SmallVector<Index> counts;
    Index all = b(1);
    for (auto [begin, end] : llvm::zip(forall.getBegins(), forall.getEnds())) {
      counts.push_back((b(copies.lookupOrDefault(end)) - copies.lookupOrDefault(begin)).max(0));
      all = all * counts.back();
    }
    b.loop("point", thread, all, llvm::product_of(tile.workgroup), [&](Index point) {
      for (size_t axis = counts.size(); axis-- > 0;) {
        Value index = forall.getBody()->getArgument(axis);
        Index offset = axis ? point % counts[axis] : point;
        copies.map(index,
                   named(nameOf(index), offset + copies.lookupOrDefault(forall.getBegins()[axis])));
        point = axis ? point / counts[axis] : point;
      }
      body(copies);
    });
  }

  /// A tile that wraps round a small grid has a cell several times.
  void forEachImage(Access write, SmallVector<Value> position,
                    function_ref<void(ValueRange)> body) {
    unsigned axis = position.size();
    if (axis == rank)
      return body(inLds(write.array(), position));
    auto rest = [&](Index place) {
      position.push_back(place);
      forEachImage(write, position, body);
    };
    Index place = b(write.index(axis)) - start(axis), period = b(extents[axis]);
    if (step.periods[axis])
      b.loop("image", ir::FoldOp::create(b, ir::Folding::Periodic, place, period).getResult(),
             tile.size(axis), period, rest);
    else
      b.when(isInside(place, b(tile.size(axis))), [&] { rest(place); });
  }

  void buildSource(const Statement &source) {
    forEachPoint(source, [&](IRMapping &copies) {
      for (Operation &op : source.body())
        b.clone(op, copies);
      replaceTouches(source, copies, [&](const Touch &, Access write) {
        Value value = forLds(write.array(), write.asWrite().getValue()),
              memory = lds[write.array()];
        auto kind = isa<FloatType>(value.getType()) ? arith::AtomicRMWKind::addf
                                                    : arith::AtomicRMWKind::addi;
        return checked(write, [&] {
          forEachImage(write, {}, [&](ValueRange cell) {
            if (write.asWrite().getAdds())
              memref::AtomicRMWOp::create(b, kind, value, memory, cell);
            else
              b.store(value, memory, cell);
          });
          return Value();
        });
      });
    });
    gpu::BarrierOp::create(b);
    forEachCell([&](const Cell &cell) {
      for (Value field : llvm::make_first_range(source.shared))
        setOwn(field, cell, loadLds(field, cell.position));
    });
  }

  /// A point belongs to the tile whose core is nearest to its anchor.
  void buildReceiver(const Statement &receiver) {
    Access anchor = receiver.touches[0].access;
    auto split = receiver.body().findAncestorOpInBlock(*anchor.op)->getIterator();
    forEachPoint(receiver, [&](IRMapping &copies) {
      for (Operation &op : llvm::make_range(receiver.body().begin(), split))
        b.clone(op, copies);
      Value isOurs = b.boolean(true);
      for (unsigned axis = 0; axis < rank; ++axis) {
        Value nearest = ir::FoldOp::create(
            b, ir::Folding::Clamp, copies.lookupOrDefault(anchor.index(axis)), extents[axis]);
        isOurs = b.both(isOurs, isInside(b(nearest) - origin[axis], b(tile.core(axis))));
      }
      b.when(isOurs, [&] {
        for (Operation &op : llvm::make_range(split, receiver.body().end()))
          b.clone(op, copies);
        replaceTouches(receiver, copies, [&](const Touch &, Access read) {
          auto load = [&] {
            SmallVector<Value> position;
            for (unsigned axis = 0; axis < rank; ++axis)
              position.push_back(b(read.index(axis)) - start(axis));
            return loadLds(read.array(), position);
          };
          return checked(read, [&] { return filled(read, load); });
        });
      });
    });
  }

  Builder &b;
  const Step &step;
  const TimeTile &tile;
  scf::ForOp loop;
  unsigned rank;
  SmallVector<Value> extents;
  /// For each axis: the first cell of the tile's core, and the thread's place.
  SmallVector<Value> origin, threadIds;
  DenseMap<Value, Value> registers, lds;
  /// The kernel's copies of the scalars that depend on the step.
  IRMapping scalars;
};

} // namespace

host::KernelOp buildTimeTile(Builder &b, const Step &step, const TimeTile &tile,
                             const GpuLimits &limits, Value first, Value end,
                             const DenseMap<Value, Value> &next) {
  return TimeTileBuilder(b, step, tile).build(limits, first, end, next);
}

} // namespace hpk::compiler
