#include "result/selectors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <regex.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <memory>
#include <set>

#include "base/average.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "result/hardware_counters.hpp"
#include "result/residency.hpp"
#include "trace/kernel_names.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

using Lines = std::vector<const Work*>;

Lines KernelsIn(const GpuDetails& gpu, const std::string& glob) {
  Lines lines;
  for (const Work& work : gpu.breakdown) {
    if (work.key.kind == ActivityKind::kKernel && SelectsKernel(glob, work.key.name))
      lines.push_back(&work);
  }
  return lines;
}

// Whether the glob names the kernel but for its case, namespaces, template arguments or empty
// parentheses, or in the syntax of a regular expression or a mangled symbol.
bool NearlySelects(const std::string& glob, std::string_view kernel) {
  std::string meant;
  for (const char c : Lower(BareName(InternKernelName(glob)))) {
    if (c == '*' && !meant.empty() && meant.back() == '.') meant.pop_back();
    if (c != '^' && c != '$' && c != '\\' && c != ' ') meant += c;
  }
  std::string name = Lower(BareName(kernel));
  name.erase(std::remove(name.begin(), name.end(), ' '), name.end());
  for (const std::string& form : {name, name.substr(0, name.find('<'))}) {
    if (MatchesGlob(meant, form) || MatchesGlob("*::" + meant, form)) return true;
  }
  return false;
}

