#include "formats/console_row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "base/text.hpp"
#include "base/units.hpp"
#include "formats/terminal.hpp"
#include "result/hardware_counters.hpp"
#include "result/metrics.hpp"
#include "result/peaks.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

std::string LauncherText(const Work& work, const GpuDetails& gpu) {
  const auto found = gpu.launchers.find(work.key.name);
  return found != gpu.launchers.end() ? ", from " + found->second : "";
}

void PrintTable(const GpuDetails& gpu, bool timed, std::ostream& out) {
  const std::vector<Work>& breakdown = gpu.breakdown;
  constexpr std::size_t kMostLines = 20;
  constexpr std::size_t kRoomForName = 45;
  const auto print = [&](const std::string& name, const auto&... cells) {
    const char* const before_name = name.size() <= kRoomForName ? "  " : "\n            ";
    PrintWrapped(
        fmt::format("  {:>7} {:>8} {:>7} {:>8} {:>8} {:>8}", cells...) + before_name + name, out);
  };
  const auto time = [&](Seconds value) { return timed ? Format(value) : "-"; };
  Seconds total{};
  for (const Work& work : breakdown) total += work.time;

  const auto shown = static_cast<std::ptrdiff_t>(std::min(breakdown.size(), kMostLines));
  const std::vector<Work> lines(breakdown.begin(), breakdown.begin() + shown);
  const std::map<std::string, std::string> names = DisplayNames(lines);
  print("Name", "Time(%)", "Time", "Calls", "Avg", "Min", "Max");
  for (const Work& work : lines) {
    std::string name = names.at(Label(work.key));
    if (work.bytes > 0) name += " " + Format({static_cast<double>(work.bytes), Unit::kBytes});
    print(name + LauncherText(work, gpu),
          timed && total > Seconds() ? fmt::format("{:.1f}%", 100 * (work.time / total)) : "-",
          time(work.time), work.count, time(std::max(work.time / work.count, work.shortest)),
          time(work.shortest), time(work.longest));
  }
  if (breakdown.size() > kMostLines) {
    out << fmt::format("  and {} more, which the result file keeps\n",
                       breakdown.size() - kMostLines);
  }
}

std::string SizeText(const Dim3& size) {
  if (size.z > 1) return fmt::format("{}x{}x{}", size.x, size.y, size.z);
  return size.y > 1 ? fmt::format("{}x{}", size.x, size.y) : fmt::to_string(size.x);
}

std::optional<double> OurValue(const char* metric, const ObservationData& seen) {
  const auto found = seen.values.find(metric);
  if (found == seen.values.end() || seen.shadowed.count(metric) > 0) return std::nullopt;
  return found->second;
}

// In the place of a table that would only repeat the row's time.
void PrintLaunch(const Work& kernel, const ObservationData& seen, std::ostream& out) {
  const Resources& uses = kernel.resources;
  std::string shape = fmt::format("grid {}, block {}, {}, {} shared", SizeText(kernel.grid),
                                  SizeText(kernel.block), CountOf(uses.registers, "register"),
                                  Format({1.0 * uses.shared_bytes, Unit::kBytes}));
  if (uses.local_bytes > 0 && uses.local_bytes != Resources::kUnknown)
    shape += fmt::format(", {} local", Format({1.0 * uses.local_bytes, Unit::kBytes}));
  if (const std::optional<double> waves = OurValue("waves", seen))
    shape += fmt::format(", {} waves", Format({*waves, Unit::kNumber}, 2));
  if (seen.gpu) shape += LauncherText(kernel, *seen.gpu);
  const std::string name = "  " + DisplayName(kernel.key.name) + ":";
  PrintWrapped(name + (name.size() + shape.size() < 100 ? " " : "\n    ") + shape, out);
}

bool IsOneKernel(const ObservationData& seen, const std::vector<Work>& breakdown) {
  return seen.times && breakdown.size() == 1 && breakdown[0].key.kind == ActivityKind::kKernel &&
         breakdown[0].resources.registers > 0;
}

