#include "result/metrics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "kernelgate/error.hpp"
#include "result/hardware_counters.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {

struct Metric::Definition {
  enum class Needs : std::uint8_t { kCounts, kTimes, kRepeatedTimes, kHardware };
  enum class Selector : std::uint8_t { kNone, kKernels, kRange };

  std::string name;
  Unit unit;
  Needs needs;
  std::function<Reading(const Measurement&, const Metric&)> read;
  /// What a line of the breakdown adds to it. Empty where it is not drawn from those.
  std::function<double(const Work&)> share = nullptr;
  Selector selector = Selector::kNone;
};

namespace {

using Definition = Metric::Definition;
using Needs = Definition::Needs;
using Selector = Definition::Selector;
using WorkFilter = std::function<bool(const WorkKey&)>;

template <typename Value>
std::vector<double> InEachCall(const Measurement& measurement, Value value) {
  std::vector<double> values;
  values.reserve(measurement.samples.size());
  for (const Sample& sample : measurement.samples) values.push_back(value(sample));
  return values;
}

Reading Largest(std::vector<double> calls) {
  const double value = *std::max_element(calls.begin(), calls.end());
  return {value, std::move(calls), 0};
}

std::vector<double> SumOfShares(const Measurement& measurement, const Metric& metric) {
  return InEachCall(measurement, [&](const Sample& sample) {
    double sum = 0;
    for (const Work& work : sample.work) sum += metric.ShareOf(work);
    return sum;
  });
}

[[noreturn]] void ThrowNoSuchKernel(const Measurement& measurement, const Metric& metric) {
  std::set<std::string> kernels;
  for (const Work& work : measurement.summary.breakdown) {
    if (work.key.kind == ActivityKind::kKernel) kernels.insert(DisplayName(work.key.name));
  }
  throw Error(fmt::format("No kernel that matches '{}' ran in a typical call. The kernels: {}.",
                          *metric.selector(),
                          kernels.empty() ? "none" : fmt::to_string(fmt::join(kernels, ", "))));
}

Definition CallTime(std::string name, Seconds Sample::*time, Seconds ResidualBias::*bias) {
  return {
      std::move(name), Unit::kSeconds, Needs::kTimes, [=](const Measurement& m, const Metric&) {
        const auto of_call = [&](const Sample& sample) { return (sample.*time).count(); };
        return Reading{MiddleMean(InEachCall(m, of_call)), {}, (m.summary.residual.*bias).count()};
      }};
}

Definition CallTotal(std::string name, Unit unit, std::uint64_t Sample::*total) {
  return {std::move(name), unit, Needs::kCounts, [=](const Measurement& m, const Metric&) {
            return Largest(InEachCall(
                m, [&](const Sample& sample) { return static_cast<double>(sample.*total); }));
          }};
}

Definition WorkTime(const std::string& prefix, const WorkFilter& family) {
  const bool of_kernels = prefix == "kernel";
  const auto read = [=](const Measurement& m, const Metric& metric) {
    const double time = MiddleMean(SumOfShares(m, metric));
    if (time == 0 && metric.selector()) ThrowNoSuchKernel(m, metric);
    return Reading{time, {}, of_kernels ? time * m.summary.residual.kernel_share : 0};
  };
  return {prefix + "_time",
          Unit::kSeconds,
          Needs::kTimes,
          read,
          [=](const Work& work) { return family(work.key) ? work.time.count() : 0; },
          of_kernels ? Selector::kKernels : Selector::kNone};
}

Definition WorkTotal(const std::string& name, Unit unit, const WorkFilter& family,
                     std::uint64_t Work::*total) {
  return {
      name,
      unit,
      Needs::kCounts,
      [](const Measurement& m, const Metric& metric) { return Largest(SumOfShares(m, metric)); },
      [=](const Work& work) { return family(work.key) ? static_cast<double>(work.*total) : 0; },
      StartsWith(name, "kernel_") ? Selector::kKernels : Selector::kNone};
}

Definition KernelResource(std::string name, Unit unit, std::uint32_t Resources::*need) {
  const auto read = [](const Measurement& m, const Metric& metric) {
    // A limit on a kernel that was renamed must not pass on a zero.
    const std::vector<Work>& lines = m.summary.breakdown;
    if (metric.selector() && std::none_of(lines.begin(), lines.end(), [&](const Work& work) {
          return work.key.kind == ActivityKind::kKernel && metric.Selects(work.key.name);
        })) {
      ThrowNoSuchKernel(m, metric);
    }
    return Largest(InEachCall(m, [&](const Sample& sample) {
      double most = 0;
      for (const Work& work : sample.work) most = std::max(most, metric.ShareOf(work));
      if (most == Resources::kUnknown) {
        throw Error(
            "A kernel's local memory is unknown, as its code was loaded before kernelgate started. "
            "Call kernelgate::Initialize before the first CUDA call.");
      }
      return most;
    }));
  };
  return {std::move(name),
          unit,
          Needs::kCounts,
          read,
          [=](const Work& work) { return work.resources.*need; },
          Selector::kKernels};
}

Reading ReadRange(const Measurement& measurement, const Metric& metric) {
  const std::string& name = *metric.selector();
  std::set<std::string> seen;
  const double time = MiddleMean(InEachCall(measurement, [&](const Sample& sample) {
    if (!sample.ranges_known) {
      throw Error(
          "Conditional graphs or batched copies were launched in several NVTX ranges, and their "
          "work cannot be told apart. Measure each range's work on its own.");
    }
    for (const auto& range : sample.ranges) seen.insert(range.first);
    const auto found = sample.ranges.find(name);
    return found == sample.ranges.end() ? 0 : found->second.busy.count();
  }));
  if (time > 0) return {time, {}, time * measurement.summary.residual.kernel_share};
  throw Error(fmt::format(
      "No work was launched inside an NVTX range '{}' in a typical call. {}", name,
      seen.empty() ? "No range held any. Open it on the thread that launches, and unset "
                     "NVTX_INJECTION64_PATH if another tool has set it."
                   : fmt::format("The ranges: {}.", fmt::join(seen, ", "))));
}

Definition OfSummary(std::string name, Unit unit, Needs needs, double (*value)(const Summary&)) {
  return {std::move(name), unit, needs, [=](const Measurement& m, const Metric&) {
            return Reading{value(m.summary), {}, 0};
          }};
}

Reading ReadHardware(const Measurement& measurement, const Metric& metric) {
  const std::string& name = metric.name();
  const Values& values = measurement.stored != nullptr ? *measurement.stored : measurement.hardware;
  if (const auto found = values.find(name); found != values.end()) return {found->second, {}, 0};
  if (measurement.unread.count(name) > 0) throw Error(measurement.unread.at(name));
  if (measurement.summary.single_call)
    throw Error("A hardware counter needs further calls of the body. Use Measure.");
  throw Error(
      fmt::format("The counter was not read. Ask for it when measuring, with "
                  "Options().Counters({{\"{0}\"}}) or "
                  "--gpu_counters={0}.",
                  name));
}

Definition Hardware(std::string_view name) {
  return {std::string(name), Unit::kNumber, Needs::kHardware, ReadHardware};
}

double NoisePercent(const Summary& summary) {
  return 100 * InterquartileRange(summary.gpu_times) / Quantile(summary.gpu_times, 0.5);
}

void AddFamilies(std::vector<Definition>& all) {
  const auto of_kind = [](ActivityKind kind) {
    return [=](const WorkKey& key) { return key.kind == kind; };
  };
  const auto going = [](Direction direction) {
    return [=](const WorkKey& key) { return key.direction == direction; };
  };
  const std::vector<std::pair<std::string, WorkFilter>> families = {
      {"kernel", of_kind(ActivityKind::kKernel)},
      {"memcpy", of_kind(ActivityKind::kCopy)},
      {"memset", of_kind(ActivityKind::kMemset)},
      {"h2d", going(Direction::kHostToDevice)},
      {"d2h", going(Direction::kDeviceToHost)},
      {"d2d", going(Direction::kDeviceToDevice)},
      {"p2p", going(Direction::kPeerToPeer)},
      {"pageable", [](const WorkKey& key) { return key.pageable; }},
  };
  for (const auto& [prefix, family] : families) {
    all.push_back(WorkTime(prefix, family));
    all.push_back(WorkTotal(prefix + "_count", Unit::kNumber, family, &Work::count));
    if (prefix != "kernel") {
      all.push_back(WorkTotal(prefix + "_bytes", Unit::kBytes, family, &Work::bytes));
    }
  }
}

std::vector<Definition> MakeDefinitions() {
  std::vector<Definition> all = {
      CallTime("gpu_time", &Sample::gpu_time, &ResidualBias::gpu_time),
      CallTime("span_time", &Sample::span_time, &ResidualBias::elapsed),
      CallTime("host_time", &Sample::host_time, &ResidualBias::elapsed),
      {"range_time", Unit::kSeconds, Needs::kTimes, ReadRange, nullptr, Selector::kRange},
      CallTotal("sync_count", Unit::kNumber, &Sample::waits),
      CallTotal("alloc_count", Unit::kNumber, &Sample::allocations),
      CallTotal("alloc_bytes", Unit::kBytes, &Sample::allocated_bytes),
      WorkTotal(
          "default_stream_count", Unit::kNumber, [](const WorkKey&) { return true; },
          &Work::on_default_stream),
      KernelResource("kernel_registers", Unit::kNumber, &Resources::registers),
      KernelResource("kernel_local_bytes", Unit::kBytes, &Resources::local_bytes),
      KernelResource("kernel_shared_bytes", Unit::kBytes, &Resources::shared_bytes),
      OfSummary("samples", Unit::kNumber, Needs::kCounts,
                [](const Summary& s) { return static_cast<double>(s.gpu_times.size()); }),
      OfSummary("noise_pct", Unit::kPercent, Needs::kRepeatedTimes, NoisePercent),
      OfSummary("sm_clock", Unit::kHertz, Needs::kRepeatedTimes,
                [](const Summary& s) { return s.sm_clock; }),
      OfSummary("trace_bias_pct", Unit::kPercent, Needs::kRepeatedTimes,
                [](const Summary& s) { return s.trace_bias_pct; }),
  };
  AddFamilies(all);
  for (const NamedCounter& named : NamedCounters()) all.push_back(Hardware(named.name));
  return all;
}

// Leaked, as a program's profile is drawn up while it exits.
const std::vector<Definition>& Definitions() {
  static const auto& definitions = *new std::vector<Definition>(MakeDefinitions());
  return definitions;
}

std::optional<std::string> WhyNoValue(const Definition& definition,
                                      const Measurement& measurement) {
  const bool timed = measurement.outcome == Outcome::kMeasured;
  const bool needs_times =
      definition.needs == Needs::kTimes || definition.needs == Needs::kRepeatedTimes;
  if (needs_times ? !timed : !measurement.HasCounts()) {
    return measurement.reason;
  }
  if (definition.needs == Needs::kRepeatedTimes && measurement.summary.single_call &&
      (definition.name != "noise_pct" || measurement.summary.gpu_times.size() < 2)) {
    return definition.name + " needs repeated calls in one process. Use Measure.";
  }
  return std::nullopt;
}

}  // namespace

