#include "formats/observation_json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "base/text.hpp"
#include "formats/work_json.hpp"
#include "result/hardware_counters.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array kTimers = {"cupti", "benchmark", "nvbench", "none"};
constexpr std::array kSeverities = {"note", "unsure", "invalid"};
constexpr std::array kLevels = {"warnings", "doubts", "errors"};
constexpr std::array kTopics = {"run", "unused_rule", "empty_filter", "unmatched_rule"};
constexpr std::array kOriginKeys = {std::pair(Origin::kAttachedLoop, "attached"),
                                    std::pair(Origin::kRange, "of_range"),
                                    std::pair(Origin::kProgram, "of_program")};

// The keys of an entry that are not values.
bool IsEntryKey(std::string_view key) {
  constexpr std::array<std::string_view, 11> kKeys = {
      "name",      "run_name", "run_type",  "repetitions", "repetition_index", "iterations",
      "real_time", "cpu_time", "time_unit", "label",       "kernelgate"};
  return std::find(kKeys.begin(), kKeys.end(), key) != kKeys.end();
}

// Whole numbers are shorter, and quicker to read.
Json Number(double value) {
  return std::abs(value) < 1e15 && value == std::floor(value) ? Json(std::llround(value))
                                                              : Json(value);
}

double NumberFrom(const Parsed& value) {
  return value.is_null() ? std::nan("") : value.get<double>();
}

// Unlike value(), it makes no copy.
const Parsed& PartOf(const Parsed& object, const char* key) {
  static const Parsed kNothing;
  const auto found = object.find(key);
  return found != object.end() ? *found : kNothing;
}

Json IntervalToJson(Interval interval) { return {interval.low, interval.high}; }
Interval IntervalFromJson(const Parsed& ends) { return {ends.at(0), ends.at(1)}; }

// The two lists that format 1 has always had keep their own keys, and their nanoseconds.
const char* KeyInNanoseconds(const std::string& metric) {
  return metric == "gpu_time" ? "samples_ns" : metric == "real_time" ? "runs_ns" : nullptr;
}

void WriteCalls(const PerCall& calls, Json& object) {
  for (const auto& [metric, values] : calls) {
    const char* const key = KeyInNanoseconds(metric);
    Json& list = key != nullptr ? object[key] : object["calls"][metric];
    for (const double value : values)
      list.push_back(Number(key != nullptr ? InNanoseconds(Seconds(value)) : value));
  }
}

PerCall ReadCalls(const Parsed& object) {
  PerCall calls;
  for (const auto& [metric, list] : PartOf(object, "calls").items()) {
    for (const Parsed& value : list) calls[metric].push_back(value.get<double>());
  }
  for (const char* metric : {"gpu_time", "real_time"}) {
    std::vector<double> times;
    for (const Parsed& time : PartOf(object, KeyInNanoseconds(metric))) {
      if (!IsATime(times.emplace_back(time.get<double>() / 1e9)))
        throw Error("It has " + time.dump() + " where a time belongs. Write the file again.");
    }
    if (!times.empty()) calls[metric] = std::move(times);
  }
  return calls;
}

// Method 1 kept the hardware's times in nanoseconds, and its rows are written as they were read.
double StoredUnit(const std::string& metric, const ObservationData& seen) {
  const bool is_old = seen.gpu && seen.gpu->method < 2;
  return is_old && IsRawCounter(metric) && UnitOfCounter(metric) == Unit::kSeconds ? 1e-9 : 1;
}

// A baseline leaves out the metrics that its breakdown gives again, unless a count varies.
bool FollowsFromBreakdown(const MetricDefinition& metric, const ObservationData& seen) {
  return metric.of_work && seen.gpu && !seen.gpu->partial && seen.timer == Timer::kCupti &&
         seen.least.empty() && seen.absent.count(metric.name) == 0;
}

void RestoreFromBreakdown(const GpuDetails& gpu, ObservationData& seen) {
  // The sum of the lines' times is only close to the row's. It is used for a baseline, which stores
  // none of these times, but not to fill a gap among those that a result has.
  const bool restores_times =
      seen.times && seen.values.count("kernel_time") + seen.values.count("memcpy_time") == 0;
  for (const MetricDefinition& metric : MetricTable()) {
    if (!FollowsFromBreakdown(metric, seen) || (metric.unit == Unit::kSeconds && !restores_times))
      continue;
    if (const double value = metric.OfLines(gpu.breakdown); !std::isnan(value))
      seen.values.try_emplace(metric.name, value);
  }
}

