// Draws the progress line.
#include "runtime/run/Progress.h"

#include "runtime/core/Tooling.h"
#include "runtime/run/Messages.h"

#include <unistd.h>

#include <cmath>

namespace hpk::run {
namespace {

constexpr double quietSeconds = 1;
const std::string eraseLine = "\r\033[K";

} // namespace

Progress::Progress(hpk_device *device) : device(device) {
  auto report = [](void *self, int64_t done, int64_t total) {
    static_cast<Progress *>(self)->show(done, total);
  };
  if (isatty(STDERR_FILENO))
    hpk_tool_watch_progress(device, report, this);
}

Progress::~Progress() {
  hpk_tool_watch_progress(device, nullptr, nullptr);
  if (shown)
    printDiagnostics(eraseLine);
}

void Progress::show(int64_t done, int64_t total) {
  double seconds = stopwatch.seconds();
  if (seconds < quietSeconds)
    return;
  std::string line = "step " + std::to_string(done);
  if (total > 0 && done > 0) {
    double fraction = static_cast<double>(done) / static_cast<double>(total);
    line += " of " + std::to_string(total) + " (" + std::to_string(std::lround(100 * fraction)) +
            "%), about " + std::to_string(std::llround(seconds / fraction - seconds)) + " s left";
  }
  printDiagnostics(eraseLine + line);
  shown = true;
}

} // namespace hpk::run
