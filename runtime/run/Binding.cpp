// Binds sizes and scalars, remembering where each came from so that a conflict can name both sides.
#include "runtime/run/Binding.h"

#include "runtime/files/Mtx.h"
#include "runtime/run/Messages.h"
#include "runtime/support/Spelling.h"

#include <cmath>
#include <filesystem>

namespace hpk::run {
namespace {

using files::NpyFile;

std::string integerText(Number value) { return toText(Element::I64, value); }

std::string declarationOf(const Parameter &parameter) {
  return quote(parameter.name + ": " + parameter.typeText());
}

/// Runs `step`, and says in its failure which argument it was about.
template <typename Step>
auto about(const Parameter &parameter, Step step) {
  try {
    return step();
  } catch (const Error &error) {
    throw Error(error.status, "input " + declarationOf(parameter) + ": " + error.what());
  }
}

/// A matrix is seldom in any other form, whatever its file is called.
bool takesMtx(const Parameter &parameter, const std::string &path) {
  return files::isMtxName(path) || (parameter.isSparse && !path.ends_with(".npy"));
}

Input openMtx(const Parameter &parameter, const std::string &path) {
  // `check` and `--repeat` read a file several times.
  files::MtxFile file(path, [said = std::make_shared<bool>()](const std::string &note) {
    if (!std::exchange(*said, true))
      printNote(note);
  });
  return {.shape = file.shape(parameter.extents.size()),
          .fill = [file](Array &array) { file.readInto(array); },
          .matrix = [file] { return file.readMatrix(); }};
}

Input openNpy(const Parameter &parameter, const std::string &path) {
  auto file = std::make_shared<const NpyFile>(path);
  auto nonzeros = [file, element = parameter.element] {
    files::HostArray dense(element, file->shape());
    file->readInto(dense);
    return nonzerosOf(dense);
  };
  return {.shape = file->shape(),
          .fill = [file](Array &array) { file->readInto(array); },
          .matrix = nonzeros,
          .readBlock =
              [file, element = parameter.element](const files::Block &block, std::byte *to) {
                file->readBlock(block, element, to);
              }};
}

Input openInput(const Parameter &parameter, const std::string &path) {
  Input file = about(parameter, [&] {
    if (std::error_code ignored;
        files::parseNumber(path) && !std::filesystem::exists(path, ignored))
      fail((parameter.isSparse ? "a matrix takes a .mtx" : "an array takes a .npy") +
           (" file, not the number " + path));
    return takesMtx(parameter, path) ? openMtx(parameter, path) : openNpy(parameter, path);
  });
  Input input{quote(parameter.name) + " (" + path + ")", file.shape,
              [=](Array &array) { about(parameter, [&] { file.fill(array); }); },
              [=] { return about(parameter, file.matrix); }};
  if (file.readBlock)
    input.readBlock = [=](const files::Block &block, std::byte *to) {
      about(parameter, [&] { file.readBlock(block, to); });
    };
  return input;
}

Number readScalar(const Parameter &parameter, const std::string &path) {
  Input input = openInput(parameter, path);
  about(parameter, [&] {
    if (files::cellsOf(input.shape) != 1)
      fail("a scalar takes one value, but " + quote(path) + " has the shape " +
           files::toText(input.shape));
  });
  files::HostArray cell(parameter.element, {});
  input.fill(cell);
  return cell.numbers(0, 1).front();
}

/// A float may round, but not to infinity; anything else must be exact.
Number narrowTyped(Element element, Number typed, const Setting &argument) {
  Number stored = narrow(element, typed);
  if (isFloat(element) ? std::isinf(stored) && !std::isinf(typed) : stored != typed)
    fail(quote(argument.name) + " is " + nameOf(element) + ", which cannot hold " + argument.value);
  return stored;
}

bool hasWord(const std::string &text, const std::string &word) {
  auto isLetter = [&](size_t at) {
    return at < text.size() && (std::isalnum(static_cast<uint8_t>(text[at])) || text[at] == '_');
  };
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1))
    if (!isLetter(at - 1) && !isLetter(at + word.size()))
      return true;
  return false;
}

} // namespace

std::map<std::string, std::string> typesOfInputs(const Manifest &manifest, const Request &request) {
  std::map<std::string, std::string> types, lastResorts;
  for (const Parameter &parameter : manifest.parameters) {
    const std::string &name = parameter.typeName;
    auto given = std::ranges::find(request.arguments, parameter.name, &Setting::name);
    if (given == request.arguments.end() || !parameter.isArray() || !parameter.isInput() ||
        name.empty() || types.contains(name))
      continue;
    openInput(parameter, given->value); // For its messages.
    lastResorts[name] = nameOf(Element::F64);
    if (takesMtx(parameter, given->value))
      continue;
    Element element = elementFor(NpyFile(given->value).format());
    if (element >= Element::F32 ||
        std::ranges::none_of(manifest.parameters, [&](const Parameter &other) {
          return other.isSparse && other.typeName == name;
        }))
      types[name] = nameOf(element);
  }
  types.merge(lastResorts);
  return types;
}