// The hashes are text, as not every reader of JSON keeps 64 bits.
Json CodeToJson(const MachineCode& code) {
  const auto [registers, local_bytes, shared_bytes] = code.resources;
  Json json = {{"signature", code.signature},
               {"architecture", code.architecture},
               {"resources", {registers, local_bytes, shared_bytes}},
               {"bytes", code.bytes},
               {"frame_bytes", code.frame_bytes},
               {"hash", std::to_string(code.hash)},
               {"context_hash", std::to_string(code.context_hash)}};
  SetUnlessEmpty(json, "files", code.files);
  if (code.instructions) json["instructions"] = code.instructions->counts;
  if (code.instructions) SetUnlessEmpty(json, "lines", code.instructions->lines);
  return json;
}

MachineCode CodeFromJson(const Parsed& json) {
  const auto hash = [&](const char* key) {
    return std::strtoull(json.at(key).get<std::string>().c_str(), nullptr, 10);
  };
  const Parsed& needs = json.at("resources");
  MachineCode code = {json.at("signature"),
                      json.at("architecture"),
                      {needs.at(0), needs.at(1), needs.at(2)},
                      json.at("bytes"),
                      hash("hash"),
                      hash("context_hash"),
                      {},
                      json.value("frame_bytes", std::uint64_t{0}),
                      json.value("files", std::set<std::string>())};
  if (!json.contains("instructions")) return code;
  Instructions& instructions = code.instructions.emplace();
  json["instructions"].get_to(instructions.counts);
  instructions.lines = json.value("lines", instructions.lines);
  return code;
}

void WriteDetails(const GpuDetails& gpu, bool timed, std::size_t most_spans, Json& ours) {
  ours["gpu"] = GpuToJson(gpu.device);
  if (!gpu.host.kind.empty()) {
    ours["host"] = {{"kind", gpu.host.kind}, {"launch_cost", gpu.host.launch_cost.count()}};
    SetUnlessEmpty(ours["host"], "ran_first", gpu.host.ran_first);
  }
  ours["cache"] = Name(gpu.cache);
  ours["method"] = gpu.method;
  SetUnlessEmpty(ours, "single_call", !IsSampled(gpu.origin));
  for (const auto& [origin, key] : kOriginKeys) SetUnlessEmpty(ours, key, gpu.origin == origin);
  SetUnlessEmpty(ours, "has_overlap", gpu.has_overlap);
  SetUnlessEmpty(ours, "time_is_chosen", gpu.time_is_chosen);
  SetUnlessEmpty(ours, "partial", gpu.partial);
  for (const Work& work : gpu.breakdown) {
    Json& line = ours["breakdown"].emplace_back(WorkToJson(work, timed || gpu.partial));
    if (const auto kept = gpu.kernel_calls.find(work.key.name); kept != gpu.kernel_calls.end())
      WriteCalls(kept->second, line);
    if (const auto ends = gpu.kernel_intervals.find(work.key.name);
        ends != gpu.kernel_intervals.end())
      line["interval"] = IntervalToJson(ends->second);
    if (const auto launcher = gpu.launchers.find(work.key.name); launcher != gpu.launchers.end())
      line["launched_from"] = launcher->second;
    if (const auto read = gpu.kernel_counters.find(work.key.name);
        read != gpu.kernel_counters.end()) {
      for (const auto& [name, value] : read->second) line["counters"][name] = Number(value);
    }
  }
  for (const Diagnosis& diagnosis : gpu.explanation)
    ours["explanation"].push_back(DiagnosisToJson(diagnosis));
  if (gpu.versus) {
    ours["versus"] = {{"name", gpu.versus->name}};
    SetUnlessEmpty(ours["versus"], "metric", gpu.versus->metric);
  }
  for (const auto& [name, time] : gpu.ranges) ours["ranges"][name] = time.count();
  for (const Gap& gap : gpu.gaps) ours["gaps"].push_back(GapToJson(gap));
  SetUnlessEmpty(ours, "allocations", gpu.allocations);
  for (const auto& [kind, severity, text] : gpu.messages) {
    ours["messages"].push_back(
        {{"kind", Name(kind)}, {"severity", NameIn(kSeverities, severity)}, {"text", text}});
  }
  if (gpu.code) ours["code"] = CodeToJson(*gpu.code);
  if (!gpu.timeline.empty())
    ours["timeline"] = TimelineToJson(gpu.timeline, gpu.breakdown, most_spans);
}

