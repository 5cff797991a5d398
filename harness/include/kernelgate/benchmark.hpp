#pragma once

#if !__has_include(<benchmark/benchmark.h>)
#error "Google Benchmark was not found. Install libbenchmark-dev, or add it to your CMake project."
#endif

#include <benchmark/benchmark.h>

#include <functional>
#include <type_traits>

#include "kernelgate/kernelgate.hpp"

namespace kernelgate {

/// What BENCHMARK() returns a pointer to. Google Benchmark renamed the class in 1.9.5.
using Registration = std::remove_pointer_t<decltype(::benchmark::RegisterBenchmark(
    "", static_cast<void (*)(::benchmark::State&)>(nullptr)))>;

/// Marks a benchmark that calls Measure: BENCHMARK(Name)->Apply(kernelgate::OnGpu).
/// It takes the place of UseManualTime() and Iterations().
void OnGpu(Registration* registration);

/// Measures the body and sets the row's time and counters. Call it once, in place of the loop
/// over `state`. Limits are judged after the benchmark returns, so they may name its counters.
void Measure(::benchmark::State& state, const std::function<void()>& body,
             const Options& options = {});

/// Runs the benchmarks, judges them, writes the files and returns the exit code. A kernel fault
/// leaves CUDA unusable: the files are then written and the process ends at once with code 2.
[[nodiscard]] int RunBenchmarks();

}  // namespace kernelgate
