// What is known about indices at a place in the program, as integer constraints.
#pragma once

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Linear.h"

#include <map>

namespace hpk::compiler {

/// A union of integer polyhedra that holds every state in which the assumed things are true.
/// What it cannot express it leaves out, so it may fail to prove a truth but proves no falsehood.
///
/// Facts can speak of two iterations of one loop at once: a value defined inside `loop` has an
/// unknown for each iteration, and a value from outside has one for both.
class Facts {
public:
  /// Factors by unknown. Unknown 0 is the constant 1.
  using Form = std::map<unsigned, int64_t>;
  enum Iteration : uint8_t { First, Second };

  explicit Facts(Operation *loop = nullptr) : loop(loop) {}

  /// Assumes the ranges and conditions around `op`.
  void assumeReached(Operation *op, Iteration iteration = First);
  void assume(Value condition, bool truth, Iteration iteration = First);
  void assumeEqual(const Form &lhs, const Form &rhs);

  Form formOf(Value index, Iteration iteration = First);
  Form formOf(const Linear &linear, Iteration iteration = First);
  static Form constant(int64_t value) { return {{0, value}}; }

  bool isImpossible() const;
  bool provesLess(const Form &lhs, const Form &rhs) const;
  bool provesInside(const Form &index, const Form &extent) const {
    return provesLess(constant(-1), index) && provesLess(index, extent);
  }
  bool provesEqual(const Form &lhs, const Form &rhs) const;

private:
  /// Each form is at least 0.
  using Conjunction = SmallVector<Form>;
  using Disjunction = SmallVector<Conjunction>;

  unsigned unknownFor(Value value, Iteration iteration);
  void define(Value value, const Form &self, Iteration iteration);
  void defineDivision(Operation *op, const Form &self, Iteration iteration);
  Disjunction casesOf(Value condition, bool truth, Iteration iteration, int depth);
  Disjunction casesOf(arith::CmpIOp comparison, bool truth, Iteration iteration);
  void add(const Disjunction &more);
  static Disjunction intersect(const Disjunction &lhs, const Disjunction &rhs);
  bool isEmpty(const Conjunction &conjunction) const;

  Operation *loop;
  DenseMap<std::pair<Value, unsigned>, unsigned> unknowns;
  unsigned unknownCount = 1;
  Disjunction cases = {{}};
};

inline bool provesInside(Facts &facts, Access access, unsigned axis) {
  Facts::Form index = facts.formOf(access.index(axis)), extent = facts.formOf(access.extent(axis));
  return facts.provesInside(index, extent);
}

} // namespace hpk::compiler