GpuDetails ReadDetails(const Parsed& ours) {
  GpuDetails gpu;
  gpu.device = GpuFromJson(ours.at("gpu"));
  if (const Parsed& host = PartOf(ours, "host"); !host.is_null())
    gpu.host = {host.at("kind"), SecondsAt(host, "launch_cost"), host.value("ran_first", false)};
  gpu.cache = ours.at("cache") == Name(CacheMode::kHot) ? CacheMode::kHot : CacheMode::kCold;
  if (ours.value("single_call", false)) gpu.origin = Origin::kTrace;
  for (const auto& [origin, key] : kOriginKeys) {
    if (ours.value(key, false)) gpu.origin = origin;
  }
  if (ours.contains("code")) {
    gpu.origin = Origin::kCode;
    gpu.code = CodeFromJson(ours["code"]);
  }
  gpu.has_overlap = ours.value("has_overlap", false);
  gpu.time_is_chosen = ours.value("time_is_chosen", false);
  gpu.method = WholeAt(ours, "method", 1);
  gpu.partial = ours.value("partial", false);
  for (const Parsed& line : PartOf(ours, "breakdown")) {
    const Work& work = gpu.breakdown.emplace_back(WorkFromJson(line));
    if (line.contains("calls")) gpu.kernel_calls[work.key.name] = ReadCalls(line);
    if (line.contains("interval"))
      gpu.kernel_intervals[work.key.name] = IntervalFromJson(line["interval"]);
    if (line.contains("launched_from")) gpu.launchers[work.key.name] = line["launched_from"];
    if (line.contains("counters")) line["counters"].get_to(gpu.kernel_counters[work.key.name]);
  }
  for (const Parsed& diagnosis : PartOf(ours, "explanation"))
    gpu.explanation.push_back(DiagnosisFromJson(diagnosis));
  if (const Parsed& versus = PartOf(ours, "versus"); !versus.is_null())
    gpu.versus = {versus.at("name"), versus.value("metric", "")};
  for (const auto& [name, time] : PartOf(ours, "ranges").items())
    gpu.ranges[name] = Seconds(time.get<double>());
  for (const Parsed& gap : PartOf(ours, "gaps")) gpu.gaps.push_back(GapFromJson(gap));
  gpu.allocations = ours.value("allocations", gpu.allocations);
  gpu.timeline = TimelineFromJson(PartOf(ours, "timeline"), gpu.breakdown);
  for (const Parsed& message : PartOf(ours, "messages")) {
    gpu.messages.push_back({MessageKindNamed(message.at("kind").get<std::string>()),
                            ValueIn<Message::Severity>(kSeverities, message.at("severity")),
                            message.at("text")});
  }
  return gpu;
}

// Methods 1 and 2 stored how much too long each time might be, and messages without a kind.
void MigrateBiasAndWarnings(const Parsed& ours, GpuDetails& gpu, ObservationData& seen) {
  for (const char* key : {"notes", "warnings"}) {
    for (const std::string text : PartOf(ours, key))
      gpu.messages.push_back(Say(MessageKind::kOther, gpu.origin, {text}));
  }
  const auto widen = [&](const char* metric, Seconds below, Seconds above = {}) {
    if (const auto time = seen.values.find(metric); time != seen.values.end())
      seen.intervals[metric] = {std::max(0.0, time->second - below.count()),
                                time->second + above.count()};
  };
  if (gpu.versus && ours["versus"].contains("bias"))
    widen("versus_time", SecondsAt(ours["versus"], "bias"));
  const Parsed& bias = PartOf(ours, "bias");
  if (bias.is_null()) return;
  gpu.has_overlap = bias.at("check") == "whole_call";
  widen("gpu_time", SecondsAt(bias, "gpu_time"), SecondsAt(bias, "chance_overlap"));
  widen("span_time", SecondsAt(bias, bias.contains("span_time") ? "span_time" : "elapsed"));
  widen("host_time", SecondsAt(bias, "elapsed"));
  const auto less_share = [share = bias.value("kernel_share", 0.0)](double time) {
    return Interval{time * (1 - share), time};
  };
  if (const auto time = seen.values.find("kernel_time"); time != seen.values.end())
    seen.intervals["kernel_time"] = less_share(time->second);
  for (const auto& [name, time] : gpu.ranges)
    seen.intervals["range_time[" + name + "]"] = less_share(time.count());
  for (const Work& work : gpu.breakdown) {
    if (work.key.kind == ActivityKind::kKernel)
      gpu.kernel_intervals[work.key.name] = less_share(work.time.count());
  }
}

