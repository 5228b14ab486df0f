#include "compiler/conv/Finite.h"

#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Slice.h"
#include "compiler/conv/PreparedFilter.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/xxhash.h"

namespace hpk::compiler {

static Value buildLargest(Builder &b, Type type, ValueRange begins, ValueRange ends,
                          function_ref<Value(ValueRange)> valueAt) {
  auto largest = ir::ReduceOp::create(b, type, ir::Combiner::Max, begins, ends);
  b.fill(largest.getRegion(), ends.size(), [&](ValueRange point) {
    ir::YieldOp::create(b, math::AbsFOp::create(b, valueAt(point)).getResult());
  });
  return largest;
}

static Value isBelowInfinity(Builder &b, Value magnitude) {
  return b.compare(arith::CmpFPredicate::OLT, magnitude,
                   b.identity(ir::Combiner::Min, magnitude.getType()));
}

Value buildIsFinite(Builder &b, Value array) {
  auto type = cast<ir::ArrayType>(array.getType());
  ValueRange extents = ir::extentsOf(array);
  std::string name = nameOf(array).str() + "_largest";
  auto scan = [&] {
    return named(name,
                 buildLargest(b, type.getValueType(), SmallVector<Value>(extents.size(), b(0)),
                              extents, [&](ValueRange cell) { return b.read(array, cell); }));
  };
  if (!array.getDefiningOp()->hasAttr(constantDirective))
    return isBelowInfinity(b, scan());

  std::string code = "the largest magnitude in ";
  llvm::raw_string_ostream(code) << type.getElement();
  Value key = b(static_cast<int64_t>(llvm::xxh3_64bits(code) >> 1)), first = b(0);
  Value kept = ir::KeepOp::create(b, ir::ArrayType::get(b.getContext(), type.getValueType(), 1),
                                  array, key, Value(b(1)), /*lasting=*/true);
  named(name + "_kept", kept);
  b.when(ir::IsNewOp::create(b, kept), [&] { b.write(kept, first, scan()); });
  return isBelowInfinity(b, b.read(kept, first));
}

Value buildIsModerate(Builder &b, Value value, ir::ForallOp statement, bool divides) {
  SmallVector<Value> indices, begins, ends;
  for (Value index : statement.getBody()->getArguments())
    if (dependenceOf(value, index, statement)) {
      indices.push_back(index);
      begins.push_back(rangeOf(index)->begin);
      ends.push_back(rangeOf(index)->end);
    }
  auto valueAt = [&](ValueRange point) {
    IRMapping mapping;
    mapping.map(indices, point);
    Value own = copySlice(b, value, statement, mapping);
    Value one = b.real(own.getType(), 1), size = b.createOrFold<math::AbsFOp>(own);
    if (!divides)
      size = b.select(b.compare(arith::CmpFPredicate::OEQ, size, b.zero(own.getType())), one, size);
    return b.createOrFold<arith::MaximumFOp>(size, b.createOrFold<arith::DivFOp>(one, size));
  };
  Value extreme = indices.empty() ? valueAt({})
                                  : named("scale_extreme",
                                          buildLargest(b, value.getType(), begins, ends, valueAt));
  return b.compare(arith::CmpFPredicate::OLT, extreme,
                   b.real(value.getType(), value.getType().isF64() ? 0x1p256 : 0x1p32));
}

} // namespace hpk::compiler
