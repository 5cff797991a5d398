#include <cublas_v2.h>

#include <array>
#include <kernelgate/kernelgate.hpp>
#include <thread>

#include "kernels/pipeline.hpp"
#include "kernels/vector_add.hpp"
#include "kernels/yardstick.hpp"
#include "tests/device/test_kernels.hpp"
#include "tests/support/on_device.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;
using samples::Check;
using samples::DeviceFloats;
using samples::MakeStream;
using samples::Spin;
using samples::Stream;
using KnownAnswer = OnDevice;

void ExpectLimits(const Body& body, const std::vector<std::string>& limits, Options options = {}) {
  for (const std::string& limit : limits) options.Limit(limit);
  const Result result = Measure(body, options);
  EXPECT_EQ(result.verdict(), Verdict::kPass) << result;
}

// The times here are the lengths of kernels that wait on the GPU's clock, whatever its speed.
TEST_F(KnownAnswer, SpinReadsItsLength) {
  ExpectLimits([] { Spin(10us); },
               {"gpu_time >= 10us", "gpu_time <= 11.2us", "kernel_count[samples::spin] == 1"});
}

TEST_F(KnownAnswer, HostSleepIsNoGpuTime) {
  const auto body = [] {
    std::this_thread::sleep_for(200us);
    Spin(10us);
  };
  ExpectLimits(body, {"gpu_time >= 10us", "gpu_time <= 11.2us", "host_time >= 210us"});
}

TEST_F(KnownAnswer, PipelineCountsEqualItsCode) {
  const samples::Pipeline pipeline(1000);
  ExpectLimits([&] { pipeline.Run(); },
               {"kernel_count == 4", "memcpy_count == 8", "memcpy_bytes == 32000", "h2d_count == 4",
                "h2d_bytes == 16000", "d2h_count == 4", "d2h_bytes == 16000", "d2d_count == 0",
                "memset_count == 1", "memset_bytes == 16000", "pageable_count == 0"});
}

TEST_F(KnownAnswer, FlushHidesBehindAMemsetOfItsSize) {
  int l2 = 0;
  Check(cudaDeviceGetAttribute(&l2, cudaDevAttrL2CacheSize, 0));
  const DeviceFloats buffer(2 * static_cast<std::size_t>(l2) / sizeof(float));
  const Result result = Measure([&] { Check(cudaMemsetAsync(buffer.data(), 0, buffer.bytes())); });
  EXPECT_EQ(result.Value("memset_count"), 1);
  EXPECT_EQ(result.Value("memset_bytes"), buffer.bytes());
  EXPECT_EQ(result.Value("kernel_count"), 0);
  EXPECT_EQ(result.Value("gpu_time"), result.Value("memset_time"));
}

TEST_F(KnownAnswer, CopiesAreToldApart) {
  const DeviceFloats a(100);
  const DeviceFloats b(100);
  std::array<float, 100> pageable{};
  const auto body = [&] {
    Check(cudaMemcpy(a.data(), pageable.data(), 400, cudaMemcpyHostToDevice));
    Check(cudaMemcpy(b.data(), a.data(), 40, cudaMemcpyDeviceToDevice));
    Check(cudaMemcpy(pageable.data(), b.data(), 4, cudaMemcpyDeviceToHost));
  };
  ExpectLimits(body, {"h2d_bytes == 400", "d2d_bytes == 40", "d2h_bytes == 4", "memcpy_count == 3",
                      "pageable_count == 2", "pageable_bytes == 404"});
}

#if CUDART_VERSION >= 13000
TEST_F(KnownAnswer, BatchedCopiesAreEachCounted) {
  const DeviceFloats device(3000);
  const samples::PinnedFloats host = samples::MakePinned(3000);
  const Stream stream = MakeStream();
  const std::array<void*, 3> to = {device.data(), device.data() + 1000, device.data() + 2000};
  const std::array<const void*, 3> from = {host.get(), host.get() + 1000, host.get() + 2000};
  const std::array<std::size_t, 3> sizes = {1000, 2000, 3000};
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  std::size_t first = 0;
  const auto body = [&] {
    Check(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), 3, &attributes, &first, 1,
                               stream.get()));
  };
  ExpectLimits(body, {"h2d_count == 3", "h2d_bytes == 6000"});
}
#endif

TEST_F(KnownAnswer, OverlapSeparatesSumBusyTimeAndSpan) {
  const std::array<Stream, 2> streams = {MakeStream(), MakeStream()};
  const auto body = [&] {
    Spin(400us, streams[0].get());
    Spin(200us, streams[1].get());
    Check(cudaDeviceSynchronize());
    std::this_thread::sleep_for(300us);
    Spin(100us, streams[1].get());
  };
  // By value: a limit this close may lie within the bias that several streams leave in doubt.
  const Result result = Measure(body);
  EXPECT_NEAR(result.Value("kernel_time"), 703e-6, 3e-6) << result;
  EXPECT_NEAR(result.Value("gpu_time"), 502e-6, 2e-6) << result;
  EXPECT_GE(result.Value("span_time"), 790e-6) << result;
}

