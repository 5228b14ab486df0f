// Finds a target by the name that a user gave.
#include "runtime/target/Target.h"

#include "runtime/support/Error.h"
#include "runtime/support/Spelling.h"
#include "runtime/target/TargetFile.h"

#include <filesystem>

namespace hpk {

Target findTarget(const std::string &name) {
  std::vector<Target> targets = builtInTargets();
  for (const Target &target : targets)
    if (target.name == name)
      return target;

  std::error_code ignored;
  if (name.find('/') != std::string::npos || name.ends_with(".json") ||
      std::filesystem::is_regular_file(name, ignored))
    return readTargetFile(name);

  std::vector<std::string> names;
  std::string architectures, devices;
  for (const Target &target : targets) {
    names.push_back(target.name);
    (target.name == target.architecture ? architectures : devices) += " " + target.name;
  }
  throw Error(HPK_INVALID_ARGUMENT, "unknown target `" + name + "`" + didYouMean(name, names) +
                                        "\n  architectures:" + architectures +
                                        "\n  devices:" + devices +
                                        "\n  or the path of a JSON file that describes one");
}

} // namespace hpk
