// Looks for a point that a program certainly reaches and at which a test fails.
//
// The way to an expression is a path of ranges, conditions, and statements that may leave early.
// The search gives each index real values from the ends of its range, and follows the path only
// where every condition is known to hold. It may miss a point, but it never makes one up. Its one
// assumption is that a range such as `1..N - 1` is not empty, if large sizes make it so.
#pragma once

#include "dsl/check/Symbolic.h"

#include <functional>

namespace hpk::dsl {

class WitnessSearch {
public:
  struct Loop {
    const Range *range;
    /// Null if the order of the values does not matter.
    const Block *sequentialBody;
    bool mayBreak;
  };
  struct Guard {
    const Expr *condition;
    bool holds;
  };
  /// An earlier statement with a `break` or an `assert` in it.
  struct Exit {
    const Stmt *stmt;
  };
  using Step = std::variant<Loop, Guard, Exit>;

  struct Coordinate {
    const Range *range;
    Linear value;
    /// Whether the watched expressions or the conditions depend on it.
    bool matters;
  };
  using Point = std::vector<Coordinate>;
  /// Runs with the indices bound in `symbolic`, and ends the search by returning true.
  using Test = std::function<bool(const Point &)>;

  /// Tries the points that could give `watched` its extreme values.
  void findExtreme(const std::vector<const Expr *> &watched, const Test &test);
  /// Tries neighbouring points of the parallel ranges, all in one step of the sequential ones.
  /// Here a range such as `0..N` is taken to have two values.
  void findNeighbours(const Test &test);

  /// Whether no `assert` on the path rules out what the search has assumed about sizes.
  bool isConsistent();

  std::vector<Step> path;
  Symbolic symbolic{Symbolic::Locals::AreUnknown};

private:
  /// How an index affects what is watched: a Plain one has its extremes at its own.
  enum class Influence : uint8_t { None, Plain, Subtle };

  void noteInfluences(const Expr &root, Influence rootInfluence);
  void deepen(int64_t steps, const Test &test);
  bool follow(size_t position);
  bool iterate(const Loop &loop, size_t position);
  std::vector<Linear> candidates(const Loop &loop, const Linear &begin, const Linear &end,
                                 int64_t step);
  bool goesOn(const Stmt &stmt, bool isReached);
  bool goesOn(const Block &block, bool isReached);

  std::unordered_map<const Variable *, Influence> influences;
  const Test *currentTest = nullptr;
  Point point;
  bool wantsNeighbours = false;
  /// How many values are tried at each end of a Subtle range, and whether some range had more.
  uint64_t width = 1;
  bool hasSkipped = false;
  /// For all searches together, so that a huge program is still checked quickly.
  int64_t totalStepsLeft = 4'000'000;
};

} // namespace hpk::dsl
