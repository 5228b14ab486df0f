// Evaluates checked expressions without running the program, in terms of the unknown sizes.
#include "dsl/check/Symbolic.h"

#include "dsl/check/Build.h"

#include <algorithm>
#include <utility>

namespace hpk::dsl {
namespace {

using Known = Symbolic::Known;

int64_t multiplyAdd(int64_t sum, int64_t a, int64_t b) {
  return static_cast<uint64_t>(sum) + static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
}

Known knownOf(Number number) {
  if (const double *real = std::get_if<double>(&number))
    return *real;
  return Linear{std::get<int64_t>(number)};
}

std::optional<Number> numberOf(const std::optional<Known> &known) {
  if (!known)
    return std::nullopt;
  if (const double *real = std::get_if<double>(&*known))
    return *real;
  const auto &form = std::get<Linear>(*known);
  return form.isConstant() ? std::optional<Number>(form.constant) : std::nullopt;
}

} // namespace

Linear Linear::plus(const Linear &other, int64_t factor) const {
  Linear sum{multiplyAdd(constant, other.constant, factor), terms};
  for (auto [symbol, coefficient] : other.terms) {
    auto term = std::lower_bound(sum.terms.begin(), sum.terms.end(), std::pair(symbol, INT64_MIN));
    if (term == sum.terms.end() || term->first != symbol)
      term = sum.terms.emplace(term, symbol, 0);
    term->second = multiplyAdd(term->second, coefficient, factor);
    if (term->second == 0)
      sum.terms.erase(term);
  }
  return sum;
}

const Expr *Symbolic::definitionOf(const Variable &let) const {
  auto found = definitions.find(&let);
  return found == definitions.end() ? nullptr : found->second.get();
}

std::optional<Known> Symbolic::evaluate(const Expr &expr) {
  // A chain of `let`s has no limit of its own.
  constexpr size_t deepest = 512;
  if (--stepsLeft < 0 || depth >= deepest)
    return std::nullopt;
  using Result = std::optional<Known>;
  ++depth;
  Result result =
      std::visit(Overloaded{[](const Constant &node) -> Result { return knownOf(node.value); },
                            [](const Read &) -> Result { return std::nullopt; },
                            [&](const Use &node) { return evaluate(node); },
                            [&](const Convert &node) { return evaluate(node); },
                            [&](const Lookup &node) { return evaluate(node, expr.type); },
                            [&](const Apply &node) { return evaluate(node, expr.type); },
                            [&](const Reduction &node) -> Result {
                              Number total = emptyValueOf(node.kind, expr.type);
                              if (!accumulate(node, 0, total))
                                return std::nullopt;
                              return knownOf(foldConversion(expr.type, total));
                            }},
                 expr.node);
  --depth;
  return result;
}

std::optional<Linear> Symbolic::integer(const Expr &expr) {
  std::optional<Known> known = evaluate(expr);
  return known ? std::optional(std::get<Linear>(std::move(*known))) : std::nullopt;
}

std::optional<Number> Symbolic::number(const Expr &expr) { return numberOf(evaluate(expr)); }

std::optional<bool> Symbolic::truth(const Expr &expr) {
  std::optional<Number> known = number(expr);
  return known ? std::optional(std::get<int64_t>(*known) != 0) : std::nullopt;
}

std::optional<Known> Symbolic::evaluate(const Use &use) {
  const Variable &variable = *use.variable;
  if (auto found = bound.find(&variable); found != bound.end())
    return found->second;
  if (const Expr *definition = definitionOf(variable))
    if (std::optional<Known> value = evaluate(*definition))
      return value;

  using Kind = Variable::Kind;
  bool isGiven = variable.kind == Kind::Size || variable.kind == Kind::In;
  bool isLocal = variable.kind == Kind::Index || variable.kind == Kind::Let;
  if (isInteger(variable.element) && (isGiven || (isLocal && locals == Locals::AreSymbols)))
    return symbolFor(variable);
  return std::nullopt;
}

std::optional<Known> Symbolic::evaluate(const Lookup &lookup, Element type) {
  std::vector<int64_t> indices;
  for (const ExprPtr &index : lookup.indices) {
    std::optional<Number> value = number(*index);
    if (!value)
      return std::nullopt;
    indices.push_back(std::get<int64_t>(*value));
  }
  std::optional<Number> entry = entryOf(*lookup.table, indices);
  return entry ? std::optional(knownOf(foldConversion(type, *entry))) : std::nullopt;
}

std::optional<Known> Symbolic::evaluate(const Convert &convert) {
  std::optional<Known> operand = evaluate(*convert.operand);
  if (std::optional<Number> value = numberOf(operand))
    return knownOf(foldConversion(convert.to, *value));
  return convert.to == Element::I64 ? operand : std::nullopt;
}

std::optional<Known> Symbolic::evaluateLazily(const Apply &apply) {
  std::optional<bool> first = truth(*apply.operands[0]);
  if (apply.op == Operator::Select)
    return first ? evaluate(*apply.operands[*first ? 1 : 2]) : std::nullopt;
  bool decisive = apply.op == Operator::Or;
  if (first == decisive)
    return Linear{decisive};
  std::optional<bool> second = truth(*apply.operands[1]);
  if (second == decisive || (first && second))
    return Linear{*second};
  return std::nullopt;
}

std::optional<Known> Symbolic::evaluate(const Apply &apply, Element type) {
  if (apply.op == Operator::Select || apply.op == Operator::And || apply.op == Operator::Or)
    return evaluateLazily(apply);
  std::optional<Known> a = evaluate(*apply.operands[0]);
  std::optional<Known> b = a && apply.operands.size() > 1 ? evaluate(*apply.operands[1]) : a;
  if (!b)
    return std::nullopt;
  std::optional<Number> first = numberOf(a), second = numberOf(b);
  if (!first || !second)
    return combine(apply.op, std::get<Linear>(*a), std::get<Linear>(*b));
  const Number operands[] = {*first, *second};
  std::optional<Number> result = fold(apply.op, type, operands);
  return result ? std::optional(knownOf(*result)) : std::nullopt;
}

std::optional<Known> Symbolic::combine(Operator op, const Linear &a, const Linear &b) {
  switch (op) {
  case Operator::Negate: return Linear().minus(a);
  case Operator::Add: return a.plus(b);
  case Operator::Subtract: return a.minus(b);
  case Operator::Abs: return combine(Operator::Max, a, Linear().minus(a));
  case Operator::Multiply:
    if (a.isConstant() || b.isConstant())
      return a.isConstant() ? Linear().plus(b, a.constant) : Linear().plus(a, b.constant);
    return symbolFor(op, std::min(a, b), std::max(a, b));
  case Operator::Min:
  case Operator::Max:
    if (isNonNegative(a.minus(b)))
      return op == Operator::Max ? a : b;
    if (isNonNegative(b.minus(a)))
      return op == Operator::Max ? b : a;
    return symbolFor(op, std::min(a, b), std::max(a, b));
  case Operator::FloorDivide:
  case Operator::Modulo:
    if (isNonNegative(a) && isPositive(b.minus(a)))
      return op == Operator::Modulo ? a : Linear();
    return symbolFor(op, a, b);
  default:
    std::optional<bool> holds = compare(op, a, b);
    return holds ? std::optional<Known>(Linear{*holds}) : std::nullopt;
  }
}

std::optional<bool> Symbolic::compare(Operator op, const Linear &a, const Linear &b) const {
  auto decide = [&](const Linear &atLeastZero) -> std::optional<bool> {
    if (isNonNegative(atLeastZero))
      return true;
    return isPositive(Linear().minus(atLeastZero)) ? std::optional(false) : std::nullopt;
  };
  switch (op) {
  case Operator::Less: return decide(b.minus(a).plus(-1));
  case Operator::LessEqual: return decide(b.minus(a));
  case Operator::Greater: return decide(a.minus(b).plus(-1));
  case Operator::GreaterEqual: return decide(a.minus(b));
  default:
    if (a == b || isPositive(a.minus(b)) || isPositive(b.minus(a)))
      return (a == b) == (op == Operator::Equal);
    return std::nullopt;
  }
}

bool Symbolic::accumulate(const Reduction &reduction, size_t level, Number &total) {
  if (level == reduction.ranges.size()) {
    std::optional<Number> term = number(*reduction.body);
    if (term) {
      const Number operands[] = {total, *term};
      Element type = reduction.body->type;
      total = *fold(combinerOf(reduction.kind), isFloat(type) ? Element::F64 : type, operands);
    }
    return term.has_value();
  }

  const Range &range = reduction.ranges[level];
  std::optional<Number> begin = number(*range.begin), end = number(*range.end),
                        step = number(*range.step);
  if (!begin || !end || !step || std::get<int64_t>(*step) < 1)
    return false;
  bool isKnown = true;
  for (int64_t index = std::get<int64_t>(*begin); isKnown && index < std::get<int64_t>(*end);) {
    bind(*range.index, Linear{index});
    isKnown = accumulate(reduction, level + 1, total);
    if (__builtin_add_overflow(index, std::get<int64_t>(*step), &index))
      break;
  }
  unbind(*range.index);
  return isKnown;
}

Linear Symbolic::symbolFor(const Variable &variable) {
  auto [entry, isNew] = variableSymbols.emplace(&variable, symbols.size());
  bool isSize = variable.kind == Variable::Kind::Size;
  if (isNew)
    symbols.push_back({variable.name, isSize, isSize || variable.kind == Variable::Kind::In});
  return {0, {{entry->second, 1}}};
}

Linear Symbolic::symbolFor(Operator op, const Linear &a, const Linear &b) {
  auto [entry, isNew] = operationSymbols.emplace(std::tuple(op, a, b), symbols.size());
  if (isNew) {
    constexpr size_t longestText = 60;
    auto operand = [&](const Linear &form) {
      bool isSum = form.terms.size() + (form.constant != 0 ? 1 : 0) > 1;
      return isSum ? "(" + describe(form) + ")" : describe(form);
    };
    std::string text;
    if (op == Operator::Min || op == Operator::Max)
      text = (op == Operator::Min ? "min(" : "max(") + describe(a) + ", " + describe(b) + ")";
    else if (op == Operator::Multiply)
      text = operand(a) + "*" + operand(b);
    else
      text = "(" + operand(a) + (op == Operator::Modulo ? " % " : " div ") + operand(b) + ")";
    // The symbol outlives the facts of the moment, so it must not rest on them.
    std::vector<Linear> setAside = std::exchange(facts, {});
    bool keepsGrowing = op == Operator::FloorDivide ? b.isConstant() && b.constant > 0
                                                    : op == Operator::Multiply && grows(b);
    symbols.push_back({text.size() > longestText ? "(...)" : text,
                       isNonNegative(a) && isNonNegative(b), grows(a) && keepsGrowing});
    facts = std::move(setAside);
  }
  return {0, {{entry->second, 1}}};
}

bool Symbolic::isNonNegative(const Linear &form) const {
  auto isPlainlySo = [&](const Linear &sum) {
    return sum.constant >= 0 && std::all_of(sum.terms.begin(), sum.terms.end(), [&](auto term) {
             return term.second > 0 && symbols[term.first].isNonNegative;
           });
  };
  if (form.isConstant() || isPlainlySo(form))
    return isPlainlySo(form);
  // With the fact N - 1 >= 0, the form 2*N - 1 is twice that fact and 1 more.
  return std::any_of(facts.begin(), facts.end(), [&](const Linear &fact) {
    int64_t times = std::max<int64_t>(1, form.terms[0].second / fact.terms[0].second);
    return isPlainlySo(form.plus(fact, -times));
  });
}

bool Symbolic::grows(const Linear &form) const {
  return !form.isConstant() && std::all_of(form.terms.begin(), form.terms.end(), [&](auto term) {
    return term.second > 0 && symbols[term.first].grows;
  });
}

std::string Symbolic::describe(const Linear &form) const {
  std::string text;
  auto append = [&](const std::string &term) {
    text += text.empty() || term.starts_with('-') ? term : "+" + term;
  };
  for (auto [symbol, coefficient] : form.terms) {
    std::string factor = coefficient == -1 ? "-" : std::to_string(coefficient) + "*";
    append((coefficient == 1 ? "" : factor) + symbols[symbol].text);
  }
  if (form.constant != 0 || text.empty())
    append(std::to_string(form.constant));
  return text;
}

} // namespace hpk::dsl
