#include "compiler/cpu/Interior.h"

#include "compiler/analysis/Linear.h"

namespace hpk::compiler {

Interior::Interior(Builder &b, ir::ForallOp forall) {
  for (auto [begin, end] : llvm::zip(forall.getBegins(), forall.getEnds())) {
    begins.push_back(b(begin));
    ends.push_back(b(end));
  }
  for (auto [position, access] : llvm::enumerate(Access::under(forall)))
    for (unsigned axis = 0; axis < access.rank(); ++axis) {
      if (access.rule(axis) == ir::Rule::Inside)
        continue;
      // The index must be factor * i + rest, for just one index i of the forall.
      Linear rest = linearize(access.index(axis));
      auto used = llvm::filter_to_vector(forall.getBody()->getArguments(),
                                         [&](Value index) { return rest.terms.contains(index); });
      if (used.size() != 1)
        continue;
      int64_t factor = rest.terms[used[0]];
      rest.terms.erase(used[0]);
      if (!hasInvariantBounds(rest, forall))
        continue;

      // So low <= factor * i <= high. An offset too far out for that arithmetic is first drawn in,
      // to where the box is empty all the same.
      constexpr int64_t far = int64_t(1) << 60;
      auto [least, greatest] = buildBounds(b, rest, forall);
      Index low = b(0) - least.max(-far);
      Index high = b(access.extent(axis)) - 1 - greatest.max(least).max(-far).min(far);
      if (factor < 0)
        std::tie(low, high, factor) = std::tuple(b(0) - high, b(0) - low, -factor);
      unsigned own = used[0].getArgNumber();
      begins[own] = begins[own].max((low + (factor - 1)).floorDiv(factor));
      ends[own] = ends[own].min(high.floorDiv(factor) + 1);
      settled.emplace_back(position, axis);
    }
}

void Interior::simplify(ArrayRef<Operation *> copy) const {
  std::vector<Access> accesses;
  for (Operation *op : copy)
    llvm::append_range(accesses, Access::under(op));
  for (auto [position, axis] : settled)
    accesses[position].setRule(axis, ir::Rule::Inside);
}

} // namespace hpk::compiler