// The peak is given for the rate that is nearer to its own.
std::string Rates(const ObservationData& seen) {
  const std::optional<double> flops = OurValue("flops_per_second", seen);
  const std::optional<double> bytes = OurValue("bytes_per_second", seen);
  const GpuInfo device = seen.gpu ? seen.gpu->device : GpuInfo();
  const bool is_of_tensor_cores = flops > PeakFlopsPerSecond(device);
  const double peak = is_of_tensor_cores ? PeakOfTensorCores(device) : PeakFlopsPerSecond(device);
  // Over both, there is a note.
  const double flops_pct = flops && *flops <= peak ? 100 * *flops / peak : 0;
  const double bytes_pct = OurValue("bandwidth_pct", seen).value_or(0);
  const auto share = [](double pct, double other, const char* of) {
    return pct > other ? fmt::format(" ({} of {}), ", Format({pct, Unit::kPercent}, 2), of) : ", ";
  };
  std::string text;
  if (flops)
    text += Format({*flops, Unit::kFlopsPerSecond}) +
            share(flops_pct, bytes_pct, is_of_tensor_cores ? "fp16 tensor peak" : "fp32 peak");
  if (bytes) text += Format({*bytes, Unit::kBytesPerSecond}) + share(bytes_pct, flops_pct, "peak");
  return text;
}

// Every host_time is uncertain by some microseconds, which is not worth a range in each row.
std::string TimeText(const std::string& metric, const ObservationData& seen) {
  constexpr double kUsualWidth = 20e-6;
  const Reading time = Metric(metric).TryRead(seen).value_or(Reading());
  const bool is_usual = metric == "cpu_time" && time.high - time.low < kUsualWidth;
  return is_usual ? Format(Seconds(time.value)) : Format(time);
}

// Nothing for work that allocates nothing.
std::string MemoryText(const ObservationData& seen) {
  std::string text;
  for (const auto& [metric, word] :
       {std::pair("peak_bytes", "peak"), std::pair("leaked_bytes", "leaves")}) {
    if (const double bytes = OurValue(metric, seen).value_or(0); bytes > 0)
      text += fmt::format("{} {}, ", word, Format({bytes, Unit::kBytes}));
  }
  return text;
}

std::string Headline(const ObservationData& seen) {
  const Origin origin = seen.origin();
  const auto samples = static_cast<std::uint64_t>(seen.values.at("samples"));
  std::string text = (seen.time_metric != "gpu_time" ? seen.time_metric + ", " : "") + Rates(seen) +
                     MemoryText(seen);
  if (origin != Origin::kMeasure) {
    text += CountOf(samples, IsTracedPart(origin) ? "call" : "run");
    if (const std::optional<double> noise = OurValue("noise_pct", seen); noise && samples > 1)
      text += ", noise " + Format({*noise, Unit::kPercent}, 2);
    return text + (origin == Origin::kAttachedLoop ? ", cache as the suite leaves it" : "");
  }
  text += fmt::format("noise {:.1f}%, {}, {}", seen.values.at("noise_pct"),
                      CountOf(samples, "sample"), Name(seen.cache()));
  const std::optional<double> speedup = OurValue("speedup", seen);
  if (!speedup || !seen.gpu || !seen.gpu->versus) return text;
  const auto& [name, metric] = *seen.gpu->versus;
  const double peak = OurValue("versus_peak_bytes", seen).value_or(0);
  return text +
         fmt::format(
             "\n  speedup {:.3g} over {}, which takes {}{}{}", *speedup, name,
             TimeText("versus_time", seen), peak > 0 ? " and " + Format({peak, Unit::kBytes}) : "",
             metric.empty() ? "" : "; by " + metric + ", as the GPU idles through much of it");
}

// An explanation gives its own counters for each kernel.
std::string DescribeCounters(const ObservationData& seen, const GpuDetails& gpu) {
  Values counters = seen.values;
  for (const std::string& name : seen.shadowed) counters.erase(name);
  if (!gpu.explanation.empty()) {
    for (const std::string& name : CountersIn(NamedCounter::Group::kExplain)) counters.erase(name);
  }
  return DescribeHardwareCounters(counters);
}

