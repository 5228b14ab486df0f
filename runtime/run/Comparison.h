// Compares an output with what it should be, piece by piece.
#pragma once

#include "runtime/files/Array.h"

namespace hpk::run {

/// The error that rounding may leave in a program whose narrowest float is `element`.
double toleranceFor(files::Element element);

/// Floats may differ by a fraction of the largest expected magnitude. Integers must be equal, and
/// so must NaN and infinity.
class Comparison {
public:
  explicit Comparison(const files::Array &actual) : actual(actual) {}

  /// Takes the expected values of the cells from `first` on.
  void add(int64_t first, std::span<const files::Number> expected);

  /// The largest finite magnitude expected.
  files::Number magnitude() const { return largest; }
  /// Measures errors against `magnitude` if the expected values are all smaller.
  void assumeMagnitude(files::Number magnitude);

  bool agrees(double tolerance) const;
  /// A line with the verdict, the error and the worst cell.
  std::string describe(const std::string &name, double tolerance) const;

private:
  const files::Array &actual;
  files::Number largest = 0;
  int64_t unequalCells = 0;
  struct {
    int64_t cell = 0;
    files::Number error = 0, actual = 0, expected = 0;
  } worst;
};

} // namespace hpk::run
