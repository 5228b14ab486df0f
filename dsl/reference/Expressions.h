// Expressions as closures over the variables, so that names are looked up once and not per cell.
#pragma once

#include "dsl/reference/Storage.h"

#include <functional>
#include <span>

namespace hpk::dsl::reference {

using Formula = std::function<Value()>;

Formula formulaOf(const ExprPtr &expr, Variables &variables);
std::vector<Formula> formulasOf(const std::vector<ExprPtr> &exprs, Variables &variables);

/// The subscripts of one read or write, and how to report one that is out of bounds.
struct Subscripts {
  std::vector<Formula> indices;
  std::string name;
  const char *verb; ///< "read" or "written"
  SourceRange where;

  /// The row-major position of the cell, which must lie inside `shape`.
  int64_t cellIn(const std::vector<int64_t> &shape) const;
  [[noreturn]] void failOutside(size_t axis, int64_t index, int64_t extent) const;
};

/// Ranges that lie one inside the other, the first outermost.
class Nest {
public:
  Nest(std::span<const Range> ranges, Variables &variables);

  /// Calls `body` with the indices set to each point in turn, for as long as it returns true.
  bool forEach(const std::function<bool()> &body, size_t depth = 0) const;

private:
  struct Level {
    Value *index;
    Formula begin, end, step;
    bool reverse;
    SourceRange whereStep;
    /// Whether it is made of constants and sizes, and so cannot fail.
    bool isFixed;
  };
  std::vector<Level> levels;
};

} // namespace hpk::dsl::reference
