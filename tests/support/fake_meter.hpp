#pragma once

#include "result/metrics.hpp"
#include "session/meter.hpp"
#include "tests/support/fake_gpu.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {

/// Takes measurements on a fake GPU.
class FakeMeter : public testing::Test {
 protected:
  Measurement Take(const Body& body, const Options& options = {}) {
    return meter.Take(body, options.values(), "test");
  }

  Measurement TraceOnce(const Body& body) { return meter.Take(body, {}, "test", Calls::kOnce); }

  /// A body of one kernel.
  Body Kernel(Nanoseconds length, How how = {}) {
    return [this, length, how] { gpu.Launch("kernel", length, how); };
  }

  static double Value(const Measurement& measurement, const std::string& metric) {
    return Metric::Parse(metric).Read(measurement).value;
  }

  static double Micro(const Measurement& measurement, const std::string& metric = "gpu_time") {
    return 1e6 * Value(measurement, metric);
  }

  FakeGpu gpu;
  Settings settings;
  Meter meter{gpu, settings};
};

inline constexpr double kExact = 1e-6;

}  // namespace kernelgate::internal
