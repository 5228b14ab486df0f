// Evaluates checked expressions without running the program, in terms of the unknown sizes.
//
// An integer is a linear form such as `N - 1`. What is not linear, such as `N div 2`, becomes a
// symbol of its own, the same one wherever it comes up. What depends on data has no value.
#pragma once

#include "dsl/check/Fold.h"

#include <map>
#include <unordered_map>

namespace hpk::dsl {

struct Linear {
  int64_t constant = 0;
  /// (symbol, coefficient), in order and without zeros.
  std::vector<std::pair<size_t, int64_t>> terms;

  bool isConstant() const { return terms.empty(); }
  /// `*this + factor * other`, which wraps as i64 does.
  Linear plus(const Linear &other, int64_t factor = 1) const;
  Linear plus(int64_t offset) const { return plus(Linear{offset}); }
  Linear minus(const Linear &other) const { return plus(other, -1); }

  auto operator<=>(const Linear &) const = default;
};

class Symbolic {
public:
  using Known = std::variant<Linear, double>;

  /// What becomes of an index or a `let` that has no known value. A symbol for it is right only
  /// for comparing expressions at one moment of the run.
  enum class Locals : uint8_t { AreSymbols, AreUnknown };
  explicit Symbolic(Locals locals) : locals(locals) {}

  void define(const Variable &let, const ExprPtr &value) { definitions[&let] = value; }
  const Expr *definitionOf(const Variable &let) const;
  void bind(const Variable &variable, Linear value) { bound[&variable] = std::move(value); }
  void unbind(const Variable &variable) { bound.erase(&variable); }

  std::optional<Known> evaluate(const Expr &expr);
  std::optional<Linear> integer(const Expr &expr);
  std::optional<bool> truth(const Expr &expr);
  std::optional<Number> number(const Expr &expr);

  /// Whether it is so for all values of the symbols that agree with the facts.
  bool isNonNegative(const Linear &form) const;
  bool isPositive(const Linear &form) const { return isNonNegative(form.plus(-1)); }
  /// Whether large enough sizes and parameters make it as large as one likes.
  bool grows(const Linear &form) const;
  std::string describe(const Linear &form) const;

  /// Forms that are taken to be at least 0.
  std::vector<Linear> facts;
  /// Each operation takes one step, and nothing has a value once they are used up.
  int64_t stepsLeft = 0;

private:
  struct Symbol {
    std::string text;
    bool isNonNegative, grows;
  };

  std::optional<Known> evaluate(const Use &use);
  std::optional<Known> evaluate(const Lookup &lookup, Element type);
  std::optional<Known> evaluate(const Convert &convert);
  std::optional<Known> evaluate(const Apply &apply, Element type);
  std::optional<Known> evaluateLazily(const Apply &apply);
  std::optional<Known> combine(Operator op, const Linear &a, const Linear &b);
  std::optional<bool> compare(Operator op, const Linear &a, const Linear &b) const;
  bool accumulate(const Reduction &reduction, size_t level, Number &total);
  Linear symbolFor(const Variable &variable);
  Linear symbolFor(Operator op, const Linear &a, const Linear &b);

  Locals locals;
  size_t depth = 0;
  std::unordered_map<const Variable *, ExprPtr> definitions;
  std::unordered_map<const Variable *, Linear> bound;
  std::vector<Symbol> symbols;
  std::map<const Variable *, size_t> variableSymbols;
  std::map<std::tuple<Operator, Linear, Linear>, size_t> operationSymbols;
};

} // namespace hpk::dsl
