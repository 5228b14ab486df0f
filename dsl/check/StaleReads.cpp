// Warns where a `forall` reads a cell that one of its earlier lines assigned.
//
//   forall i in 0..N { a[i] = 2 * x[i]; b[i] = a[i]; }
//
// The read finds the old `a[i]`, which is seldom what someone who knows C meant.
#include "dsl/check/StaleReads.h"

#include "dsl/check/Build.h"

#include <algorithm>

namespace hpk::dsl {
namespace {

using Assigned = std::vector<const Assign *>;

bool readsTargetOf(const Expr &expr, const Assign &assign) {
  if (const auto *use = as<Use>(expr))
    return use->variable == assign.target;
  const auto *read = as<Read>(expr);
  return read && read->array == assign.target &&
         std::equal(read->indices.begin(), read->indices.end(), assign.indices.begin(),
                    [](const ExprPtr &a, const ExprPtr &b) { return areIdentical(*a, *b); });
}

class Finder {
public:
  explicit Finder(Diagnostics &diagnostics) : diagnostics(diagnostics) {}

  void visitOutside(const Stmt &stmt) {
    if (as<Forall>(stmt)) {
      Assigned earlier;
      visitInside(stmt, earlier);
    } else {
      forEachChild(stmt, [&](const Stmt &child) { visitOutside(child); });
    }
  }

private:
  void visitInside(const Stmt &stmt, Assigned &earlier) {
    // Each read is compared with each earlier line, so only so many are remembered.
    constexpr size_t mostRemembered = 256;
    if (!earlier.empty())
      forEachExpr(stmt, [&](const Expr &expr) { visit(expr, earlier); });

    if (const auto *branch = as<If>(stmt)) {
      Assigned otherwise = earlier;
      auto shared = static_cast<ptrdiff_t>(earlier.size());
      for (const Stmt &child : branch->then)
        visitInside(child, earlier);
      for (const Stmt &child : branch->otherwise)
        visitInside(child, otherwise);
      earlier.insert(earlier.end(), otherwise.begin() + shared, otherwise.end());
    } else if (const auto *assign = as<Assign>(stmt); assign && earlier.size() < mostRemembered) {
      earlier.push_back(assign);
    } else {
      forEachChild(stmt, [&](const Stmt &child) { visitInside(child, earlier); });
    }
  }

  void visit(const Expr &expr, const Assigned &earlier) {
    auto assign = std::find_if(earlier.begin(), earlier.end(),
                               [&](const Assign *line) { return readsTargetOf(expr, *line); });
    if (assign != earlier.end())
      diagnostics
          .warning(expr.where,
                   code(expr.where.text()) + " still has its value from before the `forall`")
          .note((*assign)->where, "this assignment takes effect when the `forall` ends")
          .help("name the value that you mean with `let`");
    forEachOperand(expr, [&](const Expr &operand) { visit(operand, earlier); });
  }

  Diagnostics &diagnostics;
};

} // namespace

void warnOfStaleReads(const Program &program, Diagnostics &diagnostics) {
  Finder finder(diagnostics);
  for (const Stmt &stmt : program.body)
    finder.visitOutside(stmt);
}

} // namespace hpk::dsl
