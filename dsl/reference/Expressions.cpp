// The value of each kind of expression.
#include "dsl/reference/Expressions.h"

#include <algorithm>

namespace hpk::dsl::reference {
namespace {

int64_t modulo(int64_t index, int64_t period) {
  int64_t remainder = index % period;
  return remainder < 0 ? remainder + period : remainder;
}

/// The cell that stands in for `index`, on an axis that is not empty.
int64_t foldInside(Boundary::Rule rule, int64_t index, int64_t extent) {
  if (rule == Boundary::Rule::Clamp || extent == 1)
    return std::clamp<int64_t>(index, 0, extent - 1);
  if (rule == Boundary::Rule::Periodic)
    return modulo(index, extent);
  // a b c d mirrors into a b c d c b, again and again.
  int64_t period = 2 * (extent - 1), phase = modulo(index, period);
  return phase < extent ? phase : period - phase;
}

struct BoundedRead {
  const Storage *array;
  Subscripts subscripts;
  std::vector<Boundary::Rule> rules;
  std::vector<Formula> constants;

  Value operator()() const {
    const Formula *constant = nullptr;
    std::optional<std::pair<size_t, int64_t>> onEmptyAxis;
    uint64_t cell = 0;
    for (size_t axis = 0; axis < rules.size(); ++axis) {
      int64_t index = subscripts.indices[axis]().integer, extent = array->shape[axis];
      if (index < 0 || index >= extent) {
        if (rules[axis] == Boundary::Rule::None)
          subscripts.failOutside(axis, index, extent);
        if (rules[axis] == Boundary::Rule::Constant)
          constant = constant ? constant : &constants[axis];
        else if (extent > 0)
          index = foldInside(rules[axis], index, extent);
        else if (!onEmptyAxis)
          onEmptyAxis = {axis, index};
      }
      cell = cell * extent + index;
    }
    if (constant)
      return (*constant)();
    if (onEmptyAxis)
      subscripts.failOutside(onEmptyAxis->first, onEmptyAxis->second, 0);
    return array->read(cell);
  }
};

Value valueOf(int64_t number) { return {.integer = number}; }
Value valueOf(double number) { return {.real = number}; }

/// Makes the formula of one node, whose type and place are those of `expr`.
struct FormulaMaker {
  const Expr &expr;
  Variables &variables;
  /// Steps of f32 are otherwise kept in f64. On the way to an integer that would change counts, and
  /// the shapes of arguments.
  bool roundsEachStep = false;

  Formula operandOf(const ExprPtr &operand, bool rounds) const {
    Formula exact = std::visit(FormulaMaker{*operand, variables, rounds}, operand->node);
    if (!rounds || operand->type != Element::F32)
      return exact;
    return [exact] { return convert(exact(), Element::F64, Element::F32); };
  }

  Formula operator()(const Constant &constant) const {
    Value value = std::visit([](auto number) { return valueOf(number); }, constant.value);
    return [value] { return value; };
  }

  Formula operator()(const Use &use) const {
    return [value = &variables[use.variable].scalar] { return *value; };
  }

  Formula operator()(const Read &read) const {
    BoundedRead formula{&variables[read.array],
                        {formulasOf(read.indices, variables), read.name, "read", expr.where}};
    for (const Boundary &boundary : read.boundaries) {
      formula.rules.push_back(boundary.rule);
      formula.constants.push_back(boundary.value ? formulaOf(boundary.value, variables) : nullptr);
    }
    return formula;
  }

  Formula operator()(const Lookup &lookup) const {
    const Table *table = lookup.table;
    Subscripts subscripts{formulasOf(lookup.indices, variables), table->name, "read", expr.where};
    return [table, subscripts = std::move(subscripts), type = expr.type] {
      int64_t cell = subscripts.cellIn(table->shape);
      if (const auto *reals = std::get_if<std::vector<double>>(&table->values))
        return convert(valueOf((*reals)[cell]), Element::F64, type);
      const auto &integers = std::get<std::vector<int64_t>>(table->values);
      return convert(valueOf(integers[cell]), Element::I64, type);
    };
  }