Metric::Metric(const Definition& definition, std::string_view name,
               std::optional<std::string> selector)
    : definition_(&definition), name_(name), selector_(std::move(selector)) {}

std::optional<Metric> Metric::Find(std::string_view text) {
  const std::size_t bracket = text.find('[');
  const std::string_view name = Trim(text.substr(0, bracket));
  // All hardware counters are read alike, so one definition serves the thousands of raw ones.
  const std::string_view defined = IsRawCounter(name) ? kInstructions : name;
  const auto found = std::find_if(Definitions().begin(), Definitions().end(),
                                  [&](const Definition& known) { return known.name == defined; });
  if (found == Definitions().end()) return std::nullopt;
  if (bracket == std::string_view::npos) {
    if (found->selector != Selector::kRange) return Metric(*found, name, std::nullopt);
    throw Error("range_time needs the name of an NVTX range. Write range_time[name].");
  }
  if (found->selector == Selector::kNone) {
    throw Error(
        fmt::format("{} takes no [selector]. Only range_time and the kernel_ metrics do.", name));
  }
  if (text.back() != ']' || text.size() == bracket + 2) {
    throw Error(fmt::format("'{}' has a malformed selector. Write {}[name].", text, name));
  }
  return Metric(*found, name, std::string(text.substr(bracket + 1, text.size() - bracket - 2)));
}

