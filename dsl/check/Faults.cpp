// Walks a checked program, and asks for a witness at each operation that can fail.
#include "dsl/check/Faults.h"

#include "dsl/check/Advice.h"
#include "dsl/check/Build.h"
#include "dsl/check/Witness.h"

#include <algorithm>
#include <set>

namespace hpk::dsl {
namespace {

using Point = WitnessSearch::Point;

bool mayBreak(const Stmt &stmt) {
  bool found = as<Break>(stmt) != nullptr;
  if (as<If>(stmt))
    forEachChild(stmt, [&](const Stmt &child) { found = found || mayBreak(child); });
  return found;
}

bool mayLeaveEarly(const Stmt &stmt) {
  bool found = as<Break>(stmt) || as<Assert>(stmt);
  if (as<If>(stmt) || as<Call>(stmt))
    forEachChild(stmt, [&](const Stmt &child) { found = found || mayLeaveEarly(child); });
  return found;
}

bool isWithin(SourceRange inner, SourceRange outer) {
  return inner.file == outer.file && inner.begin >= outer.begin && inner.end <= outer.end;
}

void gatherSetTargets(const Stmt &stmt, std::set<const Variable *> &targets) {
  if (const auto *assign = as<Assign>(stmt); assign && !assign->adds)
    targets.insert(assign->target);
  forEachChild(stmt, [&](const Stmt &child) { gatherSetTargets(child, targets); });
}

/// Whether the points differ in a range that both lie in.
bool areApart(const Point &a, const Point &b) {
  for (size_t n = 0; n < std::min(a.size(), b.size()) && a[n].range == b[n].range; ++n)
    if (a[n].value != b[n].value)
      return true;
  return false;
}

/// An assignment at one point of its ranges.
struct Writer {
  const Assign *assign;
  Point point;
};

/// One axis of a read, a write or a table lookup.
struct Access {
  std::string_view name;
  SourceRange where;
  const Expr &index, &extent;
  bool isWrite;
  /// The array, if a boundary rule on it would make the access legal.
  const Variable *ruleless;
};

class FaultFinder {
public:
  explicit FaultFinder(Diagnostics &diagnostics) : diagnostics(diagnostics) {}

  void assume(const Variable &scalar, int64_t value) {
    symbolic.bind(scalar, {std::get<int64_t>(foldConversion(scalar.element, value))});
  }

  void visit(const Block &block) {
    size_t length = search.path.size();
    for (const Stmt &stmt : block) {
      statement = stmt.where;
      std::visit([&](const auto &node) { visitNode(node, stmt); }, stmt.node);
      if (mayLeaveEarly(stmt))
        search.path.emplace_back(WitnessSearch::Exit{&stmt});
    }
    search.path.resize(length);
  }

  void visit(const Expr &expr) {
    const auto *apply = as<Apply>(expr);
    if (apply && (apply->op == Operator::Select || apply->op == Operator::And ||
                  apply->op == Operator::Or)) {
      const Expr &condition = *apply->operands[0];
      visit(condition);
      visitIf(condition, apply->op != Operator::Or, *apply->operands[1]);
      if (apply->op == Operator::Select)
        visitIf(condition, false, *apply->operands[2]);
    } else if (const auto *reduction = as<Reduction>(expr)) {
      visitOver(reduction->ranges, *reduction->body);
    } else {
      forEachOperand(expr, [&](const Expr &operand) { visit(operand); });
      checkOperation(expr);
    }
  }

private:
  template <typename Body>
  void visitIf(const Expr &condition, bool holds, const Body &body) {
    search.path.emplace_back(WitnessSearch::Guard{&condition, holds});
    visit(body);
    search.path.pop_back();
  }

  void enter(const WitnessSearch::Loop &loop) {
    for (const ExprPtr &bound : {loop.range->begin, loop.range->end, loop.range->step})
      visit(*bound);
    requireAtLeast(1, *loop.range->step, "the step of a range must be at least 1");
    search.path.emplace_back(loop);
  }

  template <typename Body>
  void visitOver(const std::vector<Range> &ranges, const Body &body) {
    for (const Range &range : ranges)
      enter({&range, nullptr, false});
    visit(body);
    search.path.resize(search.path.size() - ranges.size());
  }

