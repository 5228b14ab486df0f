// `hpkc tune`: times each kernel's short list on a device, and stores the winners.
//
// The whole program is timed, with one kernel changed at a time, so that a candidate also pays for
// what it does to its neighbours' caches.
#include "compiler/prepare/Prepare.h"
#include "compiler/prepare/TuningFile.h"
#include "compiler/tools/hpkc/Commands.h"
#include "compiler/tools/hpkc/MakeUp.h"
#include "compiler/tools/hpkc/Workgroups.h"
#include "runtime/core/Tooling.h"
#include "runtime/run/Messages.h"
#include "runtime/run/Progress.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <set>

namespace hpk::tool {
namespace {

constexpr int usualRepeats = 5;
/// Less than this is noise, and the model's choice stays.
constexpr double clearGain = 1.02;

/// The program as it runs with some choices.
struct Trial {
  Tuning::Choices choices;
  run::Kernel kernel;
  double seconds = INFINITY;
};

/// Since the last time that the device was asked.
std::set<std::string> kernelsLaunchedOn(const run::Device &device) {
  auto statistics = nlohmann::json::parse(hpk_tool_take_statistics(device.handle()));
  std::set<std::string> names;
  for (const nlohmann::json &kernel : statistics["kernels"])
    if (kernel["launches"] > 0)
      names.insert(kernel["name"].get<std::string>());
  return names;
}

class Tuner {
public:
  /// Runs the model's own choices, whose outputs all others must have.
  Tuner(const Source &source, const run::Request &request, const run::Device &device,
        compiler::Options given, run::Binding complete)
      : request(request), device(device), binding(std::move(complete)),
        checked(source.specialise(binding)), options(std::move(given)), expected(binding, device),
        best(compile({})) {
    kernelsLaunchedOn(device);
    best.kernel.call(expected.pointersFor(best.kernel.manifest).data());
    launched = kernelsLaunchedOn(device);
  }

  void run() {
    run::printDiagnostics(checked.warnings);
    protectFiles();
    std::optional<run::Run> last;
    if (!request.outputs.empty() || !request.expectations.empty() || !request.report.empty())
      last.emplace(request, binding);
    run::Arguments arguments(binding, device);
    Trial first = best;
    std::set<std::string> sites;
    std::vector<std::string> idle;
    for (const compiler::KernelExplanation &kernel : shortLists(checked.program, options)) {
      if (!kernel.shortList || kernel.shortList->kept.size() < 2)
        continue;
      const compiler::ShortList &list = *kernel.shortList;
      if (!launched.contains(kernel.name)) {
        idle.push_back(run::quote(kernel.name));
      } else if (sites.insert(list.site).second) {
        run::print(kernel.name + " at " + kernel.source + "\n");
        tune(list, arguments);
      }
    }
    if (!idle.empty())
      run::print("not launched with these arguments, and left as before: " + run::join(idle) +
                 "\n");
    if (sites.empty())
      run::print("nothing is stored: no kernel that ran has more than one candidate\n");
    else if (best.choices.empty())
      run::print("the model's choices are the fastest\n");
    else
      run::print("the winners run at " +
                 run::roughly(time(first, arguments) / time(best, arguments)) +
                 " times the speed of the model's choices\n");
    if (last)
      last->execute(device, best.kernel);
    if (!sites.empty())
      store(sites);
    if (wrong > 0)
      run::fail("some candidates failed or gave other results; those were not stored");
  }

private:
  void store(std::set<std::string> sites) const {
    Tuning::Choices choices = best.choices;
    for (const compiler::Shape &size : options.workgroups) {
      std::string &offer = choices[compiler::offerSite];
      offer += (offer.empty() ? "" : ",") + compiler::spellWorkgroup(size);
    }
    sites.insert(compiler::offerSite);
    Tuning(checked, options, &device).store(sites, choices);
    run::print("stored in " + Tuning::path().string() + "\n");
  }

  void protectFiles() const {
    auto protect = [](const std::string &path, const std::string &role) {
      if (!path.empty() && run::isSameFile(Tuning::path(), path))
        run::fail("storing the winners in " + run::quote(path) + " would overwrite " + role +
                  "; set HPK_TUNING_FILE to another");
    };
    for (const std::string &path : checked.paths())
      protect(path, "a source");
    protect(run::Device::targetFileOf(request.device), "the description of the target");
    for (const auto *settings : {&request.arguments, &request.expectations, &request.outputs})
      for (const run::Setting &setting : *settings)
        protect(setting.value, "the file of " + run::quote(setting.name));
    protect(request.report, "the report");
    protect(request.trace, "the trace");
  }

  Trial compile(const Tuning::Choices &choices) const {
    compiler::Options chosen = options;
    chosen.tuned = choices;
    return {choices, prepare(checked, device, chosen)};
  }

  /// The least of all its times so far.
  double time(Trial &trial, run::Arguments &arguments) const {
    for (int run = 0; run < (request.repeat > 1 ? request.repeat : usualRepeats); ++run) {
      arguments.reload();
      std::vector<void *> pointers = arguments.pointersFor(trial.kernel.manifest);
      run::Stopwatch stopwatch;
      trial.kernel.call(pointers.data());
      trial.seconds = std::min(trial.seconds, stopwatch.seconds());
    }
    return trial.seconds;
  }

