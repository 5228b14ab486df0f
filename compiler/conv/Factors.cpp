#include "compiler/conv/Factors.h"

#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Slice.h"
#include "compiler/conv/PreparedFilter.h"
#include "compiler/conv/StoredFactor.h"

#include <bit>

namespace hpk::compiler {
namespace {

/// A factor as a read of an array, which may have yet to be computed.
struct Side {
  Value value;
  /// The read that it is, or else the one that gives it its shape.
  ir::ReadOp read;
  SmallVector<Affine> subscripts;
  std::optional<Grid> grid;
};

class Arrangement {
public:
  explicit Arrangement(ir::ReduceOp sum)
      : sum(sum), forall(cast<ir::ForallOp>(sum->getParentOp())), indices(indicesOf(sum)),
        outputs(forall.getEnds().size()), b(sum) {
    b.setInsertionPointToEnd(sum.getBody());
  }

  std::string run(ArrayRef<Value> factors, bool mayCut) {
    SmallVector<Value, 2> pair = joinInTwo(factors);
    if (pair.size() != 2)
      return "its term is a product of more than two arrays, which do not join into two";
    std::optional<Side> image = sideOf(pair[0]), filter = sideOf(pair[1]);
    if (!image || !filter)
      return "a factor cannot be stored: it uses an index in two different sums, or none of its "
             "reads has all of its indices";
    for (const Side &side : {*image, *filter})
      if (side.grid && side.grid->mayFailInGaps())
        return "a factor that is more than a read may be outside its array at the cells that a "
               "stride skips";
    if (rankAsImage(*image, *filter) < rankAsImage(*filter, *image))
      std::swap(image, filter);

    auto yield = ir::YieldOp::create(b, multiply(image->value, filter->value));
    b.setInsertionPoint(yield);
    uint64_t rows = ownOutputs(*image, *filter);
    if (image->grid)
      image->read = storeImage(b, *image->grid, rows, mayCut ? rows : 0);
    if (!image->read)
      return "a factor that is more than a read would take far more memory than the input and the "
             "output";
    if (filter->grid)
      filter->read = storeWhole(b, *filter->grid);
    turnFlippedTaps(*asOperand(image->read));
    yield.getValueMutable().assign(multiply(image->read, filter->read));
    return {};
  }

private:
  uint64_t dependence(Value value) const { return dependenceOf(value, indices, forall); }

  Value multiply(Value lhs, Value rhs) {
    lhs = b.convert(lhs, sum.getType());
    return arith::MulFOp::create(b, lhs, b.convert(rhs, sum.getType()),
                                 arith::FastMathFlags::contract);
  }

  /// A factor joins the smallest other one that has all of its indices, and can be stored with it.
  SmallVector<Value, 2> joinInTwo(ArrayRef<Value> all) {
    SmallVector<Value, 2> factors(all);
    auto rank = [&](Value factor) {
      return std::pair(std::popcount(dependence(factor)), llvm::find(all, factor));
    };
    llvm::sort(factors, [&](Value lhs, Value rhs) { return rank(lhs) < rank(rhs); });
    for (auto *small = factors.begin(); factors.size() > 2 && small != factors.end();) {
      auto *large = std::find_if(small + 1, factors.end(), [&](Value other) {
        return (dependence(*small) & ~dependence(other)) == 0 &&
               Grid::of(multiply(other, *small), sum);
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
    auto read = factor.getDefiningOp<ir::ReadOp>();
    // A table is no memory that a back end could address, so it is stored like any other factor.
    if (!read || !touchesArrays(read) ||
        !llvm::all_of(read.getFills(), [&](Value fill) { return isInvariant(fill, forall); }))
      return std::nullopt;
    return Operand::of(Access(read), indices, forall);
  }

  std::optional<Side> sideOf(Value factor) const {
    if (std::optional<Operand> operand = asOperand(factor))
      return Side{factor, operand->access.asRead(), operand->subscripts};
    std::optional<Grid> grid = Grid::of(factor, sum);
    if (!grid)
      return std::nullopt;
    auto subscripts =
        llvm::map_to_vector(grid->axes, [](const Grid::Axis &axis) { return axis.position; });
    return Side{factor, grid->main, subscripts, grid};
  }

  /// The indices of the result that only `factor` has, as bits.
  uint64_t ownOutputs(const Side &factor, const Side &other) const {
    return dependence(factor.value) & ~dependence(other.value) &
           llvm::maskTrailingOnes<uint64_t>(outputs);
  }

  /// The image is the factor that a window slides over, and else the one that changes between
  /// calls or has more indices of its own.
  std::tuple<bool, int, bool, int, bool> rankAsImage(const Side &factor, const Side &other) const {
    uint64_t own = ownOutputs(factor, other);
    int windows = llvm::count_if(factor.subscripts, [&](const Affine &subscript) {
      return subscript.terms.size() > 1 && (own >> subscript.terms.begin()->first & 1) &&
             subscript.terms.rbegin()->first >= outputs;
    });
    bool changes = !Access(factor.read).array().getDefiningOp()->hasAttr(constantDirective);
    return {own != 0, windows, changes, std::popcount(own),
            !(dependence(factor.value) >> (outputs - 1) & 1)};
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

std::string arrangeFactors(ir::ReduceOp sum, ArrayRef<Value> factors, bool mayCut) {
  return Arrangement(sum).run(factors, mayCut);
}

} // namespace hpk::compiler
