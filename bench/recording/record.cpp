// Runs the sample benchmarks and saves the GPU's raw records, for `replay` and for the tests.

#include <iostream>
#include <kernelgate/benchmark.hpp>
#include <utility>

#include "bench/recording/recording.hpp"
#include "result/limit.hpp"
#include "session/harness.hpp"

int main(int argc, char** argv) try {
  using namespace kernelgate::internal;  // NOLINT(google-build-using-namespace)
  kernelgate::Initialize(&argc, argv);
  if (argc != 2) ExitInvalid("Usage: record FILE --gpu_samples=8 [FLAGS]");

  std::vector<Recorded> benchmarks;
  Recorded current;
  Harness& harness = Harness::Get();
  harness.meter().observer = {
      [&](const Batch& batch) { current.batches.push_back(batch); },
      [&](const Evidence& evidence, const kernelgate::Options::Values& options) {
        current.evidence = evidence;
        current.limits = options.limits;
      }};
  harness.on_row = [&](const Row& row) {
    Recorded recorded = std::exchange(current, {});
    if (!row.times) return;
    recorded.name = row.name;
    for (const auto& [name, rate] : row.counters) {
      if (!NeedsGpu({"", name, {}, {}})) recorded.amounts[name] = rate * row.times->real.count();
    }
    benchmarks.push_back(std::move(recorded));
  };

  const int code = kernelgate::RunBenchmarks();
  if (code == 0) SaveRecording(argv[1], benchmarks);
  return code;
} catch (const std::exception& error) {
  kernelgate::internal::ExitInvalid(error.what());
}