TEST_F(KnownAnswer, NonBlockingStreamIsWaitedFor) {
  const Stream stream = MakeStream();
  ExpectLimits([&] { Spin(500us, stream.get()); }, {"kernel_count == 1", "gpu_time >= 500us",
                                                    "gpu_time <= 502us", "host_time > 500us"});
}

TEST_F(KnownAnswer, WorkerThreadsAreCounted) {
  const auto body = [] {
    std::array<std::thread, 3> workers;
    for (std::thread& worker : workers)
      worker = std::thread([] { Spin(10us, cudaStreamPerThread); });
    for (std::thread& worker : workers) worker.join();
  };
  ExpectLimits(body, {"kernel_count == 3", "kernel_time <= 36us"});
}

TEST_F(KnownAnswer, DriverLaunchIsCounted) {
  ExpectLimits(test_kernels::LaunchThroughDriver,
               {"kernel_count == 1", "kernel_count[*from_driver*] == 1"});
}

TEST_F(KnownAnswer, CublasIsCounted) {
  const DeviceFloats x(1 << 20);
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  const samples::Owner<cublasHandle_t, cublasDestroy> owner(handle);
  const float factor = 2;
  ExpectLimits([&] { cublasSscal(handle, 1 << 20, &factor, x.data(), 1); },
               {"kernel_count == 1", "kernel_count[*scal*] == 1", "memcpy_count == 0"});
}

TEST_F(KnownAnswer, GraphNodesKeepTheirKindsInEveryMeasurement) {
  const DeviceFloats a(1000);
  const DeviceFloats b(1000);
  const samples::PinnedFloats host = samples::MakePinned(1000);
  const Stream stream = MakeStream();
  const samples::GraphExec graph = samples::Capture(stream.get(), [&] {
    Check(cudaMemsetAsync(a.data(), 0, 4000, stream.get()));
    Check(cudaMemcpyAsync(b.data(), host.get(), 400, cudaMemcpyHostToDevice, stream.get()));
    Spin(20us, stream.get());
    Check(cudaMemcpyAsync(a.data(), b.data(), 40, cudaMemcpyDeviceToDevice, stream.get()));
    Check(cudaMemcpyAsync(host.get(), a.data(), 4, cudaMemcpyDeviceToHost, stream.get()));
  });
  for (int round = 0; round < 3; ++round) {
    ExpectLimits(
        [&] { Check(cudaGraphLaunch(graph.get(), stream.get())); },
        {"kernel_count == 1", "memset_bytes == 4000", "h2d_bytes == 400", "d2d_bytes == 40",
         "d2h_bytes == 4", "kernel_time >= 18us", "kernel_time <= 22us"});
    ExpectLimits([] { Spin(10us); }, {"kernel_count == 1"});
  }
}

TEST_F(KnownAnswer, WhileGraphCountsEachRound) {
  const DeviceFloats counter(1);
  const samples::GraphExec graph = test_kernels::MakeWhileGraph(counter.data(), 10);
  const Body launch = [&] { Check(cudaGraphLaunch(graph.get(), nullptr)); };
#if CUDART_VERSION >= 12080
  ExpectLimits(launch, {"kernel_count[*loop_body*] == 10"});
#else
  EXPECT_THAT(Measure(launch).problems(), ElementsAre(Says("conditional nodes", "CUDA 12.8")));
#endif
  const Stream stream = MakeStream();
  const samples::GraphExec plain = samples::Capture(stream.get(), [&] { Spin(2us, stream.get()); });
  ExpectLimits([&] { Check(cudaGraphLaunch(plain.get(), stream.get())); }, {"kernel_count == 1"});
}

TEST_F(KnownAnswer, BodyMaySynchroniseAndAllocate) {
  const Stream stream = MakeStream();
  const auto body = [&] {
    const DeviceFloats scratch(1000);
    Spin(10us);
    Check(cudaDeviceSynchronize());
    Spin(10us, stream.get());
    Check(cudaStreamSynchronize(stream.get()));
  };
  ExpectLimits(body, {"kernel_count == 2", "memset_count == 1", "kernel_time <= 23us"});
}

TEST_F(KnownAnswer, ResetIsInNoMetric) {
  ExpectLimits([] { Spin(10us); }, {"kernel_count == 1", "gpu_time <= 11.2us"},
               Options().Reset([] { Spin(100us); }));
}

TEST_F(KnownAnswer, TwoSecondBodyTakesAHandfulOfCalls) {
  int calls = 0;
  const auto body = [&] {
    ++calls;
    Spin(2s);
  };
  ExpectLimits(body, {"gpu_time >= 1.99s", "gpu_time <= 2.01s"});
  EXPECT_LE(calls, 5);
}

