#include "frontends/benchmark/ledger.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "frontends/benchmark/complexity.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::string_view kEntryPrefix = "kernelgate#";

std::vector<std::string> TakeEntryNames(::benchmark::UserCounters& counters) {
  std::vector<std::string> names;
  for (const auto& counter : counters) {
    if (StartsWith(counter.first, kEntryPrefix)) names.push_back(counter.first);
  }
  for (const std::string& name : names) counters.erase(name);
  return names;
}

void ShortenName(Run& run) {
  run.run_name.iterations.clear();
  run.run_name.time_type = StartsWith(run.run_name.time_type, "process_time") ? "process_time" : "";
}

// ReportAggregatesOnly() hides the repetitions. The mean stands in for what the benchmark set.
std::vector<Run> SinglesFromMean(const Registered& registered, Run mean) {
  mean.run_type = Run::RT_Iteration;
  mean.repetition_index = 0;
  std::vector<std::string> names = TakeEntryNames(mean.counters);
  if (mean.aggregate_name != "mean") {
    Skip::Set(mean, true, "ReportAggregatesOnly() hides its only run. Add Repetitions().");
    return {mean};
  }
  if (!registered.on_gpu && names.empty()) return {mean};
  names.resize(std::max(names.size(), static_cast<std::size_t>(mean.repetitions)));
  std::vector<Run> singles;
  for (const std::string& name : names) {
    singles.push_back(mean);
    if (!name.empty()) singles.back().counters[name] = 1;
    ++mean.repetition_index;
  }
  return singles;
}

Row RowOf(const Registered& registered, const Run& run) {
  Row row;
  row.name = registered.name;
  row.label = run.report_label;
  row.repetition = run.repetition_index;
  row.repetitions = run.repetitions;
  row.timer = registered.on_gpu ? Timer::kCupti : Timer::kBenchmark;
  row.iterations = registered.on_gpu ? 1 : run.iterations;
  for (const auto& [name, counter] : run.counters) row.counters[name] = counter.value;
  return row;
}

Row Unmeasured(Row row, Outcome outcome, std::string reason) {
  return JudgeGpuRow(std::move(row), NotMeasured(outcome, std::move(reason)), {}, {});
}

// A row without a valid time must not show one in any output.
void CopyInto(Run& run, const Row& row) {
  if (!row.times) {
    Skip::Set(run, row.verdict != Verdict::kSkipped, row.reason);
    run.real_accumulated_time = 0;
    run.cpu_accumulated_time = 0;
    run.counters.clear();
  } else if (row.gpu) {
    run.iterations = 1;
    run.real_accumulated_time = row.times->real.count();
    run.cpu_accumulated_time = row.times->cpu.count();
    for (const auto& [name, value] : row.counters) run.counters[name].value = value;
  }
}

void CorrectStatistic(const Row& row, Run& run) {
  const bool is_ratio = run.aggregate_unit == ::benchmark::kPercentage;
  const double host_time = run.counters["host_time"];
  run.cpu_accumulated_time = is_ratio ? host_time : host_time * static_cast<double>(run.iterations);
  if (row.counters.count("bandwidth_pct") > 0) {
    const double rate = run.counters["bytes_per_second"];
    run.counters["bandwidth_pct"] =
        is_ratio ? rate : 100 * rate / row.gpu->device.peak_bytes_per_second;
  }
  // The variation of a counter that is always zero comes as NaN, which is not JSON.
  for (auto& [name, counter] : run.counters) {
    if (std::isnan(counter.value)) counter.value = 0;
  }
}

}  // namespace

Judged NotRun(const Registered& registered, const Measurement& why) {
  Run run;
  run.run_name.function_name = registered.name;
  run.family_index = 0;
  run.per_family_instance_index = 0;
  run.repetition_index = 0;
  run.repetitions = 1;
  const Row row = Unmeasured(RowOf(registered, run), why.outcome, why.reason);
  CopyInto(run, row);
  return {{row}, {{run}, {}, true, true}, registered.on_gpu};
}