  template <typename Node>
  void visitNode(const Node &, const Stmt &stmt) {
    forEachExpr(stmt, [&](const Expr &expr) { visit(expr); });
  }

  void visitNode(const Let &let, const Stmt &) {
    visit(*let.value);
    symbolic.define(*let.variable, let.value);
  }

  void visitNode(const Declare &declare, const Stmt &) {
    for (const ExprPtr &extent : declare.variable->shape)
      requireAtLeast(0, *extent, "an extent cannot be negative");
  }

  void visitNode(const Assign &assign, const Stmt &stmt) {
    forEachExpr(stmt, [&](const Expr &expr) { visit(expr); });
    for (size_t axis = 0; axis < assign.indices.size(); ++axis)
      checkAccess({assign.name, assign.where, *assign.indices[axis], *assign.target->shape[axis],
                   true, nullptr});
    if (foralls > 0 && setTargets.contains(assign.target))
      checkCollisions(assign);
    if (std::optional<std::string> advice = adviceOnCopy(assign))
      copies[assign.target] = *advice;
  }

  void visitNode(const Forall &forall, const Stmt &stmt) {
    if (foralls++ == 0) {
      writers.clear();
      setTargets.clear();
      gatherSetTargets(stmt, setTargets);
    }
    for (const Range &range : forall.ranges)
      parallelIndices.insert(range.index);
    visitOver(forall.ranges, forall.body);
    --foralls;
  }

  void visitNode(const For &loop, const Stmt &) {
    enter({&loop.range, &loop.body, std::any_of(loop.body.begin(), loop.body.end(), mayBreak)});
    visit(loop.body);
    search.path.pop_back();
  }

  void visitNode(const While &loop, const Stmt &) {
    visit(*loop.condition);
    visitIf(*loop.condition, true, loop.body);
  }

  void visitNode(const If &branch, const Stmt &) {
    visit(*branch.condition);
    visitIf(*branch.condition, true, branch.then);
    visitIf(*branch.condition, false, branch.otherwise);
  }

  void visitNode(const Call &call, const Stmt &stmt) {
    Diagnostics::Inside inside(diagnostics, stmt.where, call.kernel);
    ++calls;
    visit(call.body);
    --calls;
  }

  void checkOperation(const Expr &expr) {
    if (const auto *read = as<Read>(expr)) {
      // A temporary, such as that of `A * x`, has no declaration to put a rule on.
      bool isNamed = read->array->where.text() == read->array->name;
      for (size_t axis = 0; axis < read->indices.size(); ++axis)
        if (read->boundaries[axis].rule == Boundary::Rule::None)
          checkAccess({read->name, expr.where, *read->indices[axis], *read->array->shape[axis],
                       false, isNamed ? read->array : nullptr});
    } else if (const auto *lookup = as<Lookup>(expr)) {
      for (size_t axis = 0; axis < lookup->indices.size(); ++axis) {
        ExprPtr extent = build::integer(lookup->table->shape[axis], expr.where);
        checkAccess(
            {lookup->table->name, expr.where, *lookup->indices[axis], *extent, false, nullptr});
      }
    } else if (const auto *apply = as<Apply>(expr); apply && isInteger(expr.type)) {
      if (apply->op == Operator::FloorDivide || apply->op == Operator::Modulo)
        checkDivisor(apply->operands[1]);
    }
  }

  std::string describe(const Point &point) const {
    std::vector<std::string> values;
    for (const WitnessSearch::Coordinate &coordinate : point)
      if (coordinate.matters)
        values.push_back(coordinate.range->index->name + " = " +
                         symbolic.describe(coordinate.value));
    return values.empty() ? "" : " when " + joined(values);
  }

  Diagnostic &report(SourceRange where, std::string text) {
    reported.emplace(where.file, where.begin);
    Diagnostic &diagnostic = diagnostics.error(where, std::move(text));
    if (statement.file && !isWithin(where, statement))
      diagnostic.note(statement, "in this statement");
    return diagnostic;
  }

  /// Searches, unless the value comes from data or the place has an error already.
  void findExtreme(const std::vector<const Expr *> &watched, SourceRange where,
                   const WitnessSearch::Test &test) {
    if (!reported.contains({where.file, where.begin}) && !contains(*watched[0], readsMemory))
      search.findExtreme(watched, test);
  }

