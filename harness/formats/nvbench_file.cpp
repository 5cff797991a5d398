#include <cmath>
#include <cstdlib>
#include <map>

#include "formats/foreign_files.hpp"

namespace kernelgate::internal {
namespace {

// Numbers are stored as text.
double NumberIn(const Parsed& holder) {
  const Parsed& value = holder.at("value");
  return value.is_number() ? value.get<double>()
                           : std::strtod(value.get<std::string>().c_str(), nullptr);
}

// The first layout keys summaries by a title; later ones list them with a tag.
double Summarised(const Parsed& state, const char* tag, const char* title) {
  const Parsed& summaries = state.at("summaries");
  if (summaries.is_object()) {
    return summaries.contains(title) ? NumberIn(summaries[title].at("value")) : std::nan("");
  }
  for (const Parsed& summary : summaries) {
    if (summary.at("tag") != tag) continue;
    for (const Parsed& datum : summary.at("data")) {
      if (datum.at("name") == "value") return NumberIn(datum);
    }
  }
  return std::nan("");
}

Row RowOf(std::string name, const Parsed& state, const std::map<int, std::string>& gpus) {
  Row row;
  row.name = std::move(name);
  row.timer = Timer::kNvbench;
  if (state.value("is_skipped", false)) {
    row.verdict = Verdict::kSkipped;
    row.reason = "It skipped itself: " + state.value("skip_reason", "");
    return row;
  }
  SetTimes(row, Summarised(state, "nv/cold/time/gpu/mean", "Average GPU Time (Cold)"),
           Summarised(state, "nv/cold/time/cpu/mean", "Average CPU Time (Cold)"));
  const auto device = state.find("device");
  if (device != state.end() && device->is_number() && gpus.count(Whole<int>(*device)) > 0) {
    row.gpu.emplace().device.name = gpus.at(Whole<int>(*device));
  }
  const auto keep = [&](const char* counter, double value) {
    if (std::isfinite(value)) row.counters[counter] = value;
  };
  keep("samples", Summarised(state, "nv/cold/sample_size", "Number of Samples (Cold)"));
  keep("sm_clock", Summarised(state, "nv/cold/sm_clock_rate/mean", ""));
  keep("bytes_per_second",
       Summarised(state, "nv/cold/bw/global/bytes_per_second", "Average Global Memory Throughput"));
  keep("items_per_second", Summarised(state, "nv/cold/bw/item_rate", "Element Throughput"));
  return row;
}

}  // namespace

std::vector<Row> NvbenchRows(const Parsed& file) {
  std::map<int, std::string> gpus;
  for (const Parsed& device : file.at("devices"))
    gpus[Whole<int>(device.at("id"))] = device.at("name");
  std::vector<Row> rows;
  for (const Parsed& benchmark : file.at("benchmarks")) {
    const Parsed& states = benchmark.at("states");
    for (const auto& [key, state] : states.items()) {
      std::string name = benchmark.at("name");
      name.append(" [")
          .append(states.is_object() ? key : state.at("name").get<std::string>())
          .append("]");
      rows.push_back(RowOf(name, state, gpus));
    }
  }
  return rows;
}

}  // namespace kernelgate::internal