// Those of its findings, and then the costliest.
std::vector<const SourceLine*> LinesToShow(const Diagnosis& diagnosis) {
  constexpr std::size_t kMostHotLines = 3;
  constexpr double kLeastShare = 0.1;
  std::vector<const SourceLine*> shown;
  const auto show = [&](const SourceLine& line) {
    if (std::count(shown.begin(), shown.end(), &line) == 0) shown.push_back(&line);
  };
  for (const Flaw& flaw : diagnosis.flaws) {
    for (const SourceLine& line : diagnosis.lines) {
      if (line.place == flaw.place) show(line);
    }
  }
  std::multimap<double, const SourceLine*, std::greater<>> by_share;
  for (const SourceLine& line : diagnosis.lines) by_share.emplace(diagnosis.ShareOf(line), &line);
  std::size_t taken = 0;
  for (const auto& [share, line] : by_share) {
    if (taken == kMostHotLines || (taken > 0 && share < kLeastShare)) break;
    show(*line);
    ++taken;
  }
  return shown;
}

}  // namespace

void PrintHeadline(const ObservationData& seen, std::ostream& out) {
  std::string times;
  for (const auto& [name, column] :
       {std::pair(seen.time_metric.c_str(), "real_time"), std::pair("host_time", "cpu_time")}) {
    // The framework's line has the values, but not their ranges, nor an attached row's gpu_time.
    const std::string time = TimeText(column, seen);
    if (Has(time, " to ") || (seen.origin() == Origin::kAttachedLoop && times.empty()))
      times += fmt::format("{} {}, ", name, time);
  }
  PrintWrapped("  " + times + Headline(seen), out);
}

std::vector<std::string> ExplanationLines(const GpuDetails& gpu) {
  if (gpu.explanation.empty()) return {};
  const std::map<std::string, std::string> names = DisplayNames(gpu.breakdown);
  std::vector<std::string> lines;
  for (const Diagnosis& diagnosis : gpu.explanation) {
    const auto name = names.find(diagnosis.subject);
    const std::string subject = name != names.end() ? name->second : diagnosis.subject;
    lines.push_back((gpu.breakdown.size() > 1 ? subject + ": " : "") + diagnosis.summary);
    for (std::size_t i = 0; i < diagnosis.flaws.size(); ++i)
      lines.push_back(fmt::format("  {}. {}", i + 1, diagnosis.flaws[i].Text()));
    for (const SourceLine* line : LinesToShow(diagnosis)) {
      lines.push_back(fmt::format("  {}  {:.0f}% of its {}{}{}", line->place,
                                  100 * diagnosis.ShareOf(*line), diagnosis.ShareName(),
                                  line->text.empty() ? "" : ":  ", Trim(line->text)));
    }
  }
  return lines;
}

void PrintBreakdown(const ObservationData& seen, std::ostream& out) {
  if (!seen.gpu) return;
  const GpuDetails& gpu = *seen.gpu;
  const bool is_one_kernel = IsOneKernel(seen, gpu.breakdown);
  const bool repeats_time =
      is_one_kernel && gpu.breakdown[0].count == 1 && seen.time_metric == "gpu_time";
  if (!gpu.breakdown.empty() && !repeats_time) PrintTable(gpu, seen.times || gpu.partial, out);
  if (is_one_kernel) PrintLaunch(gpu.breakdown[0], seen, out);
  if (const std::string counters = DescribeCounters(seen, gpu); !counters.empty())
    PrintWrapped("  counters: " + counters, out);
  for (const std::string& line : ExplanationLines(gpu)) PrintWrapped("  " + line, out);
}

void PrintMessage(const Message& message, std::ostream& out) {
  const bool is_unsure = message.severity == Message::Severity::kUnsure;
  PrintWrapped((is_unsure ? "  unsure: " : "  note: ") + message.text, out);
}

void PrintRow(const Judged& judged, std::ostream& out) {
  const ObservationData& seen = *judged.observation;
  const bool is_partial = seen.gpu && seen.gpu->partial;
  PrintWrapped(seen.times && seen.gpu
                   ? fmt::format("{}: {} (host {}), {}", seen.name, TimeText("real_time", seen),
                                 TimeText("cpu_time", seen), Headline(seen))
                   : fmt::format("{}: {}{}", seen.name, Name(judged.verdict()),
                                 is_partial ? "; the profile so far" : ""),
               out);
  PrintBreakdown(seen, out);
  if (!seen.gpu) return;
  for (const Message& message : seen.gpu->messages) PrintMessage(message, out);
}

}  // namespace kernelgate::internal
