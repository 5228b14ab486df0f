// Finds the worst cell of an output.
#include "runtime/run/Comparison.h"

#include "runtime/run/Messages.h"

#include <cmath>

namespace hpk::run {

using files::Element;
using files::Number;

// The wide types leave room for thousands of roundings. Arithmetic on the 16-bit types happens in
// f32, so they round only at stores, and get about ten roundings' worth.
double toleranceFor(Element element) {
  switch (element) {
  case Element::BF16: return 4e-2;
  case Element::F16: return 5e-3;
  case Element::F32: return 1e-4;
  default: return 1e-10;
  }
}

void Comparison::add(int64_t first, std::span<const Number> expected) {
  std::vector<Number> found = actual.numbers(first, std::ssize(expected));
  for (size_t i = 0; i < found.size(); ++i) {
    Number is = found[i], should = expected[i];
    if (std::isfinite(should))
      largest = std::max(largest, std::abs(should));
    if (is == should || (std::isnan(is) && std::isnan(should)))
      continue;
    ++unequalCells;
    Number error = std::isfinite(is - should) ? std::abs(is - should) : INFINITY;
    if (error > worst.error)
      worst = {first + static_cast<int64_t>(i), error, is, should};
  }
}

void Comparison::assumeMagnitude(Number magnitude) { largest = std::max(largest, magnitude); }

bool Comparison::agrees(double tolerance) const {
  return worst.error <= (isFloat(actual.element) ? tolerance * largest : 0);
}

std::string Comparison::describe(const std::string &name, double tolerance) const {
  if (unequalCells == 0)
    return name + ": ok, equal";
  std::string text = name + (agrees(tolerance) ? ": ok, " : ": MISMATCH, ");
  if (isFloat(actual.element))
    text += "error " + roughly(worst.error / largest) + " of the largest magnitude " +
            roughly(largest) + " (tolerance " + roughly(tolerance) + ")";
  else
    text += std::to_string(unequalCells) + " of " + std::to_string(files::cellsOf(actual.shape)) +
            " values differ";
  std::string cell =
      actual.shape.empty() ? "" : files::toText(files::indicesOf(worst.cell, actual.shape));
  return text + "; " + name + cell + " is " + toText(actual.element, worst.actual) + ", expected " +
         toText(actual.element, worst.expected);
}

} // namespace hpk::run
