// Merges the runtime's statistics into one report.
#include "runtime/run/Report.h"

#include "runtime/core/Tooling.h"
#include "runtime/ranks/Tooling.h"

#include <nlohmann/json.hpp>

namespace hpk::run {

using Json = nlohmann::ordered_json;

namespace {

std::string textOf(const Json &json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json piecesOf(const Json &statistics, hpk_queue *queue) {
  uint64_t messages = 0, bytes = 0;
  hpk_tool_take_traffic(queue, &messages, &bytes);
  Json streaming = statistics.value("streaming", Json::object());
  return {{"ranks", 1},
          {"halo_messages", messages},
          {"halo_bytes", bytes},
          {"slabs", streaming.value("slabs", 0)},
          {"steps_per_visit", streaming.value("steps_per_visit", 0)},
          {"codec_errors", statistics.value("codec_errors", Json::object())}};
}

void add(Json &total, const Json &part) { total = total.get<int64_t>() + part.get<int64_t>(); }

void addKernel(Json &kernels, const Json &kernel) {
  auto known = std::find_if(kernels.begin(), kernels.end(),
                            [&](const Json &other) { return other["name"] == kernel["name"]; });
  if (known == kernels.end())
    return kernels.push_back(kernel);
  for (const auto &[key, count] : kernel.items())
    if (count.is_number())
      add((*known)[key], count);
}

void addRank(Json &all, const Json &rank) {
  for (const char *key :
       {"seconds", "compile_seconds", "peak_device_bytes", "slabs", "steps_per_visit"})
    all[key] = std::max<Json>(all[key], rank[key]);
  for (const char *key :
       {"bytes_to_device", "bytes_from_device", "ranks", "halo_messages", "halo_bytes"})
    add(all[key], rank[key]);
  for (const auto &[name, error] : rank["codec_errors"].items())
    all["codec_errors"][name] = std::max<Json>(all["codec_errors"][name], error);
  for (const Json &kernel : rank["kernels"])
    addKernel(all["kernels"], kernel);
}

} // namespace

Report::Report(const Device &device, double compileSeconds, bool inPieces)
    : device(device), compileSeconds(compileSeconds), inPieces(inPieces) {}

double Report::takeStatistics(bool isRun) {
  Json statistics = Json::parse(hpk_tool_take_statistics(device.handle()));
  peakBytes = std::max(peakBytes, statistics.at("peak_device_bytes").get<int64_t>());
  if (!isRun || !bestSeconds) {
    bytesToDevice += statistics.at("bytes_to_device").get<int64_t>();
    bytesFromDevice += statistics.at("bytes_from_device").get<int64_t>();
  }
  if (isRun && inPieces)
    ofPieces = piecesOf(statistics, device.queue()).dump();
  // Those of the last run, which like the best one does not prepare a `@constant` argument again.
  if (!statistics.at("kernels").empty())
    kernels = statistics.at("kernels").dump();
  double compiling = statistics.at("compile_seconds");
  compileSeconds += compiling;
  // A GPU goes on with one slab while the host reads the next, so the two times overlap.
  bool overlaps = statistics.contains("streaming") && !device.isCpu();
  return compiling + (overlaps ? 0 : statistics.value("store_seconds", 0.0));
}

void Report::addTransfers() { takeStatistics(false); }

void Report::addRun(double seconds) {
  seconds = std::max(0.0, seconds - takeStatistics(true));
  bestSeconds = std::min(seconds, bestSeconds.value_or(seconds));
}

std::string Report::toJson() const {
  Json report{{"version", 1},
              {"device", device.name()},
              {"seconds", bestSeconds.value()},
              {"compile_seconds", compileSeconds},
              {"peak_device_bytes", peakBytes},
              {"bytes_to_device", bytesToDevice},
              {"bytes_from_device", bytesFromDevice}};
  report.update(Json::parse(ofPieces));
  report["kernels"] = Json::parse(kernels);
  return textOf(report, -1);
}

Summary::Summary(const std::vector<std::string> &reports) {
  Json all = Json::parse(reports.front());
  for (const std::string &report : std::span(reports).subspan(1))
    addRank(all, Json::parse(report));
  json = textOf(all, 2);
  wasStreamed = all.value("slabs", 0) > 0;
  Json errors = all.value("codec_errors", Json::object());
  for (const auto &[name, error] : errors.items())
    codecErrors[name] =
        error.is_number() ? error.get<double>() : INFINITY; // JSON has no such number.
}

std::string mergeTraces(const std::vector<std::string> &traces) {
  if (traces.size() == 1)
    return traces.front();
  Json all;
  for (size_t rank = 0; rank < traces.size(); ++rank) {
    Json trace = Json::parse(traces[rank]);
    if (rank == 0)
      all["otherData"] = trace["otherData"];
    else
      add(all["otherData"]["dropped"], trace["otherData"]["dropped"]);
    for (Json &event : trace["traceEvents"]) {
      event["pid"] = rank + 1;
      all["traceEvents"].push_back(std::move(event));
    }
  }
  return textOf(all, -1);
}

} // namespace hpk::run
