#include "command/counter_list.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "base/text.hpp"
#include "formats/terminal.hpp"
#include "session/meter.hpp"

namespace kernelgate::internal {
namespace {

std::string FindChip(const std::string& name, const std::vector<std::string>& chips) {
  for (const std::string& chip : chips) {
    if (strcasecmp(chip.c_str(), name.c_str()) == 0) return chip;
  }
  throw Error(fmt::format("CUPTI knows no chip '{}'.{} It knows: {}.", name,
                          DidYouMean(name, chips), fmt::join(chips, ", ")));
}

// Each starts with a name that can be pasted into a limit.
std::vector<std::string> LinesFor(const std::string& glob, const Chip& chip) {
  std::vector<std::string> lines;
  for (const NamedCounter& named : NamedCounters()) {
    const std::vector<std::string> metrics = MetricsBehind(std::string(named.name));
    if (MatchesGlob(glob, named.name) && !chip.WhyNotOffered(metrics.front())) {
      lines.push_back(fmt::format("{:<21} {}; from {}", named.name, named.meaning,
                                  fmt::join(metrics, " and ")));
    }
  }
  std::map<std::string, std::string_view> raw;
  for (const ChipMetric& metric : chip.metrics) {
    if (glob == metric.name || IsRawCounter(glob)) {
      for (const std::string& suffix : metric.suffixes) {
        if (glob == metric.name || MatchesGlob(glob, metric.name + suffix))
          raw[metric.name + suffix] = metric.description;
      }
    } else if (MatchesGlob(glob, metric.name) || MatchesGlob(glob, metric.UsualName())) {
      raw[metric.UsualName()] = metric.description;
    }
  }
  for (const auto& [name, description] : raw)
    lines.push_back(fmt::format("{:<21} {}", name, description));
  return lines;
}

}  // namespace

Verdict ListCounters(const std::string& glob, const std::optional<std::string>& chip, Gpu& gpu,
                     const Settings& settings, std::ostream& out) {
  if (const auto obstacle = chip ? std::nullopt : Meter(gpu, settings).Obstacle()) {
    PrintWrapped(obstacle->message + " A named chip needs none, as in --chip GH100.", std::cerr);
    return obstacle->verdict();
  }
  CounterReader& reader = gpu.counters();
  const Chip& found =
      reader.Describe(chip ? FindChip(*chip, reader.Chips()) : reader.CurrentChip());
  const std::vector<std::string> lines = LinesFor(glob, found);
  if (lines.empty()) {
    std::vector<std::string> names;
    for (const NamedCounter& named : NamedCounters()) {
      if (named.name != glob) names.emplace_back(named.name);
    }
    for (const ChipMetric& metric : found.metrics) names.push_back(metric.UsualName());
    throw Error(
        fmt::format("No counter of {} matches '{}'.{} Write * for any text, as in '*dram*'.",
                    found.name, glob, DidYouMean(glob, names)));
  }
  for (const std::string& line : lines) out << line << '\n';
  return Verdict::kPass;
}

}  // namespace kernelgate::internal
