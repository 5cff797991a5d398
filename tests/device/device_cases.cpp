// Benchmarks that need a process of their own on a real GPU. The tests choose with a filter.

#include <cstdlib>
#include <iostream>
#include <kernelgate/benchmark.hpp>
#include <thread>

#include "gpu/cupti.hpp"
#include "kernels/graph.hpp"
#include "kernels/yardstick.hpp"
#include "session/process.hpp"
#include "tests/device/test_kernels.hpp"

namespace {

using namespace std::chrono_literals;
using benchmark::State;
using kernelgate::Measure;
using kernelgate::OnGpu;
using kernelgate::Options;
using kernelgate::internal::Cupti;
using samples::Check;

void Cpu(State& state) {
  for ([[maybe_unused]] auto iteration : state) std::this_thread::yield();
}
BENCHMARK(Cpu)->Iterations(100);

void Spin(State& state) {
  Measure(
      state, [] { samples::Spin(10us); }, Options().Limit("kernel_count == 1"));
}
BENCHMARK(Spin)->Name("First")->Apply(OnGpu);

void SharedGraph(State& state) {
  static const auto& values = *new samples::DeviceFloats(1000);
  static const auto& graph = *new samples::SumGraph(values, values);
  Measure(
      state, [] { graph.Launch(); },
      Options().Limit("kernel_count == 2").Limit("memset_count == 1").Limit("d2h_count == 1"));
}
BENCHMARK(SharedGraph)->DenseRange(1, 3)->Apply(OnGpu);

void AfterReset(State& state) {
  Check(cudaDeviceReset());
  Spin(state);
}
BENCHMARK(AfterReset)->DenseRange(1, 2)->Apply(OnGpu);

void Fault(State& state) {
  Measure(state, [] {
    samples::Empty();
    test_kernels::Fault();
  });
}
BENCHMARK(Fault)->Apply(OnGpu);

// What a framework's profiler does.
void TakeTheRecords(State& state) {
  static std::vector<std::uint64_t> buffer(1 << 17);
  Cupti::Load().cuptiActivityRegisterCallbacks(
      [](std::uint8_t** data, std::size_t* size, std::size_t* most_records) {
        *data = reinterpret_cast<std::uint8_t*>(buffer.data());
        *size = buffer.size() * sizeof(buffer[0]);
        *most_records = 0;
      },
      [](CUcontext, std::uint32_t, std::uint8_t*, std::size_t, std::size_t) {});
  Spin(state);
}
BENCHMARK(TakeTheRecords)->Apply(OnGpu);

// Takes all of the GPU's memory but so many MiB, for the rest of the process.
void Leave(std::size_t mebibytes) {
  samples::Spin(1us);
  std::size_t free = 0;
  std::size_t total = 0;
  void* taken = nullptr;
  Check(cudaMemGetInfo(&free, &total));
  Check(cudaMalloc(&taken, free - (mebibytes << 20U)));
}

BENCHMARK(Spin)->Name("Last")->Apply(OnGpu);

// Holds the GPU for at most a minute.
void Occupy(bool busy) {
  samples::Empty();
  Check(cudaDeviceSynchronize());
  std::cout << "occupied\n" << std::flush;
  for (int step = 0; step < 12000; ++step) {
    busy ? samples::Spin(5ms) : std::this_thread::sleep_for(5ms);
    Check(cudaDeviceSynchronize());
  }
}

// As a monitor of the GPU does, for at most a minute.
void HoldCounters() {
  kernelgate::internal::Gpu& gpu = kernelgate::internal::ProcessGpu();
  if (gpu.WhyAbsent()) return;
  gpu.counters().Read(
      {"dram__bytes.sum"}, [] {}, [] { Occupy(false); });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string role = argc > 1 ? argv[1] : "";
  if (role == "busy" || role == "idle") {
    Occupy(role == "busy");
    return 0;
  }
  if (role == "counting") {
    HoldCounters();
    return 0;
  }
  if (role == "short") {
    Leave(std::stoul(argv[2]));
    const Options one = Options().Limit("kernel_count == 1");
    const kernelgate::Result result = kernelgate::Trace([] { samples::Spin(10us); }, one);
    std::cout << result;
    return kernelgate::ExitCode(result.verdict());
  }
  if (role == "subscribe") {
    Cupti::Load().Subscribe([](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {},
                            nullptr);
  }
  kernelgate::Initialize(&argc, argv);
  return kernelgate::RunBenchmarks();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