// Whether it would select the kernel as a list of names, or as a regular expression.
bool SelectsInOtherSyntax(std::string glob, std::string_view kernel) {
  if (glob.find_first_of("<>") != std::string::npos) return false;  // Commas are then its own.
  for (const std::string_view prefix : {"regex:", "void ", "::"}) {
    if (StartsWith(glob, prefix)) glob = "*" + glob.substr(prefix.size()) + "*";
  }
  for (std::size_t from = 0, to = 0; from < glob.size(); from = to + 1) {
    to = std::min(glob.find_first_of("|,{}()", from), glob.size());
    const std::string part = glob.substr(from, to - from);
    const auto letters = std::count_if(part.begin(), part.end(),
                                       [](unsigned char c) { return std::isalpha(c) != 0; });
    if (letters >= 3 && NearlySelects(part, kernel)) return true;
  }
  regex_t pattern;
  if (glob.find_first_of(".+[") == std::string::npos ||
      regcomp(&pattern, glob.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    return false;
  }
  const std::unique_ptr<regex_t, void (*)(regex_t*)> owner(&pattern, regfree);
  return regexec(&pattern, std::string(BareName(kernel)).c_str(), 0, nullptr, 0) == 0;
}

// Mangling keeps identifiers as they are, but not these.
bool IsMangledAway(const std::string& word) {
  constexpr std::string_view kWords =
      " void bool char short int long signed unsigned float double const volatile restrict true "
      "false std allocator basic_string string anonymous namespace operator lambda unnamed type "
      "decltype nullptr __int128 __vector wchar_t ";
  return word.empty() || std::isdigit(static_cast<unsigned char>(word[0])) != 0 ||
         Has(kWords, word);
}

// Whether each word of the glob may stand in the mangled part of a name that it does not match.
bool MayHideIn(const std::string& glob, std::string_view kernel) {
  if (!IsPartlyMangled(kernel) || SelectsKernel(glob, kernel)) return false;
  for (std::size_t from = 0, to = 0; from < glob.size(); from = to + 1) {
    to = std::min(glob.find_first_of("*?:<>,()[]{}&#- ", from), glob.size());
    const std::string word = glob.substr(from, to - from);
    if (!Has(kernel, word) && !IsMangledAway(word)) return false;
  }
  return true;
}

Absent NoSuchKernel(const std::string& glob, const Lines& all) {
  std::set<std::string> names;
  for (const Work* line : all) names.insert(DisplayName(line->key.name));
  return {fmt::format("No kernel that matches '{}' ran. The kernels: {}.", glob,
                      names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")))};
}

ValueOrReason ReadWithoutMatch(const Metric& metric, const std::string& glob, const Lines& all) {
  for (const Work* line : all) {
    if (!NearlySelects(glob, line->key.name) && !SelectsInOtherSyntax(glob, line->key.name))
      continue;
    return Absent{fmt::format(
        "No kernel matches '{}'. Did you mean '{}'? A glob must match the whole name, in its case; "
        "only * and ? are special.",
        glob, DisplayName(line->key.name))};
  }
  // A limit on the time or registers of a kernel that was renamed must not pass on a zero.
  if (metric.kind() != Metric::Kind::kCount || metric.definition().is_resource)
    return NoSuchKernel(glob, all);
  return Reading(0);
}

// What the lines come to in each call. Where no line varies, one value stands for all calls.
std::vector<double> InEachCall(const MetricDefinition& metric, const Lines& lines,
                               const GpuDetails& gpu) {
  std::vector<double> calls = {0};
  for (const Work* line : lines) {
    std::vector<double> amounts = {metric.of_work(*line)};
    if (const auto kept = gpu.kernel_calls.find(line->key.name); kept != gpu.kernel_calls.end()) {
      if (kept->second.count(metric.name) > 0) amounts = kept->second.at(metric.name);
    }
    calls.resize(std::max(calls.size(), amounts.size()), calls.front());
    amounts.resize(calls.size(), amounts.front());
    for (std::size_t i = 0; i < calls.size(); ++i)
      calls[i] = metric.is_resource ? std::max(calls[i], amounts[i]) : calls[i] + amounts[i];
  }
  return calls;
}

// The sum of the lines' values, or their mean weighted by time. Lines without one are left out.
template <typename ValueOf>
std::optional<double> Combine(const Lines& lines, bool adds_up, const ValueOf& value_of) {
  double sum = 0;
  double weights = 0;
  for (const Work* line : lines) {
    const std::optional<double> value = value_of(*line);
    if (!value) continue;
    if (lines.size() == 1) return value;
    const double weight = adds_up ? 1 : line->time.count();
    sum += *value * weight;
    weights += weight;
  }
  return weights > 0 ? std::optional(adds_up ? sum : sum / weights) : std::nullopt;
}

std::optional<double> WavesOf(const Lines& lines, const ObservationData& seen) {
  if (!seen.gpu || seen.absent.count("waves") > 0 || (lines.size() > 1 && !seen.times))
    return std::nullopt;
  return Combine(lines, false, [&](const Work& line) {
    const std::optional<Residency> fit = ResidencyOf(line, seen.gpu->device);
    return fit ? std::optional(fit->waves) : std::nullopt;
  });
}

ValueOrReason ReadWaves(const Metric& metric, const Lines& lines, const ObservationData& seen) {
  if (const std::optional<double> waves = WavesOf(lines, seen)) return Reading(*waves);
  const auto known = seen.absent.find(metric.name());
  if (known != seen.absent.end()) return Absent{known->second};
  return Absent{seen.times ? metric.definition().why_absent : seen.why_untimed};
}

ValueOrReason ReadCounter(const std::string& counter, const Lines& lines, const GpuDetails& gpu,
                          const ObservationData& seen) {
  ValueOrReason whole = Metric(counter).Read(seen);
  const bool has_whole = std::holds_alternative<Reading>(whole);
  if (has_whole && lines.size() == gpu.breakdown.size() && seen.shadowed.count(counter) == 0)
    return whole;
  const std::optional<double> value = Combine(lines, AddsUp(counter), [&](const Work& line) {
    const auto read = gpu.kernel_counters.find(line.key.name);
    const bool has_it = read != gpu.kernel_counters.end() && read->second.count(counter) > 0;
    return has_it ? std::optional(read->second.at(counter)) : std::nullopt;
  });
  if (value) return Reading(*value);
  if (!has_whole) return whole;
  if (const auto known = seen.absent.find(counter + "[*]"); known != seen.absent.end())
    return Absent{known->second};
  if (!gpu.kernel_counters.empty())
    return Absent{"These kernels do nothing that it counts. Choose others with the glob."};
  return Absent{"The stored row has it only for the whole call. Set the limit when measuring.",
                true};
}

ValueOrReason ReadKernels(const Metric& metric, const std::string& glob, const Reading& launches,
                          const GpuDetails& gpu, const ObservationData& seen) {
  const MetricDefinition& definition = metric.definition();
  const Lines all = KernelsIn(gpu, "*");
  const Lines chosen = KernelsIn(gpu, glob);
  double in_lines = 0;
  for (const Work* line : all) in_lines += static_cast<double>(line->count);
  if (in_lines < launches.value) return Absent{"The breakdown lacks kernels. Measure it again."};
  for (const Work* line : all) {
    if (!MayHideIn(glob, line->key.name)) continue;
    return Absent{fmt::format("The name of {} is partly mangled, so '{}' may miss it. "
                              "Match one identifier, as in [*Name*].",
                              DisplayName(line->key.name), glob),
                  true};
  }
  if (chosen.empty()) return ReadWithoutMatch(metric, glob, all);
  if (metric.kind() == Metric::Kind::kHardware)
    return ReadCounter(metric.name(), chosen, gpu, seen);
  if (!definition.of_work) return ReadWaves(metric, chosen, seen);
  if (chosen.size() == all.size()) return Metric(definition.name).Read(seen);

  const auto is_unknown = [&](const Work* line) { return std::isnan(definition.of_work(*line)); };
  if (std::any_of(chosen.begin(), chosen.end(), is_unknown)) return Absent{definition.why_absent};
  // Each line holds its largest count, so their sum is the least in any call only if none varies.
  const bool varies = in_lines != launches.least || seen.least.count(definition.name) > 0;
  if (varies && gpu.kernel_calls.empty()) {
    return Absent{"The stored row does not tell this for every call. Set the limit when measuring.",
                  true};
  }
  std::vector<double> calls = InEachCall(definition, chosen, gpu);
  const bool is_time = metric.kind() == Metric::Kind::kTime;
  Reading reading(is_time ? Average(calls) : Quantile(calls, 1));
  if (!is_time) reading.least = Quantile(calls, 0);
  if (calls.size() > 1) reading.calls = std::move(calls);
  for (const Work* line : chosen) {
    const auto interval = gpu.kernel_intervals.find(line->key.name);
    if (!is_time || interval == gpu.kernel_intervals.end()) continue;
    reading.low += interval->second.low - line->time.count();
    reading.high += interval->second.high - line->time.count();
  }
  return reading;
}

ValueOrReason ReadRange(const std::string& name, const GpuDetails& gpu) {
  std::vector<std::string> names;
  for (const auto& [range, time] : gpu.ranges) {
    const double value = time.count();
    if (range == name && value > 0) return Reading(value);
    names.push_back(range);
  }
  return Absent{
      fmt::format("No work was launched inside an NVTX range '{}' in most calls. {}", name,
                  names.empty() ? "No range held any. Open one around the launches."
                                : fmt::format("The ranges: {}.", fmt::join(names, ", ")))};
}

}  // namespace

std::string Unquoted(std::string_view glob) {
  glob = Trim(glob);
  for (const std::string_view quote :
       {"\\\"", "\\'", "\"", "'", "`", "\u201C", "\u201D", "\u2018", "\u2019"}) {
    if (StartsWith(glob, quote)) return Unquoted(glob.substr(quote.size()));
    const std::size_t rest = glob.size() - std::min(glob.size(), quote.size());
    if (glob.substr(rest) == quote) return Unquoted(glob.substr(0, rest));
  }
  return std::string(glob);
}

bool SelectsKernel(const std::string& glob, std::string_view kernel) {
  return MatchesGlob(glob, kernel) || MatchesGlob(glob, BareName(kernel)) ||
         MatchesGlob(glob, OutlineName(kernel)) ||
         (Has(glob, "#") && MatchesGlob(glob, DisplayName(kernel)));
}

ValueOrReason ReadSelected(const Metric& metric, const std::string& selector,
                           const ObservationData& seen) {
  const bool is_time = metric.kind() == Metric::Kind::kTime;
  // A part of the work is known no better than the whole.
  ValueOrReason whole = Metric("gpu_time").Read(seen);
  if (is_time && std::holds_alternative<Absent>(whole)) return whole;
  ValueOrReason launches = Metric("kernel_count").Read(seen);
  if (std::holds_alternative<Absent>(launches)) return launches;
  if (!seen.gpu) return Absent{"The file has no breakdown. Use one that --gpu_out wrote."};

  if (metric.definition().selector == MetricDefinition::Selector::kRange) {
    const auto unknown = seen.absent.find(metric.definition().name);
    return unknown != seen.absent.end() ? Absent{unknown->second} : ReadRange(selector, *seen.gpu);
  }
  ValueOrReason result =
      ReadKernels(metric, selector, std::get<Reading>(launches), *seen.gpu, seen);
  const auto* const reading = std::get_if<Reading>(&result);
  if (is_time && reading != nullptr && reading->value <= 0)
    return NoSuchKernel(selector, KernelsIn(*seen.gpu, "*"));
  return result;
}

std::optional<double> WavesOfRow(const ObservationData& seen) {
  const bool is_whole = seen.gpu && !seen.gpu->partial && seen.timer == Timer::kCupti;
  return is_whole ? WavesOf(KernelsIn(*seen.gpu, "*"), seen) : std::nullopt;
}

std::optional<std::string> FindPartialMatch(const Metric& metric, const ObservationData& seen) {
  const std::optional<std::string>& glob = metric.selector();
  if (!glob || !seen.gpu || metric.kind() != Metric::Kind::kCount ||
      !KernelsIn(*seen.gpu, *glob).empty()) {
    return std::nullopt;
  }
  for (const Work* line : KernelsIn(*seen.gpu, "*")) {
    if (!MatchesGlob("*" + Lower(*glob) + "*", Lower(BareName(line->key.name)))) continue;
    return fmt::format("'{0}' matches no kernel, but is part of {1}. To count that, write [*{0}*].",
                       *glob, DisplayName(line->key.name));
  }
  return std::nullopt;
}

}  // namespace kernelgate::internal
