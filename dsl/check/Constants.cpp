// Works out literals, `const` declarations and tables.
#include "dsl/check/Checker.h"
#include "dsl/check/Faults.h"

#include <algorithm>
#include <charconv>

namespace hpk::dsl {
namespace {

template <typename T>
std::optional<T> parseNumber(std::string_view text) {
  T value{};
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc())
    return std::nullopt;
  return value;
}

template <typename T>
std::vector<T> numbersOf(const std::vector<Value> &entries, Element type) {
  std::vector<T> numbers;
  numbers.reserve(entries.size());
  for (const Value &entry : entries)
    numbers.push_back(std::get<T>(foldConversion(type, as<Constant>(*entry.expr)->value)));
  return numbers;
}

} // namespace

Value Checker::checkLiteral(Token literal, bool isNegated, SourceRange where) {
  if (literal.kind == Token::Kind::Keyword)
    return {build::constant(Element::Bool, int64_t{literal.text() == "true"}, where)};

  // The lowest i64 can only be read together with its sign.
  std::string text = (isNegated ? "-" : "") + literal.string();
  if (text.find_first_of(".eE") == std::string::npos) {
    if (std::optional<int64_t> value = parseNumber<int64_t>(text))
      return Value::weak(build::integer(*value, where));
    error(where, code(text) + " does not fit in i64").help("add `.0` to make it a float");
  } else if (std::optional<double> value = parseNumber<double>(text)) {
    return Value::weak(build::constant(Element::F64, *value, where));
  } else {
    error(where, code(text) + " is beyond the range of f64");
  }
  return {};
}

Value Checker::valueOfConst(const Global &constant, SourceRange use) {
  if (auto known = constants.find(&constant); known != constants.end())
    return known->second;

  Value value;
  Override hoisting(mayHoist, false);
  Override dead(isDead, false);
  expand(constant, use, [&] {
    value = checkConstant(constant.as<syntax::Const>()->value, constant.name.text());
    if (value && isOverridden(constant))
      value = overrideConst(constant.name, value);
  });
  return constants[&constant] = value;
}

Value Checker::foldWithin(int64_t steps, const Value &value) {
  constexpr int64_t stepsPerOperation = 20;
  symbolic.stepsLeft = steps;
  std::optional<Number> number = symbolic.number(*value.expr);
  spend((steps - symbolic.stepsLeft) / stepsPerOperation, value.where);
  if (!number)
    return {};
  ExprPtr constant = build::constant(value.type(), *number, value.where);
  Value folded = value.isWeak ? Value::weak(constant) : Value{constant};
  folded.where = value.where;
  return folded;
}

Value Checker::checkConstant(const syntax::Expr &expr, std::string_view name) {
  if (expr.kind == syntax::Expr::Kind::Table)
    return checkTable(expr, name);
  Value value = check(expr);
  if (!value || value.isArray() || as<Constant>(*value.expr))
    return value;

  if (Value folded = foldWithin(limits::constantSteps, value))
    return folded;
  size_t errorsBefore = diagnostics.errorCount();
  findFaults(*value.expr, diagnostics);
  if (diagnostics.errorCount() == errorsBefore)
    error(expr.where, "cannot work out " + code(name) + " at compile time")
        .help("it fails or takes too many steps; compute it in a kernel, with `let`");
  return {};
}

bool Checker::gatherEntries(const syntax::Expr &expr, const std::vector<int64_t> &shape,
                            size_t axis, std::vector<Value> &entries) {
  bool isRow = expr.kind == syntax::Expr::Kind::Table;
  if (axis == shape.size()) {
    if (isRow)
      error(expr.where, "expected a number here, as in the table's first row");
    entries.push_back(isRow ? Value() : requireScalar(checkConstant(expr, expr.where.text())));
    return static_cast<bool>(entries.back());
  }
  if (!isRow || std::cmp_not_equal(expr.operands.size(), shape[axis])) {
    error(expr.where, "expected a row of " + counted(shape[axis], "entry", "entries") +
                          " here, like the table's first");
    return false;
  }
  bool isValid = true;
  for (const syntax::Expr &entry : expr.operands)
    isValid &= gatherEntries(entry, shape, axis + 1, entries);
  return isValid;
}

Value Checker::checkTable(const syntax::Expr &expr, std::string_view name) {
  Table table{std::string(name)};
  for (const auto *row = &expr; row->kind == syntax::Expr::Kind::Table; row = &row->operands[0])
    table.shape.push_back(row->operands.size());
  std::vector<Value> entries;
  if (!requireRank(table.shape.size(), expr.where) || !gatherEntries(expr, table.shape, 0, entries))
    return {};

  Element type = entries[0].type() == Element::Bool ? Element::Bool : Element::I64;
  bool isWide = false;
  for (const Value &entry : entries) {
    if ((entry.type() == Element::Bool) != (type == Element::Bool)) {
      error(entry.where, "a table holds either numbers or bools, not both");
      return {};
    }
    type = isFloat(entry.type()) ? Element::F64 : type;
    isWide |= !fitsI32(integerValue(entry.expr).value_or(0));
  }
  if (isFloat(type))
    table.values = numbersOf<double>(entries, type);
  else
    table.values = numbersOf<int64_t>(entries, type);

  const Table &kept = *program.tables.emplace_back(std::make_unique<Table>(std::move(table)));
  Exprs indices = placeholderIndices(kept.shape.size(), expr.where);
  Value value =
      Value::weak(build::lookup(type, kept, indices, expr.where), isWide && !isFloat(type));
  for (int64_t extent : kept.shape)
    value.shape.push_back(build::integer(extent, expr.where));
  return value;
}

} // namespace hpk::dsl
