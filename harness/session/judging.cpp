#include "session/judging.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "gpu/stacks.hpp"
#include "measure/gaps.hpp"
#include "result/selectors.hpp"

namespace kernelgate::internal {
namespace {

// Keeps the first few distinct lines, and counts their repeats.
class Lines {
 public:
  void Add(std::string what, const CallSite& site, std::string_view kernel = "") {
    if (!site.function.empty()) {
      what += fmt::format("{}{}", what.empty() ? "" : ", by ", site.function);
    }
    if (site.ranges) what += fmt::format(", in range '{}'", fmt::join(*site.ranges, " > "));
    if (const std::string caller = callers_.Of(site, kernel); !caller.empty())
      what += ", from " + caller;
    const auto found = std::find_if(lines_.begin(), lines_.end(),
                                    [&](const auto& line) { return line.first == what; });
    if (found != lines_.end()) {
      ++found->second;
    } else if (lines_.size() < kMostLines) {
      lines_.emplace_back(std::move(what), 1);
    } else {
      ++left_out_;
    }
  }

  std::vector<std::string> Finish(bool complete) const {
    std::vector<std::string> lines;
    lines.reserve(lines_.size() + 1);
    for (const auto& [text, count] : lines_) lines.push_back(fmt::format("{} x {}", count, text));
    if (!complete) {
      lines.emplace_back("and perhaps more: the call is too long to be listed whole");
    } else if (left_out_ > 0) {
      lines.push_back(fmt::format("and {} more", left_out_));
    }
    return lines;
  }

 private:
  static constexpr std::size_t kMostLines = 10;

  std::vector<std::pair<std::string, std::size_t>> lines_;
  std::size_t left_out_ = 0;
  CallerNames callers_;
};

// Reading symbols is slow, so without an explanation only an interpreter's names are used.
void NameLaunchers(const CallLog& log, GpuDetails& gpu) {
  CallerNames callers;
  std::map<std::string_view, std::map<std::string, Nanoseconds>> times;
  for (const auto& [record, site] : log.steps) {
    if (record.kind != ActivityKind::kKernel || (!site.caller && gpu.explanation.empty())) continue;
    if (const std::string caller = callers.Of(site, record.name); !caller.empty())
      times[record.name][caller] += record.end - record.start;
  }
  for (const auto& [kernel, by_caller] : times) {
    const auto most =
        std::max_element(by_caller.begin(), by_caller.end(),
                         [](const auto& a, const auto& b) { return a.second < b.second; });
    gpu.launchers[kernel] = most->first + (by_caller.size() > 1 ? " and elsewhere" : "");
  }
}

void AddSteps(const Limit& limit, const CallLog& log, Lines& lines) {
  const MetricDefinition& metric = limit.metric.definition();
  const std::optional<std::string>& glob = limit.metric.selector();
  for (const Step& step : log.steps) {
    const double share = metric.of_work(WorkOf(step.record));
    if (share == 0 || (metric.is_resource && limit.HoldsFor(share))) continue;
    if (glob && !SelectsKernel(*glob, step.record.name)) continue;
    std::ostringstream what;
    what << ToActivity(step);
    if (metric.is_resource) what << " with " << Format({share, metric.unit}, 7);
    lines.Add(what.str(), step.site, step.record.name);
  }
}

void AddCall(const HostCall& call, Lines& lines) {
  const bool has_size = call.kind == CallKind::kAllocation;
  lines.Add(has_size ? Format({static_cast<double>(call.bytes), Unit::kBytes}, 7) : "", call.site);
}

std::vector<std::string> DescribeCalls(const std::vector<const HostCall*>& calls) {
  Lines lines;
  for (const HostCall* call : calls) AddCall(*call, lines);
  return lines.Finish(true);
}

// Only a count has offenders. The breakdown is the evidence for a time.
void AddOffenders(const Limit& limit, const CallLog& log, Check& check) {
  if (check.verdict != Verdict::kFail || limit.metric.kind() != Metric::Kind::kCount) return;
  const auto calls = limit.metric.definition().counted_calls;
  if (calls == nullptr && !limit.metric.definition().of_work) return;
  Lines lines;
  if (calls == nullptr) {
    AddSteps(limit, log, lines);
  } else {
    for (const HostCall& call : log.*calls) AddCall(call, lines);
  }
  check.evidence = lines.Finish(log.complete());
}

}  // namespace

Judged JudgeMeasurement(const Measurement& measurement, const Case& which, const Gate& gate) {
  ObservationData seen = measurement.seen;
  if (seen.gpu) seen.gpu->gaps = WithCalls(seen.gpu->gaps, measurement.log, DescribeCalls);
  if (seen.gpu) NameLaunchers(measurement.log, *seen.gpu);
  Judged judged{Observe(std::move(seen), which)};
  Judge(measurement.limits, gate, judged);
  for (Check& check : judged.checks) {
    if (check.verdict == Verdict::kFail)
      AddOffenders(ParseLimit(check.limit), measurement.log, check);
  }
  return judged;
}

Check CheckMeasurement(const Limit& limit, const ResultData& result) {
  Check check = CheckLimit(limit, *result.judged.observation);
  AddOffenders(limit, result.measurement.log, check);
  return check;
}

}  // namespace kernelgate::internal
