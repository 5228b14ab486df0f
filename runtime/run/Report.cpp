// Merges the runtime's statistics into one report.
#include "runtime/run/Report.h"

#include "runtime/core/Tooling.h"

#include <nlohmann/json.hpp>

namespace hpk::run {

using Json = nlohmann::ordered_json;

Report::Report(const Device &device, double compileSeconds)
    : device(device), compileSeconds(compileSeconds) {}

double Report::takeStatistics(bool keepCounts) {
  Json statistics = Json::parse(hpk_tool_take_statistics(device.handle()));
  peakBytes = std::max(peakBytes, statistics.at("peak_device_bytes").get<int64_t>());
  if (keepCounts) {
    bytesToDevice += statistics.at("bytes_to_device").get<int64_t>();
    bytesFromDevice += statistics.at("bytes_from_device").get<int64_t>();
  }
  // Those of the last run, which like the best one does not prepare a `@constant` argument again.
  if (!statistics.at("kernels").empty())
    kernels = statistics.at("kernels").dump();
  double compiling = statistics.at("compile_seconds");
  compileSeconds += compiling;
  return compiling;
}

void Report::addTransfers() { takeStatistics(true); }

void Report::addRun(double seconds) {
  seconds = std::max(0.0, seconds - takeStatistics(!bestSeconds));
  bestSeconds = std::min(seconds, bestSeconds.value_or(seconds));
}

std::string Report::toJson() const {
  Json report{{"version", 1},
              {"device", device.name()},
              {"seconds", bestSeconds.value()},
              {"compile_seconds", compileSeconds},
              {"peak_device_bytes", peakBytes},
              {"bytes_to_device", bytesToDevice},
              {"bytes_from_device", bytesFromDevice},
              {"kernels", Json::parse(kernels)}};
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace hpk::run
