// Spells a lane's short vectors, with the functions of <hpk/device/vector.h>.
#include "compiler/hip/Expression.h"

#include "compiler/ir/Wave.h"

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hpk::compiler {

static std::string lengthOf(Value vector) {
  return std::to_string(cast<VectorType>(vector.getType()).getNumElements());
}

/// An element that may be anything is taken as the first.
template <typename Places>
static std::string picker(const Places &places) {
  auto numbers = llvm::map_to_vector(
      places, [](int64_t place) { return std::to_string(std::max<int64_t>(place, 0)); });
  return "hpk::pick<" + llvm::join(numbers, ", ") + ">";
}

static int64_t firstOf(ArrayAttr numbers) { return cast<IntegerAttr>(numbers[0]).getInt(); }

Expression vectorLiteral(DenseElementsAttr elements) {
  auto values = elements.getValues<Attribute>();
  if (matchPattern(elements, m_Zero()) || matchPattern(elements, m_PosZeroFloat()))
    return {valueType(elements.getType()) + "{}"};
  if (elements.isSplat())
    return {"hpk::splat<" + std::to_string(elements.size()) + ">(" + literal(values[0]).text + ")"};
  auto texts = llvm::map_to_vector(values, [](Attribute value) { return literal(value).text; });
  return {"hpk::pack(" + llvm::join(texts, ", ") + ")"};
}

std::optional<Expression> ExpressionPrinter::printVectorOp(Operation *op) {
  auto position = [&](OpFoldResult place) {
    auto value = dyn_cast<Value>(place);
    return value ? print(value).text : literal(cast<Attribute>(place)).text;
  };
  auto address = [&](auto access) {
    return "&" + printCell(access, access.getBase(), access.getIndices());
  };
  return TypeSwitch<Operation *, std::optional<Expression>>(op)
      .Case([&](ub::PoisonOp anything) { return Expression{valueType(anything.getType()) + "{}"}; })
      .Case([&](vector::FromElementsOp build) { return call("hpk::pack", build.getElements()); })
      .Case([&](vector::BroadcastOp splat) {
        Expression value = print(splat.getSource());
        if (isa<VectorType>(splat.getSourceType()))
          value = {value.within(Precedence::Primary) + "[0]"};
        return Expression{"hpk::splat<" + lengthOf(splat) + ">(" + value.text + ")"};
      })
      .Case([&](vector::ExtractOp element) {
        return Expression{print(element.getSource()).within(Precedence::Primary) + "[" +
                          position(element.getMixedPosition()[0]) + "]"};
      })
      .Case([&](vector::InsertOp change) {
        return Expression{"hpk::with(" + print(change.getDest()).text + ", " +
                          position(change.getMixedPosition()[0]) + ", " +
                          print(change.getValueToStore()).text + ")"};
      })
      .Case([&](vector::ShuffleOp shuffle) {
        if (shuffle.getV1() != shuffle.getV2())
          return call(picker(shuffle.getMask()), shuffle->getOperands());
        int64_t length = shuffle.getV1VectorType().getNumElements();
        auto inFirst = [&](int64_t place) { return place % length; };
        return call(picker(llvm::map_range(shuffle.getMask(), inFirst)), shuffle.getV1());
      })
      .Case([&](vector::InterleaveOp zip) {
        int64_t length = zip.getSourceVectorType().getNumElements();
        auto place = [&](int64_t i) { return i / 2 + i % 2 * length; };
        return call(picker(llvm::map_to_vector(llvm::seq(2 * length), place)), op->getOperands());
      })
      .Case([&](vector::ExtractStridedSliceOp slice) {
        int64_t first = firstOf(slice.getOffsets());
        return call(picker(llvm::seq(first, first + firstOf(slice.getSizes()))), slice.getSource());
      })
      .Case([&](vector::InsertStridedSliceOp change) {
        int64_t length = change.getDestVectorType().getNumElements();
        auto places = llvm::to_vector(llvm::seq(length));
        for (int64_t i : llvm::seq(change.getSourceVectorType().getNumElements()))
          places[firstOf(change.getOffsets()) + i] = length + i;
        return call(picker(places), {change.getDest(), change.getValueToStore()});
      })
      .Case([&](vector::FMAOp) { return call("hpk::fma", op->getOperands()); })
      .Case([&](vector::LoadOp load) {
        std::string promise =
            load.getAlignment() ? ", " + std::to_string(*load.getAlignment()) : "";
        return Expression{"hpk::load<" + lengthOf(load) + promise + ">(" + address(load) + ")"};
      })
      .Case([&](vector::StoreOp store) {
        std::string promise =
            store.getAlignment() ? "<" + std::to_string(*store.getAlignment()) + ">" : "";
        return Expression{"hpk::store" + promise + "(" + address(store) + ", " +
                          print(store.getValueToStore()).text + ")"};
      })
      .Case([&](wave::MultiplyOp product) {
        return call(("hpk::" + product.getInstruction()).str(), op->getOperands());
      })
      .Default(std::nullopt);
}

} // namespace hpk::compiler