Metric Metric::Parse(std::string_view text) {
  std::optional<Metric> metric = Find(text);
  if (!metric) ThrowUnknownMetric(text, {});
  return *metric;
}

std::vector<std::string> Metric::Names() {
  std::vector<std::string> names;
  for (const Definition& definition : Definitions()) names.push_back(definition.name);
  return names;
}

Unit Metric::unit() const {
  return definition_->needs == Needs::kHardware ? UnitOfCounter(name_) : definition_->unit;
}

bool Metric::Selects(std::string_view kernel) const {
  if (!selector_) return true;
  const auto [known, is_new] = selected_.try_emplace(kernel);
  if (is_new) {
    known->second = MatchesGlob(*selector_, kernel) || MatchesGlob(*selector_, BareName(kernel)) ||
                    MatchesGlob(*selector_, DisplayName(kernel));
  }
  return known->second;
}

bool Metric::FollowsFromBreakdown() const { return definition_->share != nullptr; }

double Metric::ShareOf(const Work& work) const {
  return definition_->share && Selects(work.key.name) ? definition_->share(work) : 0;
}

Reading Metric::Read(const Measurement& measurement) const {
  if (const auto reason = WhyNoValue(*definition_, measurement)) throw Error(*reason);
  if (measurement.stored == nullptr || definition_->needs == Needs::kHardware)
    return definition_->read(measurement, *this);

  const Summary& summary = measurement.summary;
  const auto stored = selector_ ? measurement.stored->end() : measurement.stored->find(name());
  if (stored == measurement.stored->end()) {
    const bool is_time = unit() == Unit::kSeconds;
    if (definition_->selector != Selector::kRange &&
        !(FollowsFromBreakdown() && (is_time || summary.least.empty()))) {
      throw Error(
          "The stored result does not tell this for every call. Set the limit when measuring.");
    }
    return definition_->read(measurement, *this);
  }
  Reading reading{stored->second, {}, 0};
  if (unit() == Unit::kSeconds) reading.bias = definition_->read(measurement, *this).bias;
  if (summary.least.count(name()) > 0) reading.calls = {summary.least.at(name()), reading.value};
  return reading;
}

