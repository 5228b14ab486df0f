// Loads, runs, compares and saves, in that order.
#include "runtime/run/Run.h"

#include "runtime/files/Mtx.h"
#include "runtime/files/Png.h"
#include "runtime/run/Job.h"
#include "runtime/run/Messages.h"
#include "runtime/support/Spelling.h"

namespace hpk::run {
namespace {

/// The most cells of a sparse matrix that is saved as a dense one.
constexpr int64_t mostExpandedCells = int64_t{1} << 28;

std::string lowerCaseExtension(const std::string &path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char &letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return extension;
}

void supplyFromFile(const files::NpyFile &file, Element actual, Comparison &comparison) {
  Element wide = isFloat(actual) ? Element::F64 : Element::I64;
  std::vector<Number> numbers;
  file.forEachRun(wide, [&](int64_t first, int64_t count, const void *cells) {
    for (int64_t done = 0; done < count; done += Array::pieceCells) {
      numbers.resize(std::min(Array::pieceCells, count - done));
      decode(formatOf(wide), static_cast<const std::byte *>(cells) + done * bytesOf(wide), numbers);
      comparison.add(first + done, numbers);
    }
  });
}

void noteCompression(const Rates &rates, const Summary &summary) {
  std::vector<std::string> errors, idle;
  for (const auto &[name, error] : summary.codecErrors)
    errors.push_back(roughly(error) + " in " + quote(name));
  for (const auto &[name, rate] : rates)
    if (!summary.codecErrors.contains(name))
      idle.push_back(quote(name));
  if (!errors.empty())
    printNote("the codec's largest error was " + join(errors));
  if (!idle.empty())
    printNote("compression had no effect on " + join(idle) +
              (summary.wasStreamed ? ", since the chosen slabs do without it"
                                   : ", since all arrays fit on the device"));
}

} // namespace

Run::Run(const Request &request, const Binding &binding, const std::vector<std::string> &sources)
    : request(request), binding(binding) {
  for (const Setting &expectation : request.expectations)
    addExpectation(expectation);
  outputFiles.protect(request.program, "the program");
  for (const std::string &source : sources)
    outputFiles.protect(source, "a source");
  if (std::string target = Device::targetFileOf(request.device); !target.empty())
    outputFiles.protect(target, "the description of the target");
  for (const Setting &output : request.outputs)
    addDestination(output);
  // Only `--out` may replace an input.
  for (const Setting &argument : request.arguments)
    if (!files::parseNumber(argument.value))
      outputFiles.protect(argument.value, "the input " + quote(argument.name));
  for (const Setting &expectation : request.expectations)
    outputFiles.protect(expectation.value, "the expected " + quote(expectation.name));
  if (!request.report.empty())
    reportSink = addFile(request.report);
  if (!request.trace.empty() && request.device == Device::reference)
    throw UsageError("`--trace` shows launches and copies, and `reference` has none");
  if (!request.trace.empty())
    traceSink = addFile(request.trace);
}

files::ByteSink Run::addFile(const std::string &path) {
  return job::isFirst() ? outputFiles.add(path) : nullptr;
}

const Parameter &Run::findOutput(const std::string &name) const {
  const Manifest &manifest = binding.manifest();
  const Parameter *found = manifest.findParameter(name);
  if (found && found->isOutput())
    return *found;
  std::vector<std::string> names;
  for (const Parameter &parameter : manifest.parameters)
    if (parameter.isOutput())
      names.push_back(parameter.name);
  std::string hint = found ? "" : didYouMean(name, names);
  if (hint.empty())
    hint = names.empty() ? "; it has none" : "; its outputs are " + join(names);
  throw UsageError(quote(name) + " is not an output of " + quote(manifest.kernel) + hint);
}

void Run::addDestination(const Setting &output) {
  const Parameter &parameter = findOutput(output.name);
  const std::string &path = output.value;
  std::string extension = lowerCaseExtension(path),
              subject = quote(output.name) + " as " + quote(path);
  std::error_code ignored;
  bool isNamed = extension == ".npy" || extension == ".png" || files::isMtxName(path);
  if (!isNamed && !std::filesystem::is_other(path, ignored))
    throw UsageError("cannot tell how to save " + subject +
                     "; end the name in .npy or .png, or in .mtx or .mtx.gz");

  Shape shape = binding.shapeOf(parameter);
  std::string found = ", but its shape is " + files::toText(shape);
  auto *write = extension == ".png" ? files::writePng : files::writeNpy;
  if (isNamed ? files::isMtxName(path) : parameter.isSparse) {
    if (shape.size() > 2)
      fail("cannot save " + subject + ": a .mtx takes a vector or a 2-D array" + found);
    write = extension == ".gz" ? files::writeGzippedMtx : files::writeMtx;
  } else if (parameter.isSparse && files::cellsOf(shape) > mostExpandedCells) {
    fail("cannot save " + subject + ": that takes every cell" + found + "; use .mtx");
  } else if (extension == ".png" && !files::fitsInPng(shape)) {
    fail("cannot draw " + subject + ": a .png takes a 2-D array that is not empty" + found);
  }
  destinations.push_back({&parameter, write, path, addFile(path)});
}

void Run::addExpectation(const Setting &expectation) {
  const Parameter &parameter = findOutput(expectation.name);
  const std::string &path = expectation.value;
  Expectation added{&parameter, quote(path)};
  Shape shape = binding.shapeOf(parameter), stored;
  if (files::isMtxName(path)) {
    files::MtxFile file(path, printNote);
    stored = file.shape(shape.size());
    added.supply = [file](Comparison &with) {
      with.addAll(files::SparseArray(Element::F64, file.shape()[1], file.readMatrix()));
    };
  } else {
    auto file = std::make_shared<const files::NpyFile>(path);
    stored = file->shape();
    added.supply = [file, &parameter](Comparison &with) {
      supplyFromFile(*file, parameter.element, with);
    };
  }
  if (parameter.isArray() ? stored != shape : files::cellsOf(stored) != 1)
    fail(quote(parameter.name) + " has the shape " + files::toText(shape) + ", but the expected " +
         quote(path) + " has " + files::toText(stored));
  expectations.push_back(added);
}

void Run::expect(const Arguments &reference) {
  for (const Parameter &parameter : binding.manifest().parameters) {
    if (!parameter.isOutput())
      continue;
    auto supply = [expected = reference.valueOf(parameter)](Comparison &comparison) {
      comparison.addAll(*expected);
    };
    expectations.push_back({&parameter, "the reference evaluator", supply, true});
  }
}

std::shared_ptr<Array> Run::draftFor(const Parameter &parameter) {
  if (std::ranges::count(destinations, &parameter, &Destination::parameter) == 0 &&
      std::ranges::count(expectations, &parameter, &Expectation::parameter) == 0)
    return nullptr;
  bool isShared = job::size() > 1;
  Shape shape = binding.shapeOf(parameter);
  std::string path, name;
  for (Destination &destination : destinations) {
    if (destination.parameter != &parameter || destination.write != files::writeNpy ||
        !job::isFirst() || !path.empty())
      continue;
    path = outputFiles.reach(destination.path, isShared);
    name = quote(destination.path);
    destination.isWritten = !path.empty();
  }
  if (job::isFirst() && path.empty()) {
    path = outputFiles.addScratch(isShared);
    name = "a scratch file for " + quote(parameter.name);
  }
  path = job::broadcast(path);
  name = job::broadcast(name);

  if (!job::isFirst())
    outputFiles.removeOnSignal(path);
  drafts.push_back(std::make_shared<files::NpyDraft>(path, name, parameter.element, shape));
  if (job::isFirst())
    drafts.back()->begin();
  return drafts.back();
}

void Run::collectDrafts() {
  auto reopenAll = [&] {
    for (const std::shared_ptr<files::NpyDraft> &draft : drafts)
      draft->reopen();
  };
  reopenAll();
  job::waitForAll();
  if (job::isFirst())
    reopenAll();
}

void Run::execute(const Device &device, const Kernel &whole) {
  execute(device, Variants{[&] { return whole; }});
}

void Run::execute(const Device &device, const Variants &variants) {
  Execution execution(request, binding, device, variants, std::bind_front(&Run::draftFor, this));
  const Arguments &arguments = execution.arguments();
  collectDrafts();
  if (job::isFirst()) {
    compare(arguments, execution.kernel());
    for (const Destination &destination : destinations)
      if (!destination.isWritten || !execution.usedStores())
        destination.write(*arguments.valueOf(*destination.parameter), destination.sink);
  }
  std::optional<Summary> summary = execution.summary();
  std::string trace = request.trace.empty() ? "" : execution.trace();
  if (!summary)
    return;
  if (reportSink)
    reportSink(summary->json);
  if (traceSink)
    traceSink(trace);
  noteCompression(execution.kernel().manifest.rates, *summary);
  printUnsaved(arguments);
  outputFiles.commit();
}

void Run::compare(const Arguments &arguments, const Kernel &kernel) {
  double tolerance = request.tolerance.value_or(toleranceFor(kernel.narrowestFloat));
  std::vector<std::shared_ptr<const Array>> actual;
  std::vector<Comparison> comparisons;
  for (const Expectation &expectation : expectations) {
    actual.push_back(arguments.valueOf(*expectation.parameter));
    expectation.supply(comparisons.emplace_back(*actual.back()));
  }
  Comparison::scaleScalars(comparisons);

  std::vector<std::string> mismatches;
  for (size_t i = 0; i < expectations.size(); ++i) {
    const Parameter &parameter = *expectations[i].parameter;
    bool mayDiffer = kernel.iterates && expectations[i].isOfReference &&
                     !(request.tolerance && isFloat(parameter.element)) &&
                     comparisons[i].isPlausible();
    print(comparisons[i].describe(parameter.name, tolerance, mayDiffer ? "differs" : "MISMATCH") +
          "\n");
    if (comparisons[i].agrees(tolerance))
      continue;
    if (mayDiffer)
      excusedOutputs.push_back(quote(parameter.name));
    else
      mismatches.push_back(quote(parameter.name) + " differs from " + expectations[i].origin);
  }
  if (!mismatches.empty())
    fail(join(mismatches, "; "));
}

void Run::printUnsaved(const Arguments &arguments) const {
  std::vector<std::string> lost;
  for (const Parameter &parameter : binding.manifest().parameters) {
    if (!parameter.isOutput() ||
        std::ranges::count(destinations, &parameter, &Destination::parameter) > 0)
      continue;
    if (!parameter.isArray())
      print(parameter.name + " = " +
            toText(parameter.element, arguments.valueOf(parameter)->numbers(0, 1).front()) + "\n");
    else if (std::ranges::count(expectations, &parameter, &Expectation::parameter) == 0)
      lost.push_back(parameter.name);
  }
  if (lost.empty())
    return;
  bool isSparse = binding.manifest().findParameter(lost.front())->isSparse;
  printNote("not saved: " + join(lost) + "; add " +
            quote("--out " + lost.front() + (isSparse ? "=FILE.mtx" : "=FILE.npy")) +
            " to keep an array");
}

} // namespace hpk::run
