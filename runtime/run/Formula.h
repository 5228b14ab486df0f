// The arithmetic in a parameter's extents and default, which a tool works out before a run.
#pragma once

#include "runtime/files/Numbers.h"

#include <map>
#include <vector>

namespace hpk::run {

using files::Element;
using files::Number;

/// Sizes and scalar parameters, by name.
using Values = std::map<std::string, Number>;

struct Formula {
  // clang-format off
  enum class Op : uint8_t {
    Constant, Name, Convert, Negate, Abs, Add, Subtract, Multiply, Min, Max, FloorDivide, Modulo,
    Divide,
  };
  // clang-format on

  Op op = Op::Constant;
  /// What the result is narrowed to.
  Element type = Element::I64;
  Number constant = 0;
  std::string name;
  std::vector<Formula> operands;

  /// Follows the language's rules for numbers. Nothing if a name has no value. Throws
  /// DivisionByZero.
  std::optional<Number> evaluate(const Values &values) const;
  bool uses(const std::string &wanted) const;
};

struct DivisionByZero : std::exception {
  const char *what() const noexcept override { return "division by zero"; }
};

} // namespace hpk::run