TEST_F(KnownAnswer, AKernelThatTracingSlowsReadsTheSameInAGraph) {
  const DeviceFloats out(1);
  const Stream stream = MakeStream();
  const Body tiny = [&] { samples::Tiny(out.data(), stream.get()); };
  const samples::GraphExec graph = samples::Capture(stream.get(), tiny);
  const Result alone = Measure(tiny);
  const Result in_graph = Measure([&] { Check(cudaGraphLaunch(graph.get(), stream.get())); });
  EXPECT_NEAR(in_graph.Value("gpu_time") / alone.Value("gpu_time"), 1, 0.03) << alone << in_graph;
  EXPECT_NEAR(in_graph.Value("trace_bias_pct"), alone.Value("trace_bias_pct"), 5);
  EXPECT_LE(in_graph.Value("kernel_time"), in_graph.Value("gpu_time") * 1.001);
  EXPECT_GT(in_graph.Read("gpu_time").low, 0.96 * in_graph.Value("gpu_time")) << in_graph;
}

TEST_F(KnownAnswer, FailedCallsAreNamedEvenBesideGoodOnes) {
  const auto wide = [] {
    Spin(10us);
    test_kernels::LaunchTooWide();
  };
  EXPECT_THAT(Measure(wide).problems(),
              ElementsAre(Says("too_wide failed with", "Check its grid")));
  const auto copy = [] {
    Spin(10us);
    cudaMemsetAsync(nullptr, 0, 4);
  };
  EXPECT_THAT(Measure(copy).problems(), ElementsAre(Says("Memset", "Check its pointers")));
  int call = 0;
  const auto rarely = [&] { ++call == 100 ? test_kernels::LaunchTooWide() : Spin(10us); };
  EXPECT_THAT(Measure(rarely, Options().Samples(200)).problems(), ElementsAre(Says("too_wide")));
  const auto refused_by_runtime = [] {
    Spin(10us);
    cudaMemcpyAsync(nullptr, nullptr, 4, static_cast<cudaMemcpyKind>(7));
  };
  EXPECT_THAT(Measure(refused_by_runtime).problems(), ElementsAre(Says("cudaMemcpyAsync failed")));
  call = 0;
  const auto refused_once = [&] { ++call == 100 ? refused_by_runtime() : Spin(10us); };
  EXPECT_THAT(Measure(refused_once, Options().Samples(200).WarmUp(0s)).problems(),
              ElementsAre(Says("cudaMemcpyAsync failed")));
  EXPECT_THAT(Measure([] {}).problems(), ElementsAre(Says("no GPU work")));
}

TEST_F(KnownAnswer, SlowCallsThatRecurAreInTheTime) {
  int call = 0;
  const Result on_gpu = Measure([&] { Spin(++call % 8 == 0 ? 900us : 100us); });
  EXPECT_EQ(on_gpu.Judge("gpu_time <= 120us").verdict, Verdict::kFail) << on_gpu;
  const Result on_host = Measure([&] {
    if (++call % 8 == 0) std::this_thread::sleep_for(800us);
    Spin(100us);
  });
  EXPECT_EQ(on_host.Judge("host_time <= 140us").verdict, Verdict::kFail) << on_host;
}

TEST_F(KnownAnswer, ALaunchThatOnlyTheRuntimeRefusesIsSeenInEveryCall) {
  for (int refused = 1; refused <= 30; ++refused) {
    int call = 0;
    const auto body = [&] {
      Spin(100us);
      if (++call == refused)
        cudaLaunchKernel(static_cast<const void*>(nullptr), 1, 1, nullptr, 0, nullptr);
    };
    EXPECT_EQ(Measure(body).verdict(), Verdict::kInvalid) << refused;
  }
}

TEST_F(KnownAnswer, LaunchOfAHostFunctionIsRefused) {
  const auto mistaken = [] {
    Spin(10us);
    cudaLaunchKernel(reinterpret_cast<const void*>(test_kernels::LaunchTooWide), 1, 1, nullptr, 0,
                     nullptr);
  };
  EXPECT_THAT(Measure(mistaken).problems(), ElementsAre(Says("cudaLaunchKernel failed")));
}

// Our kernels would make each node 0.2 us longer, if they ran on a stream of their own.
TEST_F(KnownAnswer, AGraphOfShortKernelsTakesNoLongerThanBeforeItWasMeasured) {
  const Stream stream = MakeStream();
  const samples::GraphExec graph = samples::Capture(stream.get(), [&] {
    for (int i = 0; i < 200; ++i) Spin(0us, stream.get());
  });
  const auto launch = [&] { Check(cudaGraphLaunch(graph.get(), stream.get())); };
  const samples::Event start = samples::MakeEvent();
  const samples::Event stop = samples::MakeEvent();
  float milliseconds = 0;
  for (int i = 0; i < 3; ++i) {
    Spin(1ms, stream.get());
    Check(cudaEventRecord(start.get(), stream.get()));
    launch();
    Check(cudaEventRecord(stop.get(), stream.get()));
    Check(cudaDeviceSynchronize());
    Check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()));
  }
  for (const Options& options : {Options(), Options().HotCache()}) {
    const Result result = Measure(launch, options);
    EXPECT_NEAR(1e3 * result.Value("span_time") / milliseconds, 1, 0.08) << result;
    EXPECT_LE(result.Value("kernel_time"), result.Value("span_time") * 1.001);
  }
}

}  // namespace
}  // namespace kernelgate::internal
