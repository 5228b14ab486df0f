// Finds a target by the name that a user gave.
#include "runtime/target/Target.h"

#include "runtime/support/Error.h"
#include "runtime/target/TargetFile.h"

#include <filesystem>

namespace hpk {
namespace {

/// `SM-80` and `sm80` are near misses of `sm_80`. One digit's difference is another chip.
std::string lettersAndDigits(const std::string &name) {
  std::string kept;
  for (unsigned char c : name)
    if (std::isalnum(c))
      kept += char(std::tolower(c));
  return kept;
}

} // namespace

Target findTarget(const std::string &name) {
  std::vector<Target> targets = builtInTargets();
  for (const Target &target : targets)
    if (target.name == name)
      return target;

  std::error_code ignored;
  if (name.find('/') != std::string::npos || name.ends_with(".json") ||
      std::filesystem::is_regular_file(name, ignored))
    return readTargetFile(name);

  std::string problem = "unknown target `" + name + "`; ", architectures, devices;
  for (const Target &target : targets) {
    if (lettersAndDigits(target.name) == lettersAndDigits(name))
      throw Error(HPK_INVALID_ARGUMENT, problem + "did you mean `" + target.name + "`?");
    (target.name == target.architecture ? architectures : devices) += " " + target.name;
  }
  throw Error(HPK_INVALID_ARGUMENT, problem + "name an architecture (" + architectures.substr(1) +
                                        "), a device (" + devices.substr(1) +
                                        ") or a JSON file that describes one");
}

} // namespace hpk
