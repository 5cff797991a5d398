#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace kernelgate {

using Seconds = std::chrono::duration<double>;

/// How to measure a body, and what to demand of it. Flags and the environment override all of it
/// except limits, which add up. A bad value makes the result invalid and says why.
class Options {
 public:
  /// The second body, of Versus.
  struct Rival {
    std::string name;
    std::function<void()> body;
  };

  struct Values {
    std::vector<std::string> limits;
    std::function<void()> reset;
    bool hot_cache = false;
    std::optional<Seconds> warm_up;
    std::optional<Seconds> max_time;
    std::optional<int> samples;
    std::vector<std::string> counters;
    std::string name;
    std::string time_metric;  ///< Empty until one is chosen.
    std::vector<std::function<bool()>> output_checks;
    std::vector<Rival> rivals;
    std::optional<double> flops;
    std::optional<double> bytes;
    bool explain = false;
    std::optional<double> precision;
  };

  /// Adds a limit such as "gpu_time <= 400us" or "memcpy_count == 0".
  Options& Limit(std::string text) {
    values_.limits.push_back(std::move(text));
    return *this;
  }

  /// Runs before each call of the body. Its work appears in no metric.
  Options& Reset(std::function<void()> reset) {
    values_.reset = std::move(reset);
    return *this;
  }

  /// Leaves the L2 cache as the previous call left it, instead of flushing it.
  Options& HotCache() {
    values_.hot_cache = true;
    return *this;
  }

  /// Calls the body for this long before sampling starts.
  Options& WarmUp(Seconds duration) {
    values_.warm_up = duration;
    return *this;
  }

  /// Caps the wall time of sampling, Reset and cache flushes included.
  Options& MaxTime(Seconds duration) {
    values_.max_time = duration;
    return *this;
  }

  /// Takes this many samples instead of stopping on precision.
  Options& Samples(int count) {
    values_.samples = count;
    return *this;
  }

  /// Stops once the time is known to within this many percent; 0.5 by default. 2 suits sweeps and
  /// autotuners, and takes less than half as long.
  Options& Precision(double percent) {
    values_.precision = percent;
    return *this;
  }

  /// Reads hardware counters such as "instructions", in further calls that are not timed. "all"
  /// stands for the named ones. A limit asks for its own counter.
  Options& Counters(std::initializer_list<std::string> names) {
    return Counters(std::vector<std::string>(names));
  }
  Options& Counters(const std::vector<std::string>& names) {
    values_.counters.insert(values_.counters.end(), names.begin(), names.end());
    return *this;
  }

  /// Names a measurement made outside a benchmark, as one of several in a test, for messages and
  /// for the limits file.
  Options& Name(std::string name) {
    values_.name = std::move(name);
    return *this;
  }

  /// Chooses what the Time column shows, such as "span_time" or "kernel_time[*gemm*]".
  Options& Time(std::string metric) {
    values_.time_metric = std::move(metric);
    return *this;
  }

  /// Checks the body's output, outside the timing: after the first call, the last, and some of the
  /// timed ones. False or an exception fails the row. Several checks add up.
  Options& Verify(std::function<bool()> output_is_right) {
    values_.output_checks.push_back(std::move(output_is_right));
    return *this;
  }

  /// Measures a second body in turns with the first, for versus_time and speedup. It gets the same
  /// Reset and cache, and appears in no other metric.
  Options& Versus(std::string name, std::function<void()> body) {
    values_.rivals.push_back({std::move(name), std::move(body)});
    return *this;
  }

  /// The floating-point operations of one call, for flops_per_second.
  Options& Flops(double count) {
    values_.flops = count;
    return *this;
  }

  /// The bytes that one call must read and write, for bytes_per_second and bandwidth_pct.
  Options& Bytes(double count) {
    values_.bytes = count;
    return *this;
  }

  /// Says what bounds each kernel that matters, and what to try first. It reads hardware counters,
  /// in further calls that are not timed.
  Options& Explain() {
    values_.explain = true;
    return *this;
  }

  const Values& values() const { return values_; }

 private:
  Values values_;
};

}  // namespace kernelgate
