// A matrix instruction as a kernel uses it: what each lane loads, and which sums it ends up with.
//
// A factor is stored as rows of cells, where a cell is what a lane moves in one access: up to 16
// bytes of neighbouring terms. The order of a sum's terms is free, so the lanes that the layout
// gives different terms simply take different cells, and a cell feeds as many instructions as it
// takes to use it up. That is a run. For MFMA 32x32x8 on f16, lane l takes cell l / 32 of row
// l % 32, and a run is 16 terms and two instructions.
//
// The image takes the side of the product that the accumulator spreads over lanes. A lane's sums
// then belong to one or two rows, and `columnAt` orders the filter so that they are neighbours.
#pragma once

#include "compiler/ir/Builder.h"
#include "runtime/target/Target.h"

namespace hpk::compiler {

/// The part of a coordinate that depends on the lane. `Number` is `int64_t` or `Index`.
template <typename Number>
Number atLane(const MatrixLayout::Coordinate &coordinate, Number lane) {
  Number sum = lane * 0;
  for (const MatrixLayout::Digit &digit : coordinate.laneDigits())
    sum = sum + lane / digit.divisor % digit.count * digit.weight;
  return sum;
}

class MatrixUnit {
public:
  /// Those that the target has for factors of `type`. If it has none, one whose instruction is a
  /// multiply-add in each lane, on factors of `sumType`: tiles of that are register-tiled code.
  static SmallVector<MatrixUnit, 2> all(const Target &target, Type type, Type sumType,
                                        int64_t cellBytes);

  /// How the lanes hold one block of a factor, for one run.
  struct Side {
    /// A cell of each lane, relative to `rowOf` and `cellOf`.
    struct Piece {
      int64_t row, cell;
    };
    int64_t rows() const { return row.extent(); }
    template <typename Number>
    Number rowOf(Number lane) const {
      return atLane(row, lane);
    }
    template <typename Number>
    Number cellOf(Number lane) const {
      return atLane(group, lane) * cellsPerLane;
    }

    MatrixLayout::Coordinate row;
    /// Which lanes take which cells, and which elements take which terms.
    MatrixLayout::Coordinate group, term;
    int64_t cellsPerLane = 1, elements = 1;
    SmallVector<Piece, 2> pieces;
  };

  bool isVectorCode() const { return instruction.name.empty(); }
  int64_t cellsPerRun() const { return image.group.extent() * image.cellsPerLane; }
  int64_t termsPerRun() const { return cellsPerRun() * cellLength; }
  /// For one block of sums.
  int64_t cyclesPerRun() const { return termsPerRun() / instruction.k() * instruction.cycles; }
  int64_t cellBytes() const { return cellLength * type.getIntOrFloatBitWidth() / 8; }
  int64_t registersPerCell() const { return llvm::divideCeil(cellBytes(), 4); }
  int64_t registersPerBlock() const;
  VectorType cellType() const { return VectorType::get(cellLength, type); }
  VectorType blockType() const { return VectorType::get(instruction.c.elements(), sumType); }
  /// For notes.
  std::string describe() const;

  /// Adds a run of products to a block of sums, given the pieces of each side.
  Value multiply(Builder &b, ArrayRef<Value> imagePieces, ArrayRef<Value> filterPieces,
                 Value sums) const;

  /// The rows of a block in which a lane has sums are `sumRowOf` plus each of `sumRows`.
  template <typename Number>
  Number sumRowOf(Number lane) const {
    return atLane(sumRow, lane);
  }
  SmallVector<int64_t, 2> sumRows() const;
  /// In each block and row.
  int64_t columnsPerLane() const { return sumColumnElements.extent(); }
  /// For a wave with `blocks` blocks side by side: the first of the lane's columns, and the column
  /// that must be in `row` of the filter for the others to follow it.
  template <typename Number>
  Number firstColumnOf(Number lane, int64_t blocks) const {
    return atLane(sumColumnLanes, lane) * (blocks * columnsPerLane());
  }
  Index columnAt(Index row, int64_t blocks) const;
  /// The lane's sums of a block in one of `sumRows`, by column.
  Value sumsInRow(Builder &b, Value block, int64_t row) const;

  MatrixInstruction instruction;
  Type type, sumType;
  int64_t cellLength;
  Side image, filter;

private:
  MatrixUnit(MatrixInstruction instruction, Type type, Type sumType, int64_t cellBytes);
  bool isUsable() const;
  Value operand(Builder &b, const Side &side, ArrayRef<Value> pieces, int64_t turn) const;

  bool imageIsA;
  MatrixLayout::Coordinate sumRow, sumColumn, sumColumnLanes, sumColumnElements;
};

} // namespace hpk::compiler
