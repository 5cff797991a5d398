#include "measure/estimator.hpp"

#include <algorithm>
#include <cmath>

#include "base/average.hpp"
#include "measure/hidden_work.hpp"
#include "measure/overheads.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

double Margin(Estimate time) { return time.high - time.value; }

// Applies an upper bound that another clock read. Within that bound's own error, the value goes no
// lower than tracing could explain.
void Bound(Estimate& time, double least, Estimate bound) {
  time.value = std::min(time.value, std::clamp(least, bound.value, bound.high));
  time.high = std::min(time.high, bound.high);
  time.low = std::min(time.low, time.value);
}

// A call's span holds its work, and its host_time holds its span.
void Enclose(Estimate& outer, Estimate inner) {
  outer.value = std::max(outer.value, inner.value);
  outer.low = std::clamp(outer.low, inner.low, outer.value);
  outer.high = std::max(outer.high, outer.value);
}

// One line of the breakdown.
struct Line {
  std::vector<double> times;  // In each traced call. The next three are means over those.
  double blocks = 0;
  double launches = 0;
  double most_bias = 0;
  Estimate traced;
  Estimate untraced;
};

class Estimator {
 public:
  explicit Estimator(const Evidence& evidence)
      : evidence_(evidence), calls_(evidence.samples), outlier_(OutlierOf(calls_)) {
    overlapped_ = Mean([](const Sample& call) { return call.overlapped(); });
    const auto count = static_cast<double>(calls_.size());
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      for (const Work& work : calls_[i].work) {
        Line& line = lines_[work.key];
        line.times.resize(calls_.size());
        line.times[i] = work.time.count();
        line.blocks += work.blocks / count;
        line.launches += static_cast<double>(work.count) / count;
        line.most_bias += MostBias(work, calls_[i], evidence.gpu).count() / count;
      }
    }
    for (auto& [key, line] : lines_) {
      line.traced = Traced(line.times);
      line.untraced = TimeOfLine(key, line);
      most_bias_ += line.traced.low - line.untraced.low;
    }
  }

  TimeEstimates Run() {
    Estimate host = HostTime();
    Estimate gpu = GpuTime(host);
    Estimate span = SpanTime(gpu, host);
    Enclose(span, gpu);
    Enclose(host, span);
    FitLinesInto(gpu);

    TimeEstimates found{{{"gpu_time", gpu}, {"span_time", span}, {"host_time", host}}, {}};
    for (const auto& [key, line] : lines_) found.lines[key] = line.untraced;
    AddFamilies(found);
    AddRanges(gpu, found);
    return found;
  }

 private:
  template <typename TimeOf>
  double Mean(TimeOf time) const {
    return Average(TimesOf(calls_, time));
  }

  // Where every call was traced, there is no error of sampling.
  Estimate Traced(const std::vector<double>& times) const {
    if (IsSampled(evidence_.origin)) return EstimateAverage(times, outlier_);
    const double average = Average(times, outlier_);
    return {average, average, average};
  }

  // A few calls cannot show how much calls differ, so the traced ones' spread is assumed at least.
  Estimate Untraced(const std::vector<double>& times, Estimate traced, double overhead = 0) const {
    const Estimate own = EstimateAverage(times);
    const double fewer = static_cast<double>(calls_.size()) / static_cast<double>(times.size());
    const double margin = std::max(Margin(own), Margin(traced) * std::sqrt(fewer));
    const double value = std::max(0.0, own.value - overhead);
    return {value, value - margin, value + margin};
  }

  // What events read of a kernel, scaled to as many blocks as the traced calls launched.
  std::optional<Estimate> TimeByEvents(std::string_view kernel, const Line& line) const {
    const std::optional<Seconds> overhead = evidence_.calibration.launch_timer_overhead;
    const bool is_in_every_call = std::count(line.times.begin(), line.times.end(), 0.0) == 0;
    TimedKernel all;
    std::vector<double> times;
    for (const TimedKernels& call : evidence_.untraced.launches) {
      const auto found = call.find(kernel);
      // A launch goes untimed where the host is held up.
      if (found == call.end() && is_in_every_call) continue;
      const TimedKernel timed = found != call.end() ? found->second : TimedKernel();
      all.Add(timed);
      times.push_back((timed.time - timed.launches * overhead.value_or(Seconds())).count());
    }
    if (!overhead || all.blocks == 0) return std::nullopt;
    const auto calls = static_cast<double>(times.size());
    for (double& time : times) time *= line.blocks * calls / all.blocks;
    const Estimate read = Untraced(times, line.traced);
    // Other launches than the traced ones, in number or size, tell less.
    const auto apart = [](double ratio) { return std::max(ratio, 1 / ratio) - 1; };
    const double mismatch = apart(all.launches / calls / line.launches) +
                            apart(all.blocks / all.launches / (line.blocks / line.launches));
    if (mismatch > 0.25) return std::nullopt;
    const double margin = Margin(read) + read.value * (mismatch + all.margin / all.time);
    return Estimate{read.value, read.value - margin, read.value + margin};
  }

  Estimate TimeOfLine(const WorkKey& key, const Line& line) const {
    const Estimate traced = line.traced;
    Estimate time = {traced.value, std::max(0.0, traced.low - line.most_bias), traced.high};
    const std::optional<Estimate> events = TimeByEvents(key.name, line);
    const double resolution = kEventResolution.count() * line.launches;
    // Events that read longer than the tracer timed other work.
    if (!events || events->low - resolution > traced.high + line.most_bias) return time;
    // Events also keep a kernel apart from work that would slow it while they overlap.
    const double high = events->high + overlapped_;
    time.low = std::max(time.low, std::min(events->low, traced.low) - resolution);
    Bound(time, traced.value - line.most_bias,
          {events->value + resolution / 2, 0, high + resolution});
    return time;
  }

  // A traced time, with the untraced time of each line in the place of its traced one.
  template <typename ShareOf>
  Estimate WithUntracedLines(Estimate time, ShareOf share_of) const {
    const Estimate traced = time;
    for (const auto& [key, line] : lines_) {
      const double share = share_of(key, line);
      time.value += share * (line.untraced.value - line.traced.value);
      // A part of a line's launches may have all of its bias, or none.
      time.low += share > 0 ? line.untraced.low - line.traced.low : 0;
      time.high += share > 0.95 ? line.untraced.high - line.traced.high : 0;
    }
    time.value = std::clamp(time.value, (1 - kLargestBiasShare) * traced.value, traced.value);
    return {time.value, std::clamp(time.low, 0.0, time.value), std::max(time.high, time.value)};
  }

  // The same for a time in which work that overlaps counts once. Its shorter lines may hide there.
  template <typename ShareOf>
  Estimate BusyTime(Estimate traced, ShareOf share_of) const {
    const Estimate time = WithUntracedLines(traced, share_of);
    // Slower launches let streams overlap less.
    const double lost_overlap = Mean(&Sample::overlappable);
    return {std::min(traced.value, time.value + overlapped_),
            std::max(0.0, time.low - lost_overlap), std::min(traced.high, time.high + overlapped_)};
  }

  std::optional<Estimate> WholeCall(Estimate traced) const {
    // Events read a call in steps, and differ with the stream.
    constexpr double kResolution = 1e-6;
    if (evidence_.untraced.whole_calls.empty()) return std::nullopt;
    return Untraced(evidence_.untraced.whole_calls, traced,
                    evidence_.calibration.whole_call_overhead.count() - kResolution);
  }

  // Whether the GPU never had to wait for the host in the typical whole call.
  bool WereHeld() const {
    return 2 * evidence_.untraced.held_calls > evidence_.untraced.whole_calls.size();
  }

  Estimate HostTime() const {
    Estimate time = Traced(TimesOf(calls_, &Sample::host_time));
    if (!evidence_.untraced.host_times.empty()) {
      time = Untraced(evidence_.untraced.host_times, time);
    } else {
      // In a first call, loading kernels and taking call stacks can be nearly all of it.
      time.low -= IsSampled(evidence_.origin) ? most_bias_ + Mean(MostDelay) : time.low;
    }
    time.low = EmptiesPool(calls_) ? 0 : time.low - Mean(MostLastingDelay);
    return time;
  }

  Estimate GpuTime(Estimate host) const {
    const Estimate traced = Traced(TimesOf(calls_));
    Estimate time = BusyTime(traced, [](const WorkKey&, const Line&) { return 1.0; });
    const double least = time.low + (traced.value - traced.low);
    // A loop's own events may miss work, as on another stream.
    if (host.high >= time.low) Bound(time, least, host);
    if (const std::optional<Estimate> whole = WholeCall(traced)) {
      // Tracing narrows no gap, so a held call was busy for all but the traced gaps.
      const double idle = Mean([](const Sample& call) {
        return call.span_time - call.gpu_time + MostAroundHeldCall(call);
      });
      if (WereHeld()) time.low = std::max(time.low, std::min(whole->low - idle, traced.low));
      Bound(time, least, *whole);
      time.low = std::min(time.low, whole->low - Mean(MostAroundHeldCall));
    }
    // CUPTI holds up each new thread, which can make work meet that otherwise would not.
    time.high +=
        Mean([](const Sample& call) { return call.overlapped() * (call.new_threads > 0); });
    time.low = std::max(0.0, time.low);
    return time;
  }

  Estimate SpanTime(Estimate gpu, Estimate host) const {
    const auto all = [&](auto is_so) { return std::all_of(calls_.begin(), calls_.end(), is_so); };
    if (all([](const Sample& call) { return call.span_time == call.gpu_time; }) && overlapped_ == 0)
      return gpu;
    Estimate time = Traced(TimesOf(calls_, &Sample::span_time));
    const std::optional<Estimate> whole = WholeCall(time);
    const double least = time.value - most_bias_ - Mean(MostDelay);
    time.low = std::min(least - Margin(time), host.low);
    Bound(time, least, host);
    // Holding the stream takes the host's pace out of a span, which only a graph is without.
    if (whole && all([](const Sample& call) { return call.is_one_graph; })) {
      if (WereHeld()) time.low = whole->low - Mean(MostAroundHeldCall) - Mean(MostLastingGaps);
      Bound(time, least, *whole);
    }
    return time;
  }

  // No work is longer than its call. What is over is shared out by how uncertain each line is.
  void FitLinesInto(Estimate gpu) {
    if (evidence_.untraced.host_times.empty() && evidence_.untraced.whole_calls.empty()) return;
    double sum = 0;
    double room = 0;
    for (const auto& [key, line] : lines_) {
      sum += line.untraced.value;
      room += line.untraced.value - line.untraced.low;
    }
    const Estimate most = {gpu.value + overlapped_, 0, gpu.high + overlapped_};
    const double cut = room > 0 ? std::clamp((sum - most.value) / room, 0.0, 1.0) : 0;
    for (auto& [key, line] : lines_) {
      Estimate& time = line.untraced;
      const double others = sum - time.value;
      time.value -= cut * (time.value - time.low);
      Bound(time, 0, most);
      // Nor is a line shorter than what the others leave of the call.
      time.low = std::clamp(gpu.low - others, time.low, time.value);
    }
  }

  // Such as kernel_time and h2d_time.
  void AddFamilies(TimeEstimates& found) const {
    for (const MetricDefinition& metric : MetricTable()) {
      if (metric.kind != Metric::Kind::kTime || !metric.of_work) continue;
      const Estimate traced = Traced(
          TimesOf(calls_, [&](const Sample& call) { return Seconds(metric.OfLines(call.work)); }));
      found.metrics[metric.name] = WithUntracedLines(traced, [&](const WorkKey& key, const Line&) {
        Work second;
        second.key = key;
        second.time = Seconds(1);
        return metric.of_work(second);
      });
    }
  }

  void AddRanges(Estimate gpu, TimeEstimates& found) const {
    std::map<std::string, std::vector<const RangeWork*>> by_name;
    for (const Sample& call : calls_) {
      for (const auto& [name, range] : call.ranges) by_name[name].push_back(&range);
    }
    const auto count = static_cast<double>(calls_.size());
    for (const auto& [name, entries] : by_name) {
      // Skips ranges such as "step 17", which are in too few calls to have a time.
      if (4 * entries.size() <= calls_.size()) continue;
      std::map<std::string_view, double> kernels;
      for (const RangeWork* range : entries) {
        for (const auto& [kernel, time] : range->kernels) kernels[kernel] += time.count() / count;
      }
      const Estimate traced = Traced(TimesOf(calls_, [&](const Sample& call) {
        return call.ranges.count(name) > 0 ? call.ranges.at(name).busy : Seconds();
      }));
      Estimate time = BusyTime(traced, [&](const WorkKey& key, const Line& line) {
        return line.traced.value > 0 ? kernels[key.name] / line.traced.value : 0;
      });
      // Another process does not send which kernels were in a range.
      if (evidence_.origin == Origin::kRange || evidence_.origin == Origin::kProgram)
        time.low -= std::min(most_bias_, kLargestBiasShare * time.low);
      Bound(time, 0, gpu);
      found.metrics["range_time[" + name + "]"] = time;
    }
  }

  const Evidence& evidence_;
  const std::vector<Sample>& calls_;
  const Outlier outlier_;
  std::map<WorkKey, Line> lines_;
  double overlapped_ = 0;  // By how much the lines add up to more than gpu_time.
  double most_bias_ = 0;   // In all kernels of a call.
};

}  // namespace

TimeEstimates EstimateTimes(const Evidence& evidence) { return Estimator(evidence).Run(); }

}  // namespace kernelgate::internal
