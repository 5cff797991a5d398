#include "formats/row_json.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/foreign_files.hpp"
#include "kernelgate/error.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array kKinds = {"kernel", "memcpy", "memset"};
constexpr std::array kDirections = {"none", "h2d", "d2h", "d2d", "p2p", "h2h"};
constexpr std::array kTimers = {"cupti", "benchmark", "nvbench"};
constexpr std::array kBiasChecks = {"not_needed", "serialised", "whole_call", "impossible"};
constexpr std::array<std::string_view, 11> kRowKeys = {
    "name",      "run_name", "run_type",  "repetitions", "repetition_index", "iterations",
    "real_time", "cpu_time", "time_unit", "label",       "kernelgate"};

bool IsRowKey(std::string_view key) {
  return std::find(kRowKeys.begin(), kRowKeys.end(), key) != kRowKeys.end();
}

template <typename Enum, std::size_t Size>
const char* NameIn(const std::array<const char*, Size>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

template <typename Enum, std::size_t Size>
Enum ValueIn(const std::array<const char*, Size>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("'" + name + "' is not a value that this version knows");
  return static_cast<Enum>(found - names.begin());
}

Verdict VerdictOf(const Parsed& object) {
  return ParseVerdict(object.at("verdict").get<std::string>());
}

Seconds SecondsAt(const Parsed& object, const char* key) { return Seconds(object.value(key, 0.0)); }

template <typename Value>
void SetUnlessEmpty(Json& object, const char* key, const Value& value) {
  if (value != Value()) object[key] = value;
}

// To the picosecond, which drops the long tails of binary fractions.
double InNanoseconds(Seconds time) { return std::round(time.count() * 1e12) / 1e3; }

void AddSummary(const Row& row, Json& ours) {
  const Summary& summary = *row.gpu;
  ours["gpu"] = GpuToJson(summary.device);
  ours["cache"] = Name(summary.cache);
  SetUnlessEmpty(ours, "single_call", summary.single_call);
  SetUnlessEmpty(ours, "of_program", summary.of_program);
  SetUnlessEmpty(ours, "partial", summary.partial);
  SetUnlessEmpty(ours, "least", summary.least);
  for (const Work& work : summary.breakdown) {
    ours["breakdown"].push_back(WorkToJson(work, row.times || summary.partial));
  }
  for (const auto& [name, time] : summary.ranges) ours["ranges"][name] = time.count();
  if (row.times && !summary.gpu_times.empty()) {
    ours["bias"] = {{"check", NameIn(kBiasChecks, summary.bias_check)}};
    SetUnlessEmpty(ours["bias"], "gpu_time", summary.residual.gpu_time.count());
    SetUnlessEmpty(ours["bias"], "elapsed", summary.residual.elapsed.count());
    SetUnlessEmpty(ours["bias"], "kernel_share", summary.residual.kernel_share);
    for (const double time : summary.gpu_times)
      ours["samples_ns"].push_back(std::llround(time * 1e9));
  }
  SetUnlessEmpty(ours, "notes", summary.notes);
  SetUnlessEmpty(ours, "warnings", summary.warnings);
}

// Unlike value(), it makes no copy.
const Parsed& PartOf(const Parsed& object, const char* key) {
  static const Parsed kNothing;
  const auto found = object.find(key);
  return found != object.end() ? *found : kNothing;
}

std::vector<double> SecondsIn(const Parsed& nanoseconds) {
  std::vector<double> seconds;
  seconds.reserve(nanoseconds.size());
  for (const Parsed& time : nanoseconds) {
    if (!IsATime(seconds.emplace_back(time.get<double>() / 1e9)))
      throw Error("It has " + time.dump() + " where a time belongs. Write the file again.");
  }
  return seconds;
}

Summary SummaryFrom(const Parsed& ours) {
  Summary summary;
  summary.device = GpuFromJson(ours.at("gpu"));
  summary.cache = ours.at("cache") == Name(CacheMode::kHot) ? CacheMode::kHot : CacheMode::kCold;
  summary.single_call = ours.value("single_call", false);
  summary.of_program = ours.value("of_program", false);
  summary.partial = ours.value("partial", false);
  summary.least = ours.value("least", summary.least);
  for (const Parsed& line : PartOf(ours, "breakdown"))
    summary.breakdown.push_back(WorkFromJson(line));
  for (const auto& [name, time] : PartOf(ours, "ranges").items())
    summary.ranges[name] = Seconds(time.get<double>());
  if (const Parsed& bias = PartOf(ours, "bias"); !bias.is_null()) {
    summary.bias_check = ValueIn<BiasCheck>(kBiasChecks, bias.at("check"));
    summary.residual = {SecondsAt(bias, "gpu_time"), SecondsAt(bias, "elapsed"),
                        bias.value("kernel_share", 0.0)};
  }
  summary.timeline = TimelineFromJson(PartOf(ours, "timeline"), summary.breakdown);
  summary.gpu_times = SecondsIn(PartOf(ours, "samples_ns"));
  summary.notes = ours.value("notes", summary.notes);
  summary.warnings = ours.value("warnings", summary.warnings);
  return summary;
}

Json Ours(const Row& row) {
  Json ours = {{"verdict", Name(row.verdict)},
               {"executable", row.executable},
               {"timer", NameIn(kTimers, row.timer)}};
  SetUnlessEmpty(ours, "process", row.process);
  SetUnlessEmpty(ours, "reason", row.reason);
  SetUnlessEmpty(ours, "time_metric", row.time_metric);
  for (const double time : row.runs) ours["runs_ns"].push_back(InNanoseconds(Seconds(time)));
  for (const Check& check : row.checks) {
    Json limit = {{"limit", check.limit},
                  {"verdict", Name(check.verdict)},
                  {"value", check.value ? Json(*check.value) : Json()},
                  {"message", check.message}};
    SetUnlessEmpty(limit, "evidence", check.evidence);
    ours["limits"].push_back(std::move(limit));
  }
  if (row.gpu) AddSummary(row, ours);
  return ours;
}

}  // namespace

