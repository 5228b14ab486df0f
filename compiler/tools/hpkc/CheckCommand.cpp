// `hpkc check`: runs a kernel on a device and in the reference evaluator, and compares the outputs.
#include "compiler/prepare/Compression.h"
#include "compiler/prepare/Prepare.h"
#include "compiler/tools/hpkc/Commands.h"
#include "compiler/tools/hpkc/MakeUp.h"
#include "compiler/tools/hpkc/Workgroups.h"
#include "runtime/run/Job.h"
#include "runtime/run/Messages.h"

#include <cmath>

namespace hpk::tool {
namespace {

/// A set of arguments, and what the reference evaluator made of them.
struct Trial {
  run::Binding binding;
  std::vector<std::string> madeUp;
  std::optional<Checked> checked;
  std::optional<run::Arguments> reference;
  std::optional<Error> failure;
};

std::unique_ptr<Trial> tryRecipe(const Source &source, const run::Binding &given,
                                 const run::Device &evaluator, int recipe, unsigned seed) {
  auto trial = std::make_unique<Trial>(Trial{given});
  try {
    trial->madeUp = makeUp(trial->binding, recipe, seed);
    trial->binding.complete();
    run::Kernel kernel =
        prepare(trial->checked.emplace(source.specialise(trial->binding)), evaluator, "", {});
    kernel.call(
        trial->reference.emplace(trial->binding, evaluator).pointersFor(kernel.manifest).data());
  } catch (const Error &error) {
    trial->failure = error;
    trial->reference.reset();
  }
  return trial;
}

/// An unstable run proves little: any two NaNs agree, and rounding decides where they spread.
bool stayedModerate(const Trial &trial) {
  constexpr run::Number huge = 1e9;
  bool moderate = true;
  auto inspect = [&](const auto &values) {
    for (run::Number value : values)
      moderate = moderate && std::abs(value) < huge;
  };
  for (const run::Parameter &parameter : trial.binding.manifest().parameters) {
    if (!parameter.isOutput() || !isFloat(parameter.element))
      continue;
    std::shared_ptr<const run::Array> output = trial.reference->valueOf(parameter);
    if (parameter.isSparse)
      inspect(dynamic_cast<const files::SparseArray &>(*output).matrix.values);
    else
      output->forEachPiece([&](int64_t, std::span<const run::Number> values) { inspect(values); });
  }
  return moderate;
}

/// The first trial that stays moderate, else the first that runs, else the first.
std::unique_ptr<Trial> findTrial(const Source &source, const run::Binding &given,
                                 const run::Device &evaluator, unsigned seed) {
  std::unique_ptr<Trial> best = tryRecipe(source, given, evaluator, 0, seed);
  std::optional<Error> firstFailure = best->failure;
  bool settled = best->madeUp.empty() || (!best->failure && stayedModerate(*best));
  for (int recipe = 1; !settled && recipe < recipeCount(); ++recipe) {
    std::unique_ptr<Trial> trial = tryRecipe(source, given, evaluator, recipe, seed);
    settled = !trial->failure && stayedModerate(*trial);
    if (settled || (best->failure && !trial->failure))
      best = std::move(trial);
  }

  if (firstFailure && !best->failure) {
    std::string reason = firstFailure->what();
    reason = reason.substr(0, reason.find('\n'));
    if (size_t label = reason.find(" error:"); label != std::string::npos)
      reason.erase(label, std::size(" error:") - 1);
    run::printNote("the program refused the first inputs that were made up (" + reason + ")");
  }
  if (!settled && !best->failure)
    run::printNote("the outputs are huge or not finite for all made-up inputs; give better ones");
  return best;
}

} // namespace

void checkCommand(const Words &words) {
  run::job::start();
  run::CommandLine commandLine("hpkc check", "FILE.hpk [NAME=VALUE|NAME=FILE]... [OPTION]...",
                               "Runs a kernel beside the reference evaluator, and compares every "
                               "output.\nInputs that are not given are made up.");
  std::string cpu;
  unsigned seed = 0;
  std::vector<compiler::Shape> workgroups;
  addCpuOption(commandLine, cpu);
  addWorkgroupsOption(commandLine, workgroups);
  commandLine.addOption("--seed", "N", "Make up other inputs",
                        [&](const std::string &text) { seed = run::parseCount(text, 0); });
  run::Request request = parseRequest(commandLine, words);

  Source source(request.program);
  run::Device device(request), evaluator({.device = run::Device::reference});
  std::unique_ptr<Trial> trial = findTrial(source, source.bind(request), evaluator, seed);
  if (!trial->madeUp.empty())
    run::print("made up: " + run::join(trial->madeUp) + "\n");
  if (trial->checked)
    run::printDiagnostics(trial->checked->warnings);
  if (trial->failure)
    throw Error(*trial->failure);

  compress(trial->checked->program, request.selection.rates);
  run::Run run(request, trial->binding, trial->checked->paths());
  run.expect(*trial->reference);
  run.execute(device, variantsOf(*trial->checked, device, cpu, request.selection, workgroups));
  if (run.excused().empty())
    return run::print(run::quote(device.name()) + " agrees with the reference evaluator\n");
  run::print(run::quote(device.name()) + " is near the reference evaluator, but not equal in " +
             run::join(run.excused()) + "\n");
  run::printNote("that need not be a fault: a device may sweep with older rows and stop iterating "
                 "elsewhere, so results agree only once they have converged. Use more steps, and "
                 "`--tolerance` to set a bound");
}

} // namespace hpk::tool
