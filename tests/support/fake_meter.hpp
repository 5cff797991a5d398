#pragma once

#include "session/judging.hpp"
#include "session/meter.hpp"
#include "tests/support/fake_gpu.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {

inline Case CaseWithCounters(std::string name, Values counters) {
  Case one{std::move(name)};
  one.counters = std::move(counters);
  return one;
}

/// Takes measurements on a fake GPU.
class FakeMeter : public testing::Test {
 protected:
  Measurement Take(const Body& body, const Options& options = {}) {
    return meter.Take(body, options.values(), "test");
  }

  Measurement TraceOnce(const Body& body) { return meter.Take(body, {}, "test", Origin::kTrace); }

  /// A body of one kernel.
  Body Kernel(Nanoseconds length, How how = {}) {
    return [this, length, how] { gpu.Launch("kernel", length, how); };
  }

  static double Value(const Measurement& measurement, const std::string& metric) {
    return Metric(metric).ValueIn(*Observe(measurement.seen, {}));
  }

  static double Micro(const Measurement& measurement, const std::string& metric = "gpu_time") {
    return 1e6 * Value(measurement, metric);
  }

  static Estimate Read(const Measurement& measurement, const std::string& metric = "gpu_time") {
    return Metric(metric).EstimateIn(*Observe(measurement.seen, {}));
  }

  static std::vector<std::string> Messages(const Measurement& measurement) {
    return measurement.seen.Texts();
  }

  static GpuDetails Details(const Measurement& measurement) { return measurement.seen.gpu.value(); }

  /// Why it is no valid row; empty if it is one.
  static std::string Reason(const Measurement& measurement) {
    return Observe(measurement.seen, {})->failure.value_or(Invalid("")).message;
  }

  /// Judges it by a further limit, and by the gate of the settings.
  Judged Under(Measurement measurement, const std::string& limit, Values counters = {}) const {
    measurement.limits.push_back(ParseLimit(limit));
    return JudgeMeasurement(measurement, CaseWithCounters("Add/4", std::move(counters)),
                            settings.gate);
  }

  FakeGpu gpu;
  Settings settings;
  Meter meter{gpu, settings};
};

inline constexpr double kExact = 1e-6;

/// An Estimate whose interval holds the time, with a mean margin of at most that share of it.
MATCHER_P2(Holds, time, widest, "") {
  const double truth = Seconds(time).count();
  *result_listener << "which is " << arg.value << ", from " << arg.low << " to " << arg.high
                   << ", for " << truth;
  return arg.low <= truth + 1e-12 && arg.high >= truth - 1e-12 &&
         arg.high - arg.low <= 2 * widest * truth;
}

/// A copy whose observation has been changed.
template <typename Alter>
Judged Altered(Judged judged, const Alter& alter) {
  ObservationData seen = *judged.observation;
  alter(seen);
  judged.observation = Observation(std::move(seen));
  return judged;
}

inline Report ReportOf(std::vector<Judged> judged) {
  Report report;
  report.judged = std::move(judged);
  return report;
}

}  // namespace kernelgate::internal
