// Runs the sample benchmarks and saves the GPU's raw records, for `replay` and for the tests. It
// takes the place of kernelgate::benchmark, so that the product needs no hooks for it.

#include <kernelgate/benchmark.hpp>
#include <utility>

#include "bench/recording/recording.hpp"
#include "frontends/benchmark/library.hpp"
#include "frontends/exit.hpp"
#include "measure/calibration.hpp"
#include "measure/call_runner.hpp"
#include "measure/repeated_body.hpp"
#include "session/process.hpp"

namespace kernelgate::internal {
namespace {

constexpr int kCalls = 8;

std::vector<Recorded> benchmarks;

void Record(const Body& body, const Options::Values& options) {
  Plan plan;
  plan.cache = options.hot_cache ? CacheMode::kHot : CacheMode::kCold;
  plan.reset = options.reset;
  Tracer& tracer = ProcessGpu().tracer();
  Device& device = ProcessGpu().device();
  device.Synchronize();
  const GpuInfo gpu = device.Prepare(plan.cache);
  static const Calibration calibration = Calibrate(device, tracer);

  // Evidence has no raw records, so those of further calls are stored.
  Recorded recorded{"", options.limits, {}, SampleBody(device, tracer, body, plan).own, {}};
  recorded.evidence.gpu = gpu;
  recorded.evidence.calibration = calibration;
  recorded.batches = {CallRunner(device, tracer, body, plan).Trace(1, kCalls)};
  Untraced& untraced = recorded.evidence.untraced;
  untraced.host_times.resize(std::min<std::size_t>(untraced.host_times.size(), kCalls));
  untraced.launches.resize(std::min<std::size_t>(untraced.launches.size(), kCalls));
  benchmarks.push_back(std::move(recorded));
}

// Each run is said to take one second, so its rates are the amounts of one call.
class AmountReader final : public SilentReporter {
  void ReportRuns(const std::vector<Run>& runs) override {
    benchmarks.back().name = ShortBenchmarkName(runs.at(0).benchmark_name());
    for (const auto& [name, rate] : runs[0].counters) benchmarks.back().amounts[name] = rate;
  }
};

}  // namespace
}  // namespace kernelgate::internal

void kernelgate::OnGpu(Registration* registration) { registration->UseManualTime()->Iterations(1); }

void kernelgate::Measure(benchmark::State& state, const std::function<void()>& body,
                         const Options& options) {
  for ([[maybe_unused]] auto iteration : state) {
    internal::Record(body, options.values());
    state.SetIterationTime(1);
  }
}

int main(int argc, char** argv) try {
  using namespace kernelgate::internal;  // NOLINT(google-build-using-namespace)
  benchmark::Initialize(&argc, argv);
  if (argc != 2) ExitInvalid("Usage: record FILE [--benchmark_filter=REGEX]");
  ProcessGpu().Attach();
  if (const auto absent = ProcessGpu().WhyAbsent())
    ExitInvalid("There is no GPU: " + *absent + ".");
  AmountReader reader;
  benchmark::RunSpecifiedBenchmarks(&reader);
  SaveRecording(argv[1], benchmarks);
} catch (const std::exception& error) {
  kernelgate::internal::ExitInvalid(error.what());
}