Json OurPart(const Judged& judged, std::size_t most_spans) {
  const ObservationData& seen = *judged.observation;
  Json ours = {{"verdict", Name(judged.verdict())},
               {"executable", seen.executable},
               {"timer", NameIn(kTimers, seen.timer)}};
  SetUnlessEmpty(ours, "interpreter", seen.interpreter);
  SetUnlessEmpty(ours, "commands", judged.commands);
  SetUnlessEmpty(ours, "parent", seen.parent);
  for (const auto& [name, value] : seen.params)
    ours["params"].push_back(Json::array({name, value}));
  SetUnlessEmpty(ours, "namesake", seen.occurrence);
  SetUnlessEmpty(ours, "process", judged.process);
  if (seen.failure) ours["reason"] = seen.failure->message;
  if (!seen.failure || seen.failure->message != seen.why_untimed)
    SetUnlessEmpty(ours, "why_untimed", seen.why_untimed);
  SetUnlessEmpty(ours, "time_metric", seen.time_metric);
  for (const Check& check : judged.checks) {
    Json& limit =
        ours["limits"].emplace_back(Json{{"limit", check.limit},
                                         {"verdict", Name(check.verdict)},
                                         {"value", check.value ? Json(*check.value) : Json()},
                                         {"message", check.message}});
    SetUnlessEmpty(limit, "evidence", check.evidence);
  }
  for (const auto& [metric, ends] : seen.intervals)
    ours["intervals"][metric] = IntervalToJson(ends);
  SetUnlessEmpty(ours, "least", seen.least);
  SetUnlessEmpty(ours, "absent", seen.absent);
  SetUnlessEmpty(ours, "shadowed", seen.shadowed);
  PerCall calls = seen.calls;
  for (auto& [metric, values] : calls) {
    const double unit = StoredUnit(metric, seen);
    for (double& value : values) value /= unit;
  }
  WriteCalls(calls, ours);
  if (seen.gpu)
    WriteDetails(*seen.gpu, seen.times || seen.values.count("gpu_time") > 0, most_spans, ours);
  return ours;
}

std::vector<Check> ReadChecks(const Parsed& ours) {
  std::vector<Check> checks;
  for (const Parsed& limit : PartOf(ours, "limits")) {
    Check& check = checks.emplace_back(limit.at("limit").get<std::string>(),
                                       ValueIn<Verdict>(kVerdictNames, limit.at("verdict")),
                                       limit.at("message").get<std::string>());
    if (!limit.at("value").is_null()) check.value = limit["value"].get<double>();
    check.evidence = limit.value("evidence", check.evidence);
  }
  return checks;
}

// A stored verdict never gets better, even if its cause is missing.
std::optional<Failure> ReadFailure(const Parsed& ours, const std::vector<Check>& checks) {
  const auto verdict = ValueIn<Verdict>(kVerdictNames, ours.at("verdict"));
  const auto explains = [&](const Check& check) { return check.verdict >= verdict; };
  std::string reason = ours.value("reason", "");
  if (reason.empty()) {
    if (verdict < Verdict::kSkipped || std::any_of(checks.begin(), checks.end(), explains))
      return std::nullopt;
    reason = std::string("Its stored verdict is '") + Name(verdict) + "'. Measure it again.";
  }
  if (verdict == Verdict::kSkipped) return Failure(Failure::Kind::kSkipped, reason);
  return verdict == Verdict::kFail ? Failure(Failure::Kind::kFailed, reason) : Invalid(reason);
}

}  // namespace

Json JudgedToJson(const Judged& judged, std::size_t most_spans) {
  const ObservationData& seen = *judged.observation;
  Json entry = {{"name", seen.name},
                {"run_name", seen.name},
                {"run_type", "iteration"},
                {"repetitions", seen.repetitions},
                {"repetition_index", seen.repetition},
                {"iterations", seen.iterations}};
  if (seen.times) {
    entry["real_time"] = InNanoseconds(seen.times->real);
    entry["cpu_time"] = InNanoseconds(seen.times->cpu);
    entry["time_unit"] = "ns";
  }
  SetUnlessEmpty(entry, "label", seen.label);
  Json ours = OurPart(judged, most_spans);
  const bool is_baseline =
      (seen.calls_are_processes || !seen.times) && seen.values.count("samples") == 0;
  for (const auto& [name, value] : seen.values) {
    // A loop's counts need not be whole, as those of its breakdown are.
    const bool is_of_loop = seen.origin() == Origin::kAttachedLoop && value != 0;
    if (is_baseline && !is_of_loop && FollowsFromBreakdown(Metric::Named(name).definition(), seen))
      continue;
    (IsEntryKey(name) ? ours["counters"] : entry)[name] = Number(value / StoredUnit(name, seen));
  }
  entry["kernelgate"] = std::move(ours);
  return entry;
}