Seconds Ledger::Enter(Measurement measurement, const Options::Values& options,
                      ::benchmark::UserCounters& counters) {
  // Without a valid time the run goes on with a stand-in, which no output shows: Google Benchmark
  // crashes when only some repetitions call SkipWithError.
  Seconds time(1);
  try {
    time = TimeColumn(measurement, options.time_metric);
  } catch (const Error&) {
    // Judging the row finds the same error.
  }
  for (const auto& [name, value] : AllMetrics(measurement)) counters[name] = value;
  const std::string name = std::string(kEntryPrefix) + std::to_string(++entered_);
  counters[name] = 1;
  Entry& entry = entries_[name] = {std::move(measurement), options};
  entry.options.reset = nullptr;  // What it holds belongs to the benchmark's scope.
  return time;
}

Measurement* Ledger::Find(const ::benchmark::UserCounters& counters) {
  for (const auto& counter : counters) {
    const auto found = entries_.find(counter.first);
    if (found != entries_.end()) return &found->second.measurement;
  }
  return nullptr;
}

Row Ledger::JudgeSingle(const Registered& registered, Run& run, bool hidden) {
  const std::vector<std::string> names = TakeEntryNames(run.counters);
  const auto entry = entries_.extract(names.empty() ? "" : names.front());
  Row row = RowOf(registered, run);
  if (Skip::Stopped(run)) {
    std::string message = Skip::Message(run);
    // From version 1.9, the library itself notices a benchmark that never loops.
    if (registered.on_gpu && StartsWith(message, "The benchmark didn't run")) message = kNoMeasure;
    return Unmeasured(
        row, Skip::Failed(run) ? Outcome::kInvalid : Outcome::kSkipped,
        message.empty() ? "The benchmark stopped itself without a message." : message);
  }
  if (entry && registered.on_gpu) {
    return JudgeGpuRow(row, entry.mapped().measurement, entry.mapped().options, gate_);
  }
  if (entry) return Unmeasured(row, Outcome::kInvalid, kNoOnGpu);
  if (registered.on_gpu) {
    return Unmeasured(row, Outcome::kInvalid,
                      hidden ? "A repetition reported no measurement. Remove "
                               "ReportAggregatesOnly() to see why."
                             : kNoMeasure);
  }
  if (run.iterations > 0) {
    const auto iterations = static_cast<double>(run.iterations);
    row.times = {Seconds(run.real_accumulated_time / iterations),
                 Seconds(run.cpu_accumulated_time / iterations)};
  }
  return JudgeCpuRow(row, gate_);
}

void Ledger::CorrectAggregates(Judged& judged) {
  std::vector<Run>& family = families_[judged.runs.singles.front().run_name.function_name];
  for (const Run& run : judged.runs.singles) {
    if (run.complexity != ::benchmark::oNone && !Skip::Stopped(run)) family.push_back(run);
  }
  const bool all_timed = std::all_of(judged.rows.begin(), judged.rows.end(),
                                     [](const Row& row) { return row.times.has_value(); });
  std::vector<Run> kept;
  for (Run& run : judged.runs.aggregates) {
    TakeEntryNames(run.counters);
    ShortenName(run);
    const bool is_fit = run.report_big_o || run.report_rms;
    if (is_fit ? family.size() < 2 : !all_timed) continue;
    is_fit ? RefitComplexity(family, run) : CorrectStatistic(judged.rows.front(), run);
    kept.push_back(run);
    if (run.report_rms) family.clear();
  }
  judged.runs.aggregates = std::move(kept);
}

Judged Ledger::Judge(const Registered& registered, Finished runs) {
  const bool hidden = runs.singles.empty();
  if (hidden) runs.singles = SinglesFromMean(registered, runs.aggregates.front());
  Judged judged{{}, std::move(runs), registered.on_gpu};
  bool all_timed = true;
  for (Run& run : judged.runs.singles) {
    const Row& row = judged.rows.emplace_back(JudgeSingle(registered, run, hidden));
    if (registered.on_gpu) ShortenName(run);
    CopyInto(run, row);
    all_timed = all_timed && row.times;
  }
  if (registered.on_gpu) {
    CorrectAggregates(judged);
  } else if (judged.rows.front().reason == kNoOnGpu) {
    judged.runs.aggregates.clear();
  }
  if (!all_timed || judged.runs.aggregates.empty()) {
    judged.runs.singles_on_display = judged.runs.singles_in_file = true;
  }
  return judged;
}

}  // namespace kernelgate::internal