Json RowToJson(const Row& row, std::size_t most_spans) {
  Json entry = {{"name", row.name},
                {"run_name", row.name},
                {"run_type", "iteration"},
                {"repetitions", row.repetitions},
                {"repetition_index", row.repetition},
                {"iterations", row.iterations}};
  if (row.times) {
    entry["real_time"] = InNanoseconds(row.times->real);
    entry["cpu_time"] = InNanoseconds(row.times->cpu);
    entry["time_unit"] = "ns";
  }
  if (!row.label.empty()) entry["label"] = row.label;
  for (const auto& [name, value] : row.counters) {
    if (IsRowKey(name)) continue;
    // Whole numbers are shorter, and quicker to read.
    const bool is_whole = std::abs(value) < 1e15 && value == std::floor(value);
    entry[name] = is_whole ? Json(std::llround(value)) : Json(value);
  }
  Json& ours = entry["kernelgate"] = Ours(row);
  if (row.gpu && !row.gpu->timeline.empty())
    ours["timeline"] = TimelineToJson(row.gpu->timeline, row.gpu->breakdown, most_spans);
  return entry;
}

Row RowFromJson(const Parsed& entry) {
  const Parsed& ours = entry.at("kernelgate");
  Row row;
  row.name = entry.at("name");
  row.label = entry.value("label", "");
  row.repetition = WholeAt(entry, "repetition_index", row.repetition);
  row.repetitions = WholeAt(entry, "repetitions", row.repetitions);
  row.iterations = WholeAt(entry, "iterations", row.iterations);
  for (const auto& [name, value] : entry.items()) {
    if (IsRowKey(name)) continue;
    row.counters.emplace_hint(row.counters.end(), name,
                              value.is_null() ? std::nan("") : value.get<double>());
  }
  row.executable = ours.value("executable", "");
  row.process = WholeAt(ours, "process", 0);
  row.verdict = VerdictOf(ours);
  row.reason = ours.value("reason", "");
  row.time_metric = ours.value("time_metric", "");
  for (const Parsed& limit : PartOf(ours, "limits")) {
    const Parsed& value = limit.at("value");
    row.checks.push_back({limit.at("limit"), VerdictOf(limit),
                          value.is_null() ? std::nullopt : std::optional(value.get<double>()),
                          limit.at("message"),
                          limit.value("evidence", std::vector<std::string>())});
  }
  if (ours.contains("gpu")) row.gpu = SummaryFrom(ours);
  row.timer = ValueIn<Timer>(kTimers, ours.at("timer"));
  if (const auto real = entry.find("real_time"); real != entry.end()) {
    SetTimes(row, real->is_number() ? real->get<double>() / 1e9 : 0,
             entry.value("cpu_time", 0.0) / 1e9);
  }
  if (row.times) row.runs = SecondsIn(PartOf(ours, "runs_ns"));
  if (!row.times && !row.gpu && row.verdict < Verdict::kSkipped) SetTimes(row, 0, 0);
  return row;
}