Values AllMetrics(const Measurement& measurement) {
  Values counters = measurement.hardware;
  for (const Definition& definition : Definitions()) {
    if (definition.selector == Selector::kRange || definition.needs == Needs::kHardware ||
        WhyNoValue(definition, measurement))
      continue;
    try {
      counters.emplace(definition.name, Metric::Parse(definition.name).Read(measurement).value);
    } catch (const Error&) {
      // It is left out, and a limit on it says why.
    }
  }
  return counters;
}

Values LeastOfVaryingCounts(const Measurement& measurement) {
  Values least;
  for (const Definition& definition : Definitions()) {
    if (definition.needs != Needs::kCounts || definition.name == "kernel_local_bytes") continue;
    const Reading reading = Metric::Parse(definition.name).Read(measurement);
    const auto smallest = std::min_element(reading.calls.begin(), reading.calls.end());
    if (smallest != reading.calls.end() && *smallest != reading.value)
      least[definition.name] = *smallest;
  }
  return least;
}

void ThrowUnknownMetric(std::string_view text, std::vector<std::string> counters) {
  for (std::string& name : Metric::Names()) counters.push_back(std::move(name));
  const std::string_view name = text.substr(0, text.find('['));
  const std::string hint = Has(name, "__") ? " One of CUPTI's needs a suffix, such as .sum."
                                           : DidYouMean(name, counters);
  throw Error(fmt::format("There is no metric or counter '{}'.{}", name,
                          hint.empty() ? " docs/limits.md lists the metrics." : hint));
}

}  // namespace kernelgate::internal
