// Matches the arguments on a command line with a kernel's parameters.
#pragma once

#include "runtime/files/Npy.h"
#include "runtime/run/Manifest.h"
#include "runtime/run/Request.h"

namespace hpk::run {

using files::Array;
using files::Shape;

/// Where the cells of an input array come from.
struct Input {
  /// How messages name it.
  std::string origin;
  Shape shape;
  /// Gives the same cells every time.
  std::function<void(Array &)> fill;
};

/// The type names that arrays bind, each by the file of the first array that has it.
std::map<std::string, std::string> typesOfInputs(const Manifest &manifest, const Request &request);

/// Refuses the name of a file in a format that is known but cannot be read or written yet.
void refuseMatrixMarket(const std::string &path);

class Binding {
public:
  /// Takes what `request` gives, reading only the headers of arrays. It may leave gaps.
  Binding(Manifest manifest, const Request &request);

  /// Fills gaps with defaults, and throws if any remain or if an array has the wrong shape.
  void complete();

  const Manifest &manifest() const { return kernel; }
  /// Sizes and input scalars.
  const Values &values() const { return known; }
  /// The same with every default that can be worked out.
  Values withDefaults(Values values) const;
  /// Null if the array has none.
  const Input *inputOf(const Parameter &parameter) const;
  /// Throws for a shape that no array can have. Needs a value for every name in the extents.
  Shape shapeOf(const Parameter &parameter) const;

  /// `origin` can follow "N is 5": "in `u=u.npy`". Throws if the name has another value already.
  void setValue(const std::string &name, Number value, const std::string &origin);
  void setInput(const Parameter &parameter, Input input);

private:
  void takeDefine(const std::string &name, const std::string &text);
  void takeArgument(const Setting &argument);
  void takeSize(const std::string &name, const std::string &text, const std::string &origin);
  void takeScalar(const Parameter &parameter, const std::string &text);
  void takeArray(const Parameter &parameter, const std::string &path);
  void requireAll() const;
  void checkShape(const Parameter &parameter, const Input &input) const;
  std::string explain(const Extent &extent) const;

  Manifest kernel;
  Values known;
  std::map<std::string, std::string> origins;
  std::map<std::string, Input> inputs;
};

} // namespace hpk::run
