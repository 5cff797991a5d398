#include "gate/offenders.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "base/text.hpp"
#include "gpu/stacks.hpp"
#include "result/hardware_counters.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

// Keeps the first few distinct lines, and counts their repeats.
class Lines {
 public:
  void Add(std::string what, const Origin& origin, std::string_view kernel = "") {
    if (!origin.function.empty()) {
      what += fmt::format("{}{}", what.empty() ? "" : ", by ", origin.function);
    }
    if (origin.ranges) what += fmt::format(", in range '{}'", fmt::join(*origin.ranges, " > "));
    if (origin.stack) {
      const auto [caller, is_new] = callers_.try_emplace(*origin.stack);
      if (is_new) caller->second = DescribeCaller(*origin.stack, kernel);
      if (!caller->second.empty()) what += ", from " + caller->second;
    }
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
  std::map<CallStack, std::string> callers_;
};

void AddSteps(const Limit& limit, const Metric& metric, const CallLog& log, Lines& lines) {
  const std::string& name = metric.name();
  const bool is_resource =
      name == "kernel_registers" || name == "kernel_local_bytes" || name == "kernel_shared_bytes";
  for (const Step& step : log.steps) {
    const double share = metric.ShareOf(WorkOf(step.record));
    if (share == 0 || (is_resource && limit.HoldsFor(share))) continue;
    std::ostringstream what;
    what << ToActivity(step);
    if (is_resource) what << " with " << Format({share, metric.unit()}, 7);
    lines.Add(what.str(), step.origin, step.record.name);
  }
}

}  // namespace

std::vector<std::string> ListOffenders(const Limit& limit, const Measurement& measurement) {
  const std::optional<Metric> metric = Metric::Find(limit.metric);
  // The breakdown is the evidence for a time.
  if (!metric || metric->unit() == Unit::kSeconds || IsHardwareCounter(limit.metric)) return {};
  const CallLog& log = measurement.log;
  Lines lines;
  if (metric->name() == "sync_count") {
    for (const HostCall& call : log.waits) lines.Add("", call.origin);
  } else if (StartsWith(metric->name(), "alloc_")) {
    for (const HostCall& call : log.allocations) {
      lines.Add(Format({static_cast<double>(call.bytes), Unit::kBytes}, 7), call.origin);
    }
  } else {
    AddSteps(limit, *metric, log, lines);
  }
  return lines.Finish(log.complete());
}

}  // namespace kernelgate::internal
