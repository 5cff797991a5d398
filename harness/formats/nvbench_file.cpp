#include <charconv>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "formats/foreign_files.hpp"

namespace kernelgate::internal {
namespace {

// Over the years, NVBench has stored each collection as a list of named entries or as an object.
const Parsed* EntryOf(const Parsed& collection, const std::string& name) {
  if (collection.is_object()) return collection.contains(name) ? &collection[name] : nullptr;
  for (const Parsed& entry : collection) {
    if (entry.value("tag", entry.value("name", "")) == name) return &entry;
  }
  return nullptr;
}

// Later files store numbers as text.
double NumberIn(const Parsed& value) {
  if (!value.is_string()) return value.is_null() ? std::nan("") : value.get<double>();
  const auto& text = value.get_ref<const std::string&>();
  double number = std::nan("");
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr == end) return number;
  throw Error("'" + text + "' is not a number." +
              (Has(text, ",") ? " It has a comma: run NVBench again with LC_ALL=C."
                              : " Write the file again."));
}

// Summaries are known by a tag, and in earlier files by their title.
double Summarised(const Parsed& state, const char* tag, const char* title) {
  const Parsed* summary = EntryOf(state.at("summaries"), tag);
  if (summary == nullptr) summary = EntryOf(state.at("summaries"), title);
  if (summary == nullptr) return std::nan("");
  for (const char* key : {"data", "values"}) {
    if (summary->contains(key)) summary = &(*summary)[key];
  }
  const Parsed* const datum = EntryOf(*summary, "value");
  return datum != nullptr ? NumberIn(datum->at("value")) : std::nan("");
}

// NVBench marks a state that threw as skipped, and also those that it then did not run.
Failure FailureOf(const Parsed& state) {
  const std::string reason = state.value("skip_reason", "");
  if (StartsWith(reason, "Unexpected error") || StartsWith(reason, "Skipped because a previous"))
    return Invalid("NVBench could not measure it: " + reason);
  return {Failure::Kind::kSkipped, "It skipped itself: " + reason};
}

ObservationData RowOfState(const Parsed& state, const std::map<int, std::string>& gpus) {
  ObservationData row;
  row.timer = Timer::kNvbench;
  if (state.value("is_skipped", false)) {
    row.failure = FailureOf(state);
    return row;
  }
  row.times = {Seconds(Summarised(state, "nv/cold/time/gpu/mean", "Average GPU Time (Cold)")),
               Seconds(Summarised(state, "nv/cold/time/cpu/mean", "Average CPU Time (Cold)"))};
  const auto device = state.find("device");
  if (device != state.end() && device->is_number() && gpus.count(Whole<int>(*device)) > 0) {
    row.gpu.emplace().device.name = gpus.at(Whole<int>(*device));
  }
  const auto keep = [&](const char* name, const char* tag, const char* title) {
    if (const double value = Summarised(state, tag, title); std::isfinite(value))
      row.values[name] = value;
  };
  keep("samples", "nv/cold/sample_size", "Number of Samples (Cold)");
  keep("sm_clock", "nv/cold/sm_clock_rate/mean", "SM Clock Rate");
  keep("bytes_per_second", "nv/cold/bw/global/bytes_per_second",
       "Average Global Memory Throughput");
  keep("items_per_second", "nv/cold/bw/item_rate", "Element Throughput");
  return row;
}

std::vector<ObservationData> RowsOfStates(const Parsed& benchmark,
                                          const std::map<int, std::string>& gpus) {
  std::vector<ObservationData> rows;
  const std::string family = benchmark.at("name").get<std::string>() + " [";
  const Parsed& states = benchmark.at("states");
  for (const auto& [key, state] : states.items()) {
    const std::string axes =
        states.is_object()
            ? key
            : state.at(state.contains("name") ? "name" : "description").get<std::string>();
    // In the very first files, the description is already the whole name.
    rows.emplace_back(RowOfState(state, gpus)).name =
        StartsWith(axes, family) ? axes : family + axes + "]";
  }
  return rows;
}

std::map<int, std::string> GpusById(const Parsed& file) {
  std::map<int, std::string> gpus;
  for (const Parsed& device : file.at("devices"))
    gpus[Whole<int>(device.at("id"))] = device.at("name");
  return gpus;
}

}  // namespace

std::vector<ObservationData> NvbenchRows(const Parsed& file) {
  const std::map<int, std::string> gpus = ReadPart(file, GpusById);
  std::vector<ObservationData> rows;
  for (const Parsed& benchmark : file.at("benchmarks")) {
    for (ObservationData& row :
         ReadPart(benchmark, [&](const Parsed& one) { return RowsOfStates(one, gpus); }))
      rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace kernelgate::internal
