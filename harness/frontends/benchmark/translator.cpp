#include "frontends/benchmark/translator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "frontends/benchmark/attachment.hpp"
#include "frontends/benchmark/complexity.hpp"
#include "frontends/benchmark/rates.hpp"

namespace kernelgate::internal {
namespace {

void ShortenName(Run& run) {
  run.run_name.iterations.clear();
  run.run_name.time_type = StartsWith(run.run_name.time_type, "process_time") ? "process_time" : "";
}

// ReportAggregatesOnly() hides the repetitions, but each must be judged. They are rebuilt from the
// row of their mean, whose counters include every repetition's ticket (see Ledger).
std::vector<Run> SinglesFromMean(const Registered& registered, Run mean) {
  mean.run_type = Run::RT_Iteration;
  mean.repetition_index = 0;
  std::vector<std::string> tickets = TakeTickets(mean.counters);
  if (mean.aggregate_name != "mean") {
    Skip::Set(mean, true, "ReportAggregatesOnly() hides its only run. Add Repetitions().");
    return {mean};
  }
  if (!registered.on_gpu && tickets.empty()) return {mean};
  tickets.resize(std::max(tickets.size(), static_cast<std::size_t>(mean.repetitions)));
  std::vector<Run> singles;
  for (const std::string& ticket : tickets) {
    singles.push_back(mean);
    if (!ticket.empty()) singles.back().counters[ticket] = 1;
    ++mean.repetition_index;
  }
  return singles;
}

Failure WhyStopped(const Registered& registered, const Run& run) {
  std::string message = Skip::Message(run);
  // Version 1.9 tells such a benchmark to loop over `state`, which is the wrong advice with OnGpu.
  if (registered.on_gpu && StartsWith(message, "The benchmark didn't run")) message = kNoMeasure;
  return {Skip::Failed(run) ? Failure::Kind::kInvalid : Failure::Kind::kSkipped,
          message.empty() ? "The benchmark stopped itself without a message." : message};
}

// The library computed the mean, median and so on from what it saw: the sampling loop as CPU time,
// and none of the metrics that are derived once the benchmark has returned.
void CorrectStatistic(const ShownRow& first, Run& run) {
  const bool is_ratio = run.aggregate_unit == ::benchmark::kPercentage;
  const double host_time = run.counters["host_time"];
  run.cpu_accumulated_time = is_ratio ? host_time : host_time * static_cast<double>(run.iterations);
  if (const auto share = first.values.find("bandwidth_pct"); share != first.values.end()) {
    const double scale = is_ratio ? 1 : share->second / first.values.at("bytes_per_second");
    run.counters["bandwidth_pct"] = scale * run.counters["bytes_per_second"];
  }
  // The variation of a counter that is always zero comes as NaN, which is not JSON.
  for (auto& [name, counter] : run.counters) {
    if (std::isnan(counter.value)) counter.value = 0;
  }
}

// The library made its aggregates before our metrics were there.
void AddMetrics(const std::vector<ShownRow>& rows, Run& aggregate) {
  const bool is_mean = aggregate.aggregate_name == "mean";
  if (!is_mean && aggregate.aggregate_name != "median") return;
  std::map<std::string, std::vector<double>> by_metric;
  for (const ShownRow& row : rows) {
    for (const auto& [name, value] : row.values) by_metric[name].push_back(value);
  }
  for (auto& [name, values] : by_metric) {
    const std::size_t count = values.size();
    std::sort(values.begin(), values.end());
    aggregate.counters.emplace(name, is_mean ? std::accumulate(values.begin(), values.end(), 0.0) /
                                                   static_cast<double>(count)
                                             : (values[(count - 1) / 2] + values[count / 2]) / 2);
  }
}

}  // namespace

CaseOutcome Translator::OutcomeOf(const Registered& registered, const Run& run, bool hidden) {
  if (Skip::Stopped(run)) return WhyStopped(registered, run);
  if (const CaseOutcome* const measured = ledger_.Find(run.counters))
    return registered.on_gpu ? *measured : Invalid(kNoOnGpu);
  if (registered.on_gpu) {
    return Invalid(
        hidden ? "A repetition reported no measurement. Remove ReportAggregatesOnly() to see why."
               : kNoMeasure);
  }
  const auto iterations = static_cast<double>(run.iterations);
  const Times each = {Seconds(run.real_accumulated_time / iterations),
                      Seconds(run.cpu_accumulated_time / iterations)};
  if (std::isfinite(each.real.count()) && each.real > Seconds()) return each;
  return Invalid(
      "The benchmark reported no time. Loop over `state` in it, or use kernelgate::OnGpu and "
      "Measure.");
}

ShownRow Translator::RecordSingle(const Registered& registered, const CaseOutcome& outcome,
                                  Run& run) {
  TakeTickets(run.counters);
  if (registered.on_gpu) {
    ShortenName(run);
    run.iterations = 1;
  }
  const Case which{registered.name, run.repetition_index, run.repetitions,
                   run.iterations,  run.report_label,     SetByBenchmark(run.counters, outcome)};
  ShownRow row = session_.RecordCase(which, registered.on_gpu, outcome);

  if (row.failure) {  // A row without a valid time must not show one in any output.
    Skip::Set(run, row.verdict != Verdict::kSkipped, row.failure->message);
    run.real_accumulated_time = run.cpu_accumulated_time = 0;
    run.counters.clear();
  } else if (registered.on_gpu && row.times) {
    run.real_accumulated_time = row.times->real.count();
    run.cpu_accumulated_time = row.times->cpu.count();
    for (const auto& [name, value] : row.values) run.counters[name].value = value;
  }
  return row;
}

// The run's own time and counters stay, whatever became of ours.
ShownRow Translator::RecordOwnLoop(const Registered& registered, const CaseOutcome& outcome,
                                   Run& run) {
  const auto* const measured = std::get_if<Measured>(&outcome);
  const Case which{
      registered.name,  run.repetition_index,
      run.repetitions,  1,
      run.report_label, CountersAt(measured != nullptr ? measured->rate_share : 1, run)};
  ShownRow row = session_.RecordCase(which, true, outcome);
  for (const auto& [name, value] : row.values) run.counters.emplace(name, value);
  return row;
}

void Translator::CorrectAggregates(bool all_timed, Shown& shown) {
  std::vector<Run>& family = families_[shown.runs.singles.front().run_name.function_name];
  for (const Run& run : shown.runs.singles) {
    if (run.complexity != ::benchmark::oNone && !Skip::Stopped(run)) family.push_back(run);
  }
  std::vector<Run> kept;
  for (Run& run : shown.runs.aggregates) {
    TakeTickets(run.counters);
    ShortenName(run);
    const bool is_fit = run.report_big_o || run.report_rms;
    if (is_fit ? family.size() < 2 : !all_timed) continue;
    is_fit ? RefitComplexity(family, run) : CorrectStatistic(shown.rows.front(), run);
    kept.push_back(run);
    if (run.report_rms) family.clear();
  }
  shown.runs.aggregates = std::move(kept);
}

Shown Translator::Record(const Registered& registered, Finished runs) {
  const bool hidden = runs.singles.empty();
  if (hidden) runs.singles = SinglesFromMean(registered, runs.aggregates.front());
  Shown shown{{}, std::move(runs), registered.on_gpu};
  // The library's aggregates would be those of the whole sampling loop.
  if (!registered.on_gpu && ledger_.Find(shown.runs.singles.front().counters) != nullptr)
    shown.runs.aggregates.clear();

  const Finished untouched = IsAttached() ? shown.runs : Finished();
  bool all_timed = true;
  for (Run& run : shown.runs.singles) {
    const CaseOutcome outcome = OutcomeOf(registered, run, hidden);
    const std::optional<CaseOutcome> of_loop =
        IsAttached() && std::holds_alternative<Times>(outcome) ? measure_own_loop(registered, run)
                                                               : std::nullopt;
    if (of_loop) shown.untouched = untouched;
    shown.rows.push_back(of_loop ? RecordOwnLoop(registered, *of_loop, run)
                                 : RecordSingle(registered, outcome, run));
    all_timed = all_timed && (of_loop || !shown.rows.back().failure);
  }
  if (shown.untouched) {
    for (Run& aggregate : shown.runs.aggregates) AddMetrics(shown.rows, aggregate);
  }
  if (registered.on_gpu) CorrectAggregates(all_timed, shown);
  if (!all_timed || shown.runs.aggregates.empty())
    shown.runs.singles_on_display = shown.runs.singles_in_file = true;
  return shown;
}

Shown Translator::RecordNotRun(const Registered& registered, const Failure& why) {
  Run run;
  run.run_name.function_name = registered.name;
  run.family_index = run.per_family_instance_index = run.repetition_index = 0;
  run.repetitions = 1;
  const ShownRow row = RecordSingle(registered, why, run);
  return {{row}, {{run}, {}, true, true}, registered.on_gpu};
}

}  // namespace kernelgate::internal
