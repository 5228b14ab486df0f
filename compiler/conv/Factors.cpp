#include "compiler/conv/Factors.h"

#include "compiler/analysis/Linear.h"
#include "compiler/conv/Bounds.h"
#include "compiler/conv/PreparedFilter.h"
#include "compiler/conv/Slice.h"
#include "compiler/ir/Annotations.h"

#include <bit>

namespace hpk::compiler {
namespace {

class Arrangement {
public:
  explicit Arrangement(ir::ReduceOp sum)
      : sum(sum), forall(cast<ir::ForallOp>(sum->getParentOp())), indices(indicesOf(sum)),
        outputs(forall.getEnds().size()), b(sum) {
    b.setInsertionPointToEnd(sum.getBody());
  }

  std::string run(ArrayRef<Value> factors) {
    SmallVector<Value, 2> pair = joinInTwo(factors);
    if (pair.size() != 2)
      return "its term is not the product of two arrays";
    SmallVector<Operand, 2> operands;
    for (Value factor : pair) {
      std::optional<Operand> operand = asOperand(factor);
      if (!operand)
        operand = asOperand(store(factor));
      if (!operand)
        return "a factor's subscripts are not sums of multiples of indices";
      operands.push_back(*operand);
    }
    if (rankAsImage(operands[0], operands[1]) < rankAsImage(operands[1], operands[0]))
      std::swap(operands[0], operands[1]);
    turnFlippedTaps(operands[0]);
    ir::YieldOp::create(b, multiply(operands[0].access.asRead(), operands[1].access.asRead()));
    return {};
  }

private:
  uint64_t dependence(Value value) const { return dependenceOf(value, indices, forall); }

  Value multiply(Value lhs, Value rhs) {
    lhs = b.convert(lhs, sum.getType());
    return arith::MulFOp::create(b, lhs, b.convert(rhs, sum.getType()),
                                 arith::FastMathFlags::contract);
  }

  /// A factor joins the smallest other one that has all of its indices.
  SmallVector<Value, 2> joinInTwo(ArrayRef<Value> all) {
    SmallVector<Value, 2> factors(all);
    auto rank = [&](Value factor) {
      return std::pair(std::popcount(dependence(factor)), llvm::find(all, factor));
    };
    llvm::sort(factors, [&](Value lhs, Value rhs) { return rank(lhs) < rank(rhs); });
    for (auto *small = factors.begin(); factors.size() > 2 && small != factors.end();) {
      auto *large = std::find_if(small + 1, factors.end(), [&](Value other) {
        return (dependence(*small) & ~dependence(other)) == 0;
      });
      if (large == factors.end()) {
        ++small;
        continue;
      }
      *large = multiply(*large, *small);
      small = factors.erase(small);
    }
    return factors;
  }

  std::optional<Operand> asOperand(Value factor) const {
    auto read = factor ? factor.getDefiningOp<ir::ReadOp>() : nullptr;
    // A table is no memory that a back end could address, so it is stored like any other factor.
    if (!read || !touchesArrays(read) ||
        !llvm::all_of(read.getFills(), [&](Value fill) { return isInvariant(fill, forall); }))
      return std::nullopt;
    return Operand::of(Access(read), indices, forall);
  }

  /// Whether `factor` depends on the indices only through the subscripts of `main`, which are
  /// independent of each other, and reads nothing at cells that are made up of several.
  bool isFunctionOfCell(Value factor, const Operand &main) const {
    ValueRange cell = main.access.asRead().getIndices();
    auto isOfCell = [&](Value value) { return llvm::is_contained(cell, value); };
    bool holds = llvm::all_of(llvm::seq<unsigned>(indices.size()), [&](unsigned index) {
      return !main.uses(index) || main.usesOnce(index);
    });
    walkSlice(factor, forall, [&](Value value) {
      if (isOfCell(value))
        return false;
      holds &= !isa<BlockArgument>(value);
      if (auto read = value.getDefiningOp<ir::ReadOp>())
        holds &= llvm::all_of(read.getIndices(), [&](Value index) {
          return isOfCell(index) || isInvariant(index, forall);
        });
      return true;
    });
    return holds;
  }