Binding::Binding(Manifest manifest, const Request &request) : kernel(std::move(manifest)) {
  for (const Size &size : kernel.sizes)
    if (size.value)
      setValue(size.name, *size.value,
               "as compiled with " + quote("-D " + size.name + "=" + integerText(*size.value)));
  for (const auto &[name, text] : request.selection.defines)
    takeDefine(name, text);
  for (const Setting &argument : request.arguments)
    takeArgument(argument);
}

void Binding::takeDefine(const std::string &name, const std::string &text) {
  std::string option = quote("-D " + name + "=" + text);
  auto compiled = kernel.defines.find(name);
  if (compiled != kernel.defines.end() && compiled->second == text)
    return;
  if (kernel.findSize(name))
    return takeSize(name, text, "in " + option);
  if (kernel.findParameter(name))
    throw UsageError(quote(name) + " is a parameter; give it without -D");

  auto typed = std::ranges::find(kernel.parameters, name, &Parameter::typeName);
  std::string fixed = compiled != kernel.defines.end()   ? compiled->second
                      : typed != kernel.parameters.end() ? nameOf(typed->element)
                                                         : "";
  if (fixed.empty())
    throw UsageError(quote(kernel.kernel) + " has no size " + quote(name) +
                     ", and a compiled kernel's constants are fixed; give " + option +
                     " when compiling");
  if (fixed != text)
    fail(quote(kernel.kernel) + " was compiled with " + name + " = " + fixed +
         "; compile it again with " + option);
}

void Binding::takeArgument(const Setting &argument) {
  const auto &[name, text] = argument;
  if (kernel.findSize(name))
    return takeSize(name, text, "in " + quote(name + "=" + text));
  const Parameter *parameter = kernel.findParameter(name);
  if (parameter && !parameter->isInput())
    throw UsageError(
        quote(name) +
        " is an output, which starts as zeros; declare it `inout` to read it, or save it with " +
        quote("--out " + name + "=FILE"));
  if (parameter)
    return parameter->isArray() ? setInput(*parameter, openInput(*parameter, text))
                                : takeScalar(*parameter, text);

  std::vector<std::string> names;
  for (const Parameter &candidate : kernel.parameters)
    if (candidate.isInput())
      names.push_back(candidate.name);
  for (const Size &size : kernel.sizes)
    names.push_back(size.name);
  std::string hint = didYouMean(name, names);
  if (hint.empty())
    hint = "; it takes " + (names.empty() ? "nothing" : join(names)) +
           ", and -D sets types and constants";
  throw UsageError(quote(kernel.kernel) + " has no parameter " + quote(name) + hint);
}

void Binding::takeSize(const std::string &name, const std::string &text,
                       const std::string &origin) {
  Number value = files::parseNumber(text).value_or(-1);
  if (value < 0 || narrow(Element::I64, value) != value)
    throw UsageError("the size " + quote(name) + " takes a whole number of at least 0, not " +
                     quote(text));
  setValue(name, value, origin);
}

void Binding::takeScalar(const Parameter &parameter, const std::string &text) {
  std::optional<Number> typed = files::parseNumber(text);
  if (std::error_code ignored;
      !typed && !text.ends_with(".npy") && !std::filesystem::exists(text, ignored))
    throw UsageError(declarationOf(parameter) + " takes " +
                     (parameter.element == Element::Bool ? "true, false" : "a number") +
                     " or a .npy file, not " + quote(text));
  Number value = typed ? narrowTyped(parameter.element, *typed, {parameter.name, text})
                       : readScalar(parameter, text);
  setValue(parameter.name, value, "in " + quote(parameter.name + "=" + text));
}

void Binding::setValue(const std::string &name, Number value, const std::string &origin) {
  auto [entry, isNew] = known.emplace(name, value);
  if (isNew)
    origins[name] = origin;
  else if (entry->second != value)
    fail("sizes disagree: " + quote(name) + " is " + integerText(entry->second) + " " +
         origins[name] + ", but " + integerText(value) + " " + origin);
}