  void requireAtLeast(int64_t least, const Expr &expr, const std::string &rule) {
    findExtreme({&expr}, expr.where, [&](const Point &point) {
      std::optional<Linear> value = symbolic.integer(expr);
      if (!value || !symbolic.isPositive(Linear{least}.minus(*value)) || !search.isConsistent())
        return false;
      report(expr.where, rule + ", but this is " + symbolic.describe(*value) + describe(point));
      return true;
    });
  }

  void checkDivisor(const ExprPtr &divisor) {
    if (integerValue(divisor).value_or(0) != 0)
      return;
    // Unlike an extreme, a zero may lie anywhere in a range.
    ExprPtr isZero =
        build::make(Element::Bool, divisor->where,
                    Apply{Operator::Equal,
                          {divisor, build::constant(divisor->type, int64_t{0}, divisor->where)}});
    findExtreme({isZero.get()}, divisor->where, [&](const Point &point) {
      if (symbolic.truth(*isZero) != true || !search.isConsistent())
        return false;
      report(divisor->where, "integer division by zero" + describe(point));
      return true;
    });
  }

  void checkAccess(const Access &access) {
    SourceRange where =
        isWithin(access.index.where, access.where) ? access.index.where : access.where;
    findExtreme({&access.index, &access.extent}, where, [&](const Point &point) {
      std::optional<Linear> index = symbolic.integer(access.index),
                            extent = symbolic.integer(access.extent);
      if (!index)
        return false;
      bool isBefore = symbolic.isNonNegative(Linear{-1}.minus(*index));
      bool isPast = extent && (index->isConstant() && extent->isConstant()
                                   ? index->constant >= extent->constant
                                   : symbolic.isNonNegative(index->minus(*extent)));
      if ((!isBefore && !isPast) || !search.isConsistent())
        return false;

      Linear distance = isBefore ? Linear().minus(*index) : index->minus(*extent).plus(1);
      std::string cells = distance.isConstant() ? counted(distance.constant, "cell")
                                                : symbolic.describe(distance) + " cells";
      Diagnostic &diagnostic = report(
          where, code(access.name) + " is " + (access.isWrite ? "written " : "read ") + cells +
                     (isBefore ? " before its start" : " past its end") + describe(point));
      if (access.index.where.file && access.index.where.text() == "-1")
        diagnostic.help("indices do not count from the end: the last of N cells is `N - 1`");
      addHelp(diagnostic, access, narrowerRange(access, point, isBefore, distance));
      return true;
    });
  }

  void addHelp(Diagnostic &diagnostic, const Access &access, const std::string &range) const {
    std::string narrowing = range.empty() ? "" : "use " + code(range);
    if (auto copy = copies.find(access.ruleless);
        copy != copies.end() && copy->first->name == access.name)
      diagnostic.help(copy->second, copy->first->where);
    else if (access.ruleless)
      // Inside a call, the rule belongs on the callee's parameter and not on the variable.
      diagnostic.help("add a rule such as `boundary clamp`" +
                          (range.empty() ? "" : ", or " + narrowing),
                      calls == 0 ? access.ruleless->where : SourceRange());
    else if (!range.empty())
      diagnostic.help(narrowing);
  }

  /// `forall i in 0..N-2`, if the subscript is a parallel index and an offset.
  std::string narrowerRange(const Access &access, const Point &point, bool isBefore,
                            const Linear &distance) {
    auto matters = [](const WitnessSearch::Coordinate &coordinate) { return coordinate.matters; };
    if (std::count_if(point.begin(), point.end(), matters) != 1 || !distance.isConstant())
      return "";
    const WitnessSearch::Coordinate &coordinate =
        *std::find_if(point.begin(), point.end(), matters);
    const Range &range = *coordinate.range;
    const auto *apply = as<Apply>(access.index);
    bool isShifted = apply && (apply->op == Operator::Add || apply->op == Operator::Subtract) &&
                     integerValue(apply->operands[1]);
    const auto *use = as<Use>(isShifted ? *apply->operands[0] : access.index);
    std::optional<Linear> begin = symbolic.integer(*range.begin),
                          end = symbolic.integer(*range.end);
    if (!use || use->variable != range.index || !parallelIndices.contains(range.index) || !begin ||
        !end || integerValue(range.step) != 1 ||
        coordinate.value != (isBefore ? *begin : end->plus(-1)))
      return "";

    std::string first = begin->isConstant() && (isBefore || begin->constant == 0)
                            ? std::to_string(begin->constant + (isBefore ? distance.constant : 0))
                            : spell(isBefore ? begin->plus(distance) : *begin, *range.begin);
    return "forall " + range.index->name + " in " + first + ".." +
           (isBefore ? spell(*end, *range.end) : spell(end->minus(distance), access.extent));
  }

