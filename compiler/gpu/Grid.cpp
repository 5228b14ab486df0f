#include "compiler/gpu/Grid.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace hpk::compiler {

bool GridAxis::isCovered() const {
  return groups.constant() && count.constant() && *groups.constant() * stride >= *count.constant();
}

void GridAxis::forEach(Builder &b, StringRef name, Index own,
                       function_ref<void(Index)> body) const {
  auto which = static_cast<gpu::Dimension>(dimension);
  std::optional<int64_t> known = groups.constant();
  Index group = known == 1 ? b(0) : b(gpu::BlockIdOp::create(b, which).getResult());
  Index first = group * stride + own + begin;
  if (!isCovered()) {
    Index all = known ? b(*known) : b(gpu::GridDimOp::create(b, which).getResult());
    b.loop(name, first, end, all * stride, body);
    return;
  }
  named(name, first);
  b.when(*known * stride == count.constant() ? b.boolean(true) : first < end, [&] { body(first); });
}

void Tiles::addAxis(const Twine &name, Index begin, Index end, Index size) {
  Index tiles = (end - begin).ceilDiv(size).max(0);
  named("tiles_" + name, tiles);
  axes.push_back({name.str(), begin, size, tiles});
}

Index Tiles::count(Builder &b) const {
  Index all = b(1);
  for (const Axis &axis : axes)
    all = all * axis.tiles;
  return b(named("tiles", all));
}

/// A chip of several dies deals workgroups to them in turn, and each die has its own L2. So that
/// neighbouring tiles find each other's halos there, workgroups 0, 8, 16, ... take tiles 0, 1, 2,
/// ... This stays within a batch that runs at one time anyway, and so costs a single L2 nothing.
static Index keepNeighboursOnOneDie(Builder &b, Index number, Index count) {
  constexpr int64_t dies = 8, run = 16, batch = dies * run;
  if (count.constant() && *count.constant() < batch)
    return number;
  Index first = b(named("batch", number / batch * batch));
  Index dealt = first + number % dies * run + number % batch / dies;
  return b(named("tile", b.select(count >= first + batch, dealt, number)));
}

void Tiles::forEach(Builder &b, const GridAxis &numbers,
                    function_ref<void(ArrayRef<Value>)> body) const {
  if (numbers.count.constant() == 0)
    return;
  numbers.forEach(b, "job", b(0), [&](Index number) {
    Index rest = keepNeighboursOnOneDie(b, number, numbers.count);
    SmallVector<Value> origin(axes.size());
    for (size_t which = axes.size(); which-- > 0;) {
      const Axis &axis = axes[which];
      origin[which] =
          named(axis.name + "0", (which ? rest % axis.tiles : rest) * axis.size + axis.begin);
      rest = which ? b(named("rest", rest / axis.tiles)) : rest;
    }
    body(origin);
  });
}

} // namespace hpk::compiler