void Binding::setInput(const Parameter &parameter, Input input) {
  size_t rank = parameter.extents.size();
  if (input.shape.size() != rank)
    fail(declarationOf(parameter) + " has rank " + std::to_string(rank) + ", but " + input.origin +
         " has the shape " + files::toText(input.shape) + ", of rank " +
         std::to_string(input.shape.size()));
  // A size that was fixed when compiling has become a constant, and only its text is left.
  for (size_t axis = 0; axis < rank; ++axis) {
    const Extent &extent = parameter.extents[axis];
    const std::string &name =
        extent.formula.op == Formula::Op::Name ? extent.formula.name : extent.text;
    if (kernel.findSize(name))
      setValue(name, input.shape[axis], "on axis " + std::to_string(axis) + " of " + input.origin);
  }
  inputs[parameter.name] = std::move(input);
}

const Input *Binding::inputOf(const Parameter &parameter) const {
  auto found = inputs.find(parameter.name);
  return found == inputs.end() ? nullptr : &found->second;
}

Values Binding::withDefaults(Values values) const {
  // One default may use another, in any order.
  for (size_t before = SIZE_MAX; before != values.size();) {
    before = values.size();
    for (const Parameter &parameter : kernel.parameters) {
      if (!parameter.defaultValue || values.contains(parameter.name))
        continue;
      try {
        if (std::optional<Number> value = parameter.defaultValue->evaluate(values))
          values[parameter.name] = narrow(parameter.element, *value);
      } catch (const DivisionByZero &) {
        fail("the default of " + quote(parameter.name) + " divides by zero");
      }
    }
  }
  return values;
}

void Binding::complete() {
  for (const auto &[name, value] : withDefaults(known))
    if (!known.contains(name))
      setValue(name, value, "by default");
  requireAll();
  for (const Parameter &parameter : kernel.parameters) {
    if (const Input *input = inputOf(parameter))
      checkShape(parameter, *input);
    else
      shapeOf(parameter);
  }
}

void Binding::requireAll() const {
  std::vector<std::string> missing, remedies;
  for (const Parameter &parameter : kernel.parameters) {
    if (!parameter.isInput() || parameter.defaultValue || known.contains(parameter.name) ||
        inputOf(parameter))
      continue;
    missing.push_back(declarationOf(parameter));
    remedies.push_back(parameter.name + (parameter.isSparse    ? "=FILE.mtx"
                                         : parameter.isArray() ? "=FILE.npy"
                                                               : "=VALUE"));
  }
  if (!missing.empty())
    fail("no value is given for " + join(missing) + "; add " + quote(join(remedies, " ")));

  for (const Size &size : kernel.sizes) {
    if (known.contains(size.name))
      continue;
    missing.push_back(quote(size.name));
    remedies.push_back("-D " + size.name + "=VALUE");
  }
  if (!missing.empty())
    fail("no input gives a value to the size" + std::string(missing.size() > 1 ? "s " : " ") +
         join(missing) + "; add " + quote(join(remedies, " ")));
}

std::string Binding::explain(const Extent &extent) const {
  std::vector<std::string> causes;
  for (const auto &[name, origin] : origins) {
    if (!extent.formula.uses(name) && !hasWord(extent.text, name))
      continue;
    const Parameter *scalar = kernel.findParameter(name);
    causes.push_back(quote(name) + " is " +
                     toText(scalar ? scalar->element : Element::I64, known.at(name)) + " " +
                     origin);
  }
  return causes.empty() ? "" : ", since " + join(causes, " and ");
}

Shape Binding::shapeOf(const Parameter &parameter) const {
  Shape shape;
  for (const Extent &extent : parameter.extents) {
    std::string subject = "the extent " + quote(extent.text) + " of " + quote(parameter.name);
    try {
      shape.push_back(static_cast<int64_t>(extent.formula.evaluate(known).value()));
    } catch (const DivisionByZero &) {
      fail(subject + " divides by zero" + explain(extent));
    }
    if (shape.back() < 0)
      fail(subject + " is negative: " + std::to_string(shape.back()) + explain(extent));
  }
  if (parameter.isSparse && std::ranges::max(shape) > longestSparseAxis)
    fail(quote(parameter.name) + " has the shape " + files::toText(shape) +
         ", but a sparse matrix has at most " + std::to_string(longestSparseAxis) +
         " rows and columns");
  if (!parameter.isSparse && !files::bytesOf(shape, bytesOf(parameter.element)))
    fail(quote(parameter.name) + " is too large for any memory: its shape is " +
         files::toText(shape));
  return shape;
}

void Binding::checkShape(const Parameter &parameter, const Input &input) const {
  Shape expected = shapeOf(parameter);
  for (size_t axis = 0; axis < expected.size(); ++axis)
    if (input.shape[axis] != expected[axis])
      fail("sizes disagree: axis " + std::to_string(axis) + " of " + input.origin + " has " +
           std::to_string(input.shape[axis]) + " cells, but " + declarationOf(parameter) +
           " needs " + std::to_string(expected[axis]) + explain(parameter.extents[axis]));
}

} // namespace hpk::run