Judged JudgedFromJson(const Parsed& entry) {
  const Parsed& ours = entry.at("kernelgate");
  ObservationData seen;
  seen.executable = ours.value("executable", "");
  seen.name = entry.at("name");
  seen.interpreter = ours.value("interpreter", "");
  seen.parent = ours.value("parent", "");
  seen.params = ours.value("params", seen.params);
  seen.occurrence = WholeAt(ours, "namesake", 0);
  seen.label = entry.value("label", "");
  seen.repetition = WholeAt(entry, "repetition_index", seen.repetition);
  seen.repetitions = WholeAt(entry, "repetitions", seen.repetitions);
  seen.iterations = WholeAt(entry, "iterations", seen.iterations);

  std::vector<Check> checks = ReadChecks(ours);
  seen.failure = ReadFailure(ours, checks);
  seen.timer = ValueIn<Timer>(kTimers, ours.at("timer"));
  if (entry.contains("real_time")) {
    seen.times = {Seconds(NumberFrom(entry["real_time"]) / 1e9),
                  Seconds(NumberFrom(PartOf(entry, "cpu_time")) / 1e9)};
  }
  seen.time_metric = Metric(ours.value("time_metric", "")).text();
  seen.why_untimed = ours.value("why_untimed", "");

  for (const auto& [name, value] : entry.items()) {
    if (!IsEntryKey(name)) seen.values.emplace_hint(seen.values.end(), name, NumberFrom(value));
  }
  for (const auto& [name, value] : PartOf(ours, "counters").items())
    seen.values[name] = NumberFrom(value);
  seen.least = ours.value("least", seen.least);
  seen.absent = ours.value("absent", seen.absent);
  seen.shadowed = ours.value("shadowed", seen.shadowed);
  seen.calls = ReadCalls(ours);
  for (const auto& [metric, ends] : PartOf(ours, "intervals").items())
    seen.intervals[metric] = IntervalFromJson(ends);
  if (ours.contains("gpu")) {
    GpuDetails& gpu = seen.gpu.emplace(ReadDetails(ours));
    RestoreFromBreakdown(gpu, seen);
    MigrateBiasAndWarnings(ours, gpu, seen);
  }
  for (auto& [metric, value] : seen.values) value *= StoredUnit(metric, seen);
  for (auto& [metric, values] : seen.calls) {
    const double unit = StoredUnit(metric, seen);
    for (double& value : values) value *= unit;
  }
  seen.calls_are_processes = seen.calls.count("real_time") > 0;
  Judged judged = {Observation(std::move(seen)), std::move(checks), WholeAt(ours, "process", 0)};
  judged.commands = ours.value("commands", judged.commands);
  return judged;
}

Json HeadToJson(const Report& report) {
  Json head = {{"driver", report.versions.driver}, {"cupti", report.versions.cupti}};
  for (const char* level : kLevels) head[level] = Json::array();
  for (const Notice& notice : report.notices()) {
    head[NameIn(kLevels, notice.level)].push_back(notice.text);
    if (notice.topic != Notice::Topic::kRun)
      head["topics"].push_back(Json::array({notice.text, NameIn(kTopics, notice.topic)}));
  }
  head["gpu_skipped"] = report.gpu_skipped;
  for (const auto& [key, commit] :
       {std::pair("commit", report.commit), std::pair("old_commit", report.old_commit)}) {
    if (!commit.id.empty())
      head[key] = {{"id", commit.id}, {"date", commit.date}, {"dirty", commit.is_dirty}};
  }
  return head;
}

void ReadHead(const Parsed& head, Report& report) {
  report.versions = {head.value("driver", ""), head.value("cupti", "")};
  report.gpu_skipped = head.value("gpu_skipped", false);
  for (const auto& [key, commit] :
       {std::pair("commit", &report.commit), std::pair("old_commit", &report.old_commit)}) {
    if (head.contains(key))
      *commit = {head[key].at("id"), head[key].at("date"), head[key].at("dirty")};
    if (commit->id.find_first_not_of("0123456789abcdef") != std::string::npos)
      throw Error("A commit's id is not hexadecimal. Write the file again.");
  }
  std::map<std::string, Notice::Topic> topics;
  for (const Parsed& pair : PartOf(head, "topics"))
    topics[pair.at(0)] = ValueIn<Notice::Topic>(kTopics, pair.at(1));
  for (const char* level : kLevels) {
    for (const std::string text : PartOf(head, level))
      report.Add({ValueIn<Notice::Level>(kLevels, level), text, topics[text]});
  }
}

}  // namespace kernelgate::internal
