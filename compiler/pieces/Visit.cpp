#include "compiler/pieces/Visit.h"

#include <hpk/pieces.h>

namespace hpk::compiler::pieces {

Value request(Builder &b, StringRef callee, ValueRange arguments, Type result) {
  return ir::RequestOp::create(b, result, callee, arguments).getResult();
}

Index askVisit(Builder &b, const Twine &name, int32_t what, int64_t which) {
  return b(named(name, request(b, "hpk_visit_get", {b.int32(what), b(which)}, b.getIndexType())));
}

static Interval askInterval(Builder &b, const Twine &name, int32_t begin, int64_t which) {
  return {askVisit(b, name + "_begin", begin, which), askVisit(b, name + "_end", begin + 1, which)};
}

bool isTaskLoop(Operation *op) {
  auto loop = dyn_cast<scf::WhileOp>(op);
  return loop &&
         llvm::any_of(loop.getBeforeBody()->getOps<ir::RequestOp>(),
                      [](ir::RequestOp call) { return call.getCallee() == "hpk_sweep_next"; });
}

Visit::Visit(Builder &b, const Grid &grid) : grid(grid) {
  for (int64_t axis : llvm::seq<int64_t>(grid.axes.size())) {
    std::string number = grid.axes.size() > 1 ? std::to_string(axis) : "";
    axes.push_back({askInterval(b, "window" + number, HPK_VISIT_WINDOW_BEGIN, axis),
                    askInterval(b, "own" + number, HPK_VISIT_OWN_BEGIN, axis),
                    askInterval(b, "wanted" + number, HPK_VISIT_WANTED_BEGIN, axis)});
  }
}

Index Visit::cellsAlong(Builder &b, unsigned axis, Value extent) const {
  Interval window = axes[axis].window;
  Index end = grid.axes[axis].period ? b(window.end) : b(window.end).min(extent);
  return b(named("held", (end - window.begin).max(0)));
}

SmallVector<Value> Visit::extentsOf(Builder &b, Value field) const {
  SmallVector<Value> extents(ir::extentsOf(field));
  for (auto [axis, own] : llvm::enumerate(grid.axesOf(field)))
    extents[own] = cellsAlong(b, axis, extents[own]);
  if (auto held = slices.find(field); held != slices.end())
    extents[0] = b(held->second.end) - held->second.begin;
  return extents;
}

void Visit::askSlices(Builder &b, Value field, int64_t number) {
  slices[field] = askInterval(b, nameOf(field), HPK_VISIT_FIRST_SLICE, number);
}

Value Visit::obtain(Builder &b, Value field, int64_t number) const {
  return named(nameOf(field), ir::ObtainOp::create(b, field.getType(), "hpk_visit_window",
                                                   Value(b(number)), extentsOf(b, field)));
}

} // namespace hpk::compiler::pieces