  /// `value` in the names that `model` was written with, even if those are bound to numbers.
  std::string spell(const Linear &value, const Expr &model) const {
    const auto *known = as<Constant>(model);
    std::optional<std::string> text;
    if (known && value.isConstant())
      text = spellWithNames(model, value.minus({std::get<int64_t>(known->value)}).constant);
    return text.value_or(symbolic.describe(value));
  }

  void checkCollisions(const Assign &assign) {
    search.findNeighbours([&](const Point &point) {
      std::vector<Linear> cell;
      for (const ExprPtr &index : assign.indices) {
        std::optional<Linear> value = symbolic.integer(*index);
        if (!value)
          return false;
        cell.push_back(std::move(*value));
      }
      auto &[setter, adders] = writers[{assign.target, cell}];
      auto isApart = [&](const Writer &writer) { return areApart(writer.point, point); };
      const Writer *other = nullptr;
      if (setter && (isApart(*setter) || (!assign.adds && setter->assign != &assign)))
        other = &*setter;
      else if (assign.adds)
        adders.push_back({&assign, point});
      else if (auto adder = std::find_if(adders.begin(), adders.end(), isApart);
               adder != adders.end())
        other = &*adder;
      else
        setter = {&assign, point};
      if (!other || !search.isConsistent())
        return false;
      reportCollision(assign, point, *other, cell);
      return true;
    });
  }

  void reportCollision(const Assign &assign, const Point &point, const Writer &other,
                       const std::vector<Linear> &cell) {
    std::vector<std::string> subscripts;
    subscripts.reserve(cell.size());
    for (const Linear &value : cell)
      subscripts.push_back(symbolic.describe(value));
    bool isMixed = assign.adds || other.assign->adds;
    std::string text = code(assign.name + (cell.empty() ? "" : "[" + joined(subscripts) + "]")) +
                       (isMixed ? " is both assigned and added to" : " is assigned twice");
    Diagnostic &diagnostic =
        report(assign.where, other.assign == &assign
                                 ? text + ":" + describe(other.point) + " and" + describe(point)
                                 : text + ": here" + describe(point) + ", and on an earlier line");
    if (other.assign != &assign)
      diagnostic.note(other.assign->where, (isMixed ? "also written here" : "also assigned here") +
                                               describe(other.point));
    diagnostic.help(isMixed ? "all of a `forall` happens at once; put the `=` in a statement of "
                              "its own, before the `forall`"
                            : adviceOnCollision(assign));
  }

  Diagnostics &diagnostics;
  WitnessSearch search;
  Symbolic &symbolic = search.symbolic;
  SourceRange statement;
  size_t foralls = 0, calls = 0;
  std::set<const Variable *> parallelIndices;
  std::set<std::pair<const SourceFile *, uint32_t>> reported;
  /// How to give each copy the boundary rule that it lost.
  std::map<const Variable *, std::string> copies;
  /// What the current outermost Forall sets with `=`, and who has written which cell of that.
  std::set<const Variable *> setTargets;
  struct Writers {
    std::optional<Writer> setter;
    std::vector<Writer> adders;
  };
  std::map<std::pair<const Variable *, std::vector<Linear>>, Writers> writers;
};

} // namespace

void findFaults(const Program &program, const std::map<std::string, int64_t> &knownScalars,
                Diagnostics &diagnostics) {
  FaultFinder finder(diagnostics);
  for (const Parameter &parameter : program.parameters) {
    const Variable &variable = *parameter.variable;
    auto known = knownScalars.find(variable.name);
    if (known != knownScalars.end() && variable.kind == Variable::Kind::In && !variable.isArray() &&
        isInteger(variable.element))
      finder.assume(variable, known->second);
  }
  finder.visit(program.body);
}

void findFaults(const Expr &expr, Diagnostics &diagnostics) {
  FaultFinder(diagnostics).visit(expr);
}

} // namespace hpk::dsl