  Formula operator()(const Apply &node) const {
    std::vector<Formula> operands;
    operands.reserve(node.operands.size());
    for (const ExprPtr &operand : node.operands)
      operands.push_back(operandOf(operand, roundsEachStep));
    Operator op = node.op;
    Element type = node.operands.front()->type;
    if (op == Operator::Select)
      return [x = std::move(operands)] { return x[0]().integer ? x[1]() : x[2](); };
    if (op == Operator::And)
      return [x = std::move(operands)] { return x[0]().integer ? x[1]() : Value{0}; };
    if (op == Operator::Or)
      return [x = std::move(operands)] { return x[0]().integer ? Value{1} : x[1](); };

    bool dividesIntegers =
        (op == Operator::FloorDivide || op == Operator::Modulo) && !isFloat(type);
    return [x = std::move(operands), op, type, dividesIntegers, where = expr.where] {
      Value a = x[0](), b = x.size() > 1 ? x[1]() : a;
      if (dividesIntegers && b.integer == 0)
        throw Failure(where, "integer division by zero");
      return apply(op, type, a, b);
    };
  }

  Formula operator()(const Convert &node) const {
    return [operand = operandOf(node.operand, roundsEachStep || isInteger(node.to)),
            from = node.operand->type, to = node.to] { return convert(operand(), from, to); };
  }

  Formula operator()(const Reduction &node) const {
    Operator op = node.kind == Reduction::Kind::Sum   ? Operator::Add
                  : node.kind == Reduction::Kind::Max ? Operator::Max
                                                      : Operator::Min;
    return [nest = Nest(node.ranges, variables), term = formulaOf(node.body, variables), op,
            type = expr.type, identity = identityOf(node.kind, expr.type)] {
      Value total = identity;
      nest.forEach([&] {
        total = apply(op, type, total, term());
        return true;
      });
      return total;
    };
  }
};

} // namespace

Formula formulaOf(const ExprPtr &expr, Variables &variables) {
  return std::visit(FormulaMaker{*expr, variables}, expr->node);
}

std::vector<Formula> formulasOf(const std::vector<ExprPtr> &exprs, Variables &variables) {
  std::vector<Formula> formulas;
  formulas.reserve(exprs.size());
  for (const ExprPtr &expr : exprs)
    formulas.push_back(formulaOf(expr, variables));
  return formulas;
}

int64_t Subscripts::cellIn(const std::vector<int64_t> &shape) const {
  int64_t cell = 0;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    int64_t index = indices[axis]().integer;
    if (index < 0 || index >= shape[axis])
      failOutside(axis, index, shape[axis]);
    cell = cell * shape[axis] + index;
  }
  return cell;
}

void Subscripts::failOutside(size_t axis, int64_t index, int64_t extent) const {
  throw Failure(where, "`" + name + "` is " + verb + " at index " + std::to_string(index) +
                           " of axis " + std::to_string(axis) + ", which has " +
                           std::to_string(extent) + " cells");
}

static bool isFixed(const ExprPtr &expr) {
  const auto *use = std::get_if<Use>(&expr->node);
  return use ? use->variable->kind == Variable::Kind::Size
             : std::holds_alternative<Constant>(expr->node);
}

Nest::Nest(std::span<const Range> ranges, Variables &variables) {
  for (const Range &range : ranges)
    levels.push_back({&variables[range.index].scalar, formulaOf(range.begin, variables),
                      formulaOf(range.end, variables), formulaOf(range.step, variables),
                      range.reverse, range.step->where,
                      isFixed(range.begin) && isFixed(range.end) && isFixed(range.step)});
}

bool Nest::forEach(const std::function<bool()> &body, size_t depth) const {
  if (depth == levels.size())
    return body();
  const Level &level = levels[depth];
  int64_t begin = level.begin().integer, end = level.end().integer, step = level.step().integer;
  if (step < 1)
    throw Failure(level.whereStep,
                  "the step is " + std::to_string(step) + ", but must be positive");
  // An empty array may have long axes before its empty one.
  for (const Level &inner : std::span(levels).subspan(depth + 1)) {
    if (!inner.isFixed || inner.step().integer < 1)
      break;
    if (inner.end().integer <= inner.begin().integer)
      return true;
  }
  // Unsigned, since the distance between two i64 need not be one.
  uint64_t count = begin < end ? (static_cast<uint64_t>(end) - begin - 1) / step + 1 : 0;
  for (uint64_t done = 0; done < count; ++done) {
    level.index->integer = begin + (level.reverse ? count - 1 - done : done) * step;
    if (!forEach(body, depth + 1))
      return false;
  }
  return true;
}

} // namespace hpk::dsl::reference