Json WorkToJson(const Work& work, bool timed) {
  Json line = {{"kind", NameIn(kKinds, work.key.kind)},
               {"name", Label(work.key)},
               {"count", work.count},
               {"on_default_stream", work.on_default_stream}};
  if (work.key.kind == ActivityKind::kKernel) {
    const Resources& needs = work.resources;
    line["grid"] = {work.grid.x, work.grid.y, work.grid.z};
    line["block"] = {work.block.x, work.block.y, work.block.z};
    line["registers"] = needs.registers;
    if (needs.local_bytes != Resources::kUnknown) line["local_bytes"] = needs.local_bytes;
    line["shared_bytes"] = needs.shared_bytes;
  } else {
    line["bytes"] = work.bytes;
  }
  if (work.key.kind == ActivityKind::kCopy) {
    line["direction"] = NameIn(kDirections, work.key.direction);
    line["pageable"] = work.key.pageable;
  }
  if (timed) {
    line["time"] = work.time.count();
    SetUnlessEmpty(line, "min", work.shortest.count());
    SetUnlessEmpty(line, "max", work.longest.count());
  }
  return line;
}

Work WorkFromJson(const Parsed& line) {
  const auto size = [&](const char* key) {
    const auto along = [&](std::size_t axis) {
      return Whole<std::uint32_t>(line.at(key).at(axis));
    };
    return Dim3{along(0), along(1), along(2)};
  };
  Work work;
  work.key.kind = ValueIn<ActivityKind>(kKinds, line.at("kind"));
  work.key.direction = ValueIn<Direction>(kDirections, line.value("direction", "none"));
  work.key.pageable = line.value("pageable", false);
  if (work.key.kind == ActivityKind::kKernel) {
    work.key.name = InternKernelName(line.at("name").get<std::string>());
    work.grid = size("grid");
    work.block = size("block");
    work.resources = {Whole<std::uint32_t>(line.at("registers")),
                      WholeAt(line, "local_bytes", Resources::kUnknown),
                      Whole<std::uint32_t>(line.at("shared_bytes"))};
  }
  work.count = Whole<std::uint64_t>(line.at("count"));
  work.bytes = WholeAt(line, "bytes", work.bytes);
  work.on_default_stream = WholeAt(line, "on_default_stream", work.on_default_stream);
  work.time = SecondsAt(line, "time");
  work.shortest = SecondsAt(line, "min");
  work.longest = SecondsAt(line, "max");
  return work;
}

Json TimelineToJson(const Timeline& timeline, const std::vector<Work>& lines,
                    std::size_t most_spans) {
  std::map<WorkKey, std::size_t> places;
  for (std::size_t i = 0; i < lines.size(); ++i) places[lines[i].key] = i;
  Json spans = Json::array();
  for (const Span& span : timeline) {
    const auto place = places.find(span.key);
    if (place == places.end() || spans.size() == most_spans) continue;
    spans.push_back(
        {place->second, span.stream, span.start.count(), span.length.count(), span.bytes});
    if (span.ranges) spans.back().push_back(*span.ranges);
  }
  return spans;
}

Timeline TimelineFromJson(const Parsed& spans, const std::vector<Work>& lines) {
  Timeline timeline;
  timeline.reserve(spans.size());
  for (const Parsed& span : spans) {
    const auto place = Whole<std::size_t>(span.at(0));
    if (place >= lines.size()) throw Error("A timeline names work that is not in its breakdown.");
    timeline.push_back({lines[place].key, Whole<std::uint32_t>(span.at(1)),
                        Nanoseconds(Whole<std::int64_t>(span.at(2))),
                        Nanoseconds(Whole<std::int64_t>(span.at(3))),
                        Whole<std::uint64_t>(span.at(4)), nullptr});
    if (span.size() > 5)
      timeline.back().ranges =
          std::make_shared<std::vector<std::string>>(span[5].get<std::vector<std::string>>());
  }
  return timeline;
}

Json GpuToJson(const GpuInfo& gpu) {
  return {{"name", gpu.name},
          {"compute_capability", gpu.compute_capability},
          {"peak_bytes_per_second", gpu.peak_bytes_per_second}};
}

GpuInfo GpuFromJson(const Parsed& gpu) {
  return {gpu.at("name"), gpu.value("compute_capability", ""),
          gpu.value("peak_bytes_per_second", 0.0), ""};
}

}  // namespace kernelgate::internal