  /// On arrays of its own, so that no cell is right only because an earlier trial left it so.
  /// Returns what is wrong, if anything.
  std::string check(const Trial &trial) const try {
    run::Arguments found(binding, device);
    trial.kernel.call(found.pointersFor(trial.kernel.manifest).data());
    double tolerance = request.tolerance.value_or(run::toleranceFor(trial.kernel.narrowestFloat));
    std::vector<std::string> names;
    std::vector<std::shared_ptr<const run::Array>> actual;
    std::vector<run::Comparison> comparisons;
    for (const run::Parameter &parameter : binding.manifest().parameters)
      if (parameter.isOutput()) {
        names.push_back(parameter.name);
        actual.push_back(found.valueOf(parameter));
        comparisons.emplace_back(*actual.back()).addAll(*expected.valueOf(parameter));
      }
    run::Comparison::scaleScalars(comparisons);
    for (size_t i = 0; i < names.size(); ++i)
      if (!comparisons[i].agrees(tolerance) &&
          !(trial.kernel.iterates && comparisons[i].isPlausible()))
        return comparisons[i].describe(names[i], tolerance);
    return "";
  } catch (const Error &error) {
    if (error.status == HPK_OUT_OF_MEMORY)
      throw;
    return error.what();
  }

  void tune(const compiler::ShortList &list, run::Arguments &arguments) {
    auto show = [](const std::string &name, const std::string &result) {
      run::print("  " + name + ": " + result + "\n");
    };
    auto inMilliseconds = [](double seconds) { return run::roughly(seconds * 1e3) + " ms"; };
    std::string winner = list.kept[0].name;
    show(winner, inMilliseconds(time(best, arguments)));
    for (const compiler::Candidate &candidate : std::span(list.kept).subspan(1)) {
      Tuning::Choices choices = best.choices;
      choices[list.site] = candidate.name;
      Trial trial = compile(choices);
      if (std::string fault = check(trial); !fault.empty()) {
        show(candidate.name, fault);
        ++wrong;
        continue;
      }
      std::string result = inMilliseconds(time(trial, arguments));
      // The machine may have got faster since the best was timed.
      bool leads = trial.seconds * clearGain < best.seconds;
      if (leads && trial.seconds * clearGain < time(best, arguments)) {
        best = trial;
        winner = candidate.name;
      } else if (leads) {
        result += ", but timed again " + winner + " takes " + inMilliseconds(best.seconds);
      } else if (trial.seconds < best.seconds) {
        result += ", which is too small a gain";
      }
      show(candidate.name, result);
    }
    run::print("  winner: " + winner + "\n");
  }

  const run::Request &request;
  const run::Device &device;
  run::Binding binding;
  Checked checked;
  compiler::Options options;
  run::Arguments expected;
  Trial best;
  std::set<std::string> launched;
  int wrong = 0;
};

/// Inputs may be made up, but not sizes: the winners hold for those alone.
void requireSizes(const run::Binding &binding) {
  for (const auto &size : binding.manifest().sizes)
    if (!size.value && !binding.values().contains(size.name))
      run::fail("the size " + run::quote(size.name) +
                " has no value; tune with the inputs that "
                "will be run, or give " +
                run::quote("-D " + size.name + "=..."));
}

} // namespace

void tuneCommand(const Words &words) {
  run::CommandLine commandLine(
      "hpkc tune", "FILE.hpk [NAME=VALUE|NAME=FILE]... [OPTION]...",
      "Times the short list of each kernel on a device, and stores the "
      "winners for\nlater compiles. Missing inputs are made up, but every size must be known.");
  std::string cpu;
  std::vector<compiler::Shape> workgroups;
  addCpuOption(commandLine, cpu);
  addWorkgroupsOption(commandLine, workgroups);
  run::Request request = parseRequest(commandLine, words);
  if (request.device == run::Device::reference)
    throw run::UsageError("the reference evaluator has nothing to tune");
  if (request.devices > 1)
    throw run::UsageError("`hpkc tune` times one device, and takes no `--devices`");
  if (Tuning::path().empty())
    run::fail("there is nowhere to store the winners; set HPK_TUNING_FILE");
  Tuning::requireStorable();

  Source source(request.program);
  run::Device device(request);
  if (device.isSim())
    run::printNote("these are the times of the simulator, and its winners serve only " +
                   run::quote(device.name()));
  run::Binding given = source.bind(request);
  requireSizes(given);

  compiler::Options options = optionsFor(device, cpu, request.selection);
  options.workgroups = workgroups;
  options.keepsAllOffered = true;
  std::optional<Tuner> tuner;
  std::optional<Error> firstFailure;
  for (int recipe = 0; !tuner; ++recipe) {
    run::Binding binding = given;
    std::vector<std::string> madeUp = makeUp(binding, recipe, 0);
    try {
      binding.complete();
      tuner.emplace(source, request, device, options, binding);
      if (!madeUp.empty())
        run::print("made up: " + run::join(madeUp) + "\n");
    } catch (const Error &error) {
      firstFailure = firstFailure.value_or(error);
      if (madeUp.empty() || recipe + 1 == recipeCount())
        throw Error(*firstFailure);
    }
  }
  tuner->run();
}

} // namespace hpk::tool