  /// Computes a factor beforehand for every cell that the sum reaches, padding included, and gives
  /// a read of that. Null if it cannot.
  Value store(Value factor) {
    for (ir::ReadOp read : opsBehind<ir::ReadOp>(factor, forall)) {
      std::optional<Operand> main = Operand::of(Access(read), indices, forall);
      // A read in a branch may have subscripts that exist only there.
      bool isVisible = llvm::all_of(read.getIndices(), [&](Value index) {
        return index.getParentRegion()->isAncestor(&sum.getRegion());
      });
      if (main && isVisible && isFunctionOfCell(factor, *main))
        return store(factor, *main);
    }
    return {};
  }

  Value store(Value factor, const Operand &main) {
    Builder host(forall);
    Value hasPoints = buildHasPoints(host, indices);
    SmallVector<Value> firsts, extents, cell;
    for (auto [axis, subscript] : llvm::enumerate(main.subscripts)) {
      auto [least, greatest] = buildExtremes(host, subscript, indices, forall);
      firsts.push_back(least);
      extents.push_back(host.select(hasPoints, greatest - least + 1, host(0)));
      cell.push_back(b(main.access.index(axis)) - least);
    }
    std::string name = main.access.label().str() + "_factor";
    Value array = host.declareArray(name, factor.getType(), extents);
    std::string label = forall->getAttrOfType<StringAttr>(contractionMark).str() + "_" + name;
    SmallVector<Value> zeros(extents.size(), host(0));
    auto statement = host.forall(label, zeros, extents, [&](ValueRange point) {
      IRMapping mapping;
      for (auto [axis, index] : llvm::enumerate(point))
        if (!main.subscripts[axis].terms.empty())
          mapping.map(main.access.index(axis), Value(host(index) + firsts[axis]));
      host.write(array, point, copySlice(host, factor, forall, mapping));
    });
    noteApplied(statement, "computes a factor of the sum once for each cell, not for each term");
    return b.read(array, cell);
  }

  /// The image is the factor that a window slides over, and else the one that changes between
  /// calls or has more indices of its own.
  std::tuple<bool, int, bool, int, bool> rankAsImage(const Operand &factor,
                                                     const Operand &other) const {
    auto isOwn = [&](unsigned index) {
      return index < outputs && factor.uses(index) && !other.uses(index);
    };
    int windows = llvm::count_if(factor.subscripts, [&](const Affine &subscript) {
      return subscript.terms.size() > 1 && isOwn(subscript.terms.begin()->first) &&
             subscript.terms.rbegin()->first >= outputs;
    });
    int own = llvm::count_if(llvm::seq(outputs), isOwn);
    bool changes = !factor.array().getDefiningOp()->hasAttr(constantDirective);
    return {own > 0, windows, changes, own, !factor.uses(outputs - 1)};
  }

  /// Counts r down in `x[i - r] * w[r]`.
  void turnFlippedTaps(const Operand &image) {
    for (const Affine &subscript : image.subscripts) {
      if (subscript.terms.size() != 2)
        continue;
      unsigned tap = subscript.terms.rbegin()->first;
      if (tap < outputs || !image.usesOnce(tap) || subscript.factorOf(tap).value_or(0) >= 0)
        continue;
      Value index = indices[tap];
      auto uses = llvm::to_vector(llvm::make_pointer_range(index.getUses()));
      Builder top(&sum.getBody()->front());
      Value turned = top(rangeOf(index)->end) - 1 - index;
      for (OpOperand *use : uses)
        use->set(turned);
    }
  }

  ir::ReduceOp sum;
  ir::ForallOp forall;
  SmallVector<Value> indices;
  unsigned outputs;
  Builder b;
};

} // namespace

std::string arrangeFactors(ir::ReduceOp sum, ArrayRef<Value> factors) {
  return Arrangement(sum).run(factors);
}

} // namespace hpk::compiler
