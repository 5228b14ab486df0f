// One run of a kernel, from its input files to its output files.
#pragma once

#include "runtime/files/NpyDraft.h"
#include "runtime/run/Comparison.h"
#include "runtime/run/Execution.h"
#include "runtime/run/OutputFiles.h"

namespace hpk::run {

/// What an output should hold.
struct Expectation {
  const Parameter *parameter;
  /// How messages name the source of the values.
  std::string origin;
  std::function<void(Comparison &)> supply;
  bool isOfReference = false;
};

class Run {
public:
  /// Finds what is wrong with the request's outputs now, before time goes into compiling.
  /// `sources` are the files of the program, which no output may replace.
  Run(const Request &request, const Binding &binding, const std::vector<std::string> &sources = {});

  /// Compares every output with `reference`, rather than printing it.
  void expect(const Arguments &reference);

  /// Throws if anything fails or an output is not as expected, and then changes no file.
  void execute(const Device &device, const Variants &variants);
  void execute(const Device &device, const Kernel &whole);

  /// The outputs that differed from the reference's only as those of a kernel that iterates may.
  const std::vector<std::string> &excused() const { return excusedOutputs; }

private:
  struct Destination {
    const Parameter *parameter;
    void (*write)(const Array &, const files::ByteSink &);
    std::string path;
    files::ByteSink sink;
    /// The pieces went straight into it.
    bool isWritten = false;
  };

  const Parameter &findOutput(const std::string &name) const;
  void addDestination(const Setting &output);
  void addExpectation(const Setting &expectation);
  /// Only the first rank has files of its own.
  files::ByteSink addFile(const std::string &path);
  std::shared_ptr<Array> draftFor(const Parameter &parameter);
  void collectDrafts();
  void printUnsaved(const Arguments &arguments) const;
  void compare(const Arguments &arguments, const Kernel &kernel);

  const Request &request;
  const Binding &binding;
  OutputFiles outputFiles;
  std::vector<Destination> destinations;
  std::vector<std::shared_ptr<files::NpyDraft>> drafts;
  std::vector<Expectation> expectations;
  std::vector<std::string> excusedOutputs;
  files::ByteSink reportSink, traceSink;
};

} // namespace hpk::run
