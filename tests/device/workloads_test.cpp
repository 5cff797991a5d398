// Workloads that are hard to measure, each against a truth that needs no tracer.

#include <cuda.h>

#include <chrono>
#include <kernelgate/kernelgate.hpp>
#include <thread>

#include "base/statistics.hpp"
#include "kernels/yardstick.hpp"
#include "tests/device/test_kernels.hpp"
#include "tests/support/on_device.hpp"

// Calls one of the driver's functions, which the tests cannot link.
#define DRIVER(function, ...)                                                                 \
  ASSERT_EQ(reinterpret_cast<decltype(&(function))>(test_kernels::DriverFunction(#function))( \
                __VA_ARGS__),                                                                 \
            CUDA_SUCCESS)

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;
using samples::Check;
using samples::Spin;
using RealWorkload = OnDevice;

void LoadKernel(const std::string& name, const std::string& code, CUmodule& module,
                CUfunction& kernel) {
  const std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry " + name +
                          "(){" + code + " ret; }";
  DRIVER(cuModuleLoadData, &module, ptx.c_str());
  DRIVER(cuModuleGetFunction, &kernel, module, name.c_str());
}

void LaunchOnce(CUfunction kernel) {
  DRIVER(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
}

void Unload(CUmodule module) { DRIVER(cuModuleUnload, module); }

TEST_F(RealWorkload, RandomBodiesAreRightOrRefused) {
  EXPECT_THAT(RunProgram({YARDSTICK, "hostile", "100"}), ExitsWith(0, "100 bodies: 0 wrong"));
}

TEST_F(RealWorkload, SyncCountSaysWhichCallsBlock) {
  constexpr std::size_t kBytes = 8 << 20;
  const samples::DeviceFloats device(kBytes);
  const samples::PinnedFloats pinned = samples::MakePinned(kBytes);
  std::vector<float> pageable(kBytes);
  float* const d = device.data();
  float* const p = pinned.get();
  float* const h = pageable.data();
  const cudaChannelFormatDesc format{32, 0, 0, 0, cudaChannelFormatKindFloat};
  cudaMipmappedArray_t mipmap = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  void* memory = nullptr;

  std::vector<std::pair<std::string, Body>> calls = {
      {"memset", [&] { cudaMemset(d, 0, 64); }},
      {"memset of pinned", [&] { cudaMemset(p, 0, 64); }},
      {"2D memset of pinned", [&] { cudaMemset2D(p, 512, 0, 100, 100); }},
      {"async memset of pinned", [&] { cudaMemsetAsync(p, 0, 64); }},
      {"empty copy", [&] { cudaMemcpy(p, p + 64, 0, cudaMemcpyDefault); }},
      {"host to host", [&] { cudaMemcpy(p, h, 64, cudaMemcpyHostToHost); }},
      {"async host to host", [&] { cudaMemcpyAsync(p, h, 64, cudaMemcpyHostToHost); }},
      {"large from pageable", [&] { cudaMemcpyAsync(d, h, kBytes, cudaMemcpyDefault); }},
      {"large from pinned", [&] { cudaMemcpyAsync(d, p, kBytes, cudaMemcpyDefault); }},
      {"register", [&] { cudaHostRegister(h, 4096, 0); }},
      {"unregister", [&] { cudaHostUnregister(h); }},
      {"malloc", [&] { cudaMalloc(&memory, 64); }},
      {"free", [&] { cudaFree(memory); }},
      {"malloc host", [&] { cudaMallocHost(&memory, 64); }},
      {"free host", [&] { cudaFreeHost(memory); }},
      {"malloc async", [&] { cudaMallocAsync(&memory, 64, nullptr); }},
      {"free async", [&] { cudaFreeAsync(memory, nullptr); }},
      {"mipmap",
       [&] {
         cudaMallocMipmappedArray(&mipmap, &format, {1024, 1024, 0}, 2);
       }},
      {"free mipmap", [&] { cudaFreeMipmappedArray(mipmap); }},
      {"load module", [&] { LoadKernel("k", "", module, kernel); }},
      {"unload module", [&] { Unload(module); }},
      {"heap limit", [] { cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20); }},
      {"stack limit", [] { cudaDeviceSetLimit(cudaLimitStackSize, 2048); }}};
  const std::map<std::string, float*> memories = {{"device", d}, {"pinned", p}, {"pageable", h}};
  for (const auto& to : memories) {
    for (const auto& from : memories) {
      const std::string route = from.first + " to " + to.first;
      float* const target = to.second + (1 << 20);
      calls.emplace_back(route, [=] { cudaMemcpy(target, from.second, 64, cudaMemcpyDefault); });
      calls.emplace_back("async " + route,
                         [=] { cudaMemcpyAsync(target, from.second, 64, cudaMemcpyDefault); });
      calls.emplace_back("async 2D " + route, [=] {
        cudaMemcpy2DAsync(target, 512, from.second, 512, 100, 10, cudaMemcpyDefault);
      });
    }
  }

  LoadKernel("k", "", module, kernel);  // Compiling it the first time takes long.
  const samples::Event spun = samples::MakeEvent();
  Spin(1us);
  for (const auto& call : calls) {
    bool blocked = false;
    const Result result = Trace([&] {
      Spin(60ms);
      Check(cudaEventRecord(spun.get()));
      call.second();
      blocked = cudaEventQuery(spun.get()) == cudaSuccess;
    });
    EXPECT_EQ(result.Value("sync_count"), blocked ? 1 : 0) << call.first;
  }
}

TEST_F(RealWorkload, ColdIsColdWhateverAKernelPins) {
  constexpr int kHops = 512;
  const samples::DeviceFloats data(1024 * kHops);
  const auto time = [&](bool pin, const Options& options = {}) {
    return Measure([&] { test_kernels::Chase(data.data(), kHops, pin); }, options)
        .Value("gpu_time");
  };
  const double cold = time(false);
  ASSERT_LT(time(true, Options().HotCache()), 0.8 * cold);
  EXPECT_GT(time(false), 0.9 * cold);
  EXPECT_GT(time(true), 0.9 * cold);
}

TEST_F(RealWorkload, KernelsKeepTheirNamesAcrossReloads) {
  Check(cudaFree(nullptr));
  const Result result = Trace([] {
    for (int i = 10; i < 30; ++i) {
      CUmodule module = nullptr;
      CUfunction kernel = nullptr;
      LoadKernel("k" + std::to_string(i), "", module, kernel);
      LaunchOnce(kernel);
      Check(cudaDeviceSynchronize());
      Unload(module);
    }
  });
  for (int i = 10; i < 30; ++i)
    EXPECT_EQ(result.Value("kernel_count[k" + std::to_string(i) + "]"), 1) << i;
}

TEST_F(RealWorkload, NamesakesHaveTheirOwnLocalMemory) {
  const std::string spills =
      ".local .align 4 .b8 a[1024]; .reg .b64 p, q; .reg .b32 t; mov.u32 t, %clock; "
      "and.b32 t, t, 1020; cvt.u64.u32 q, t; mov.u64 p, a; add.u64 p, p, q; "
      "st.local.u32 [p], t; ld.local.u32 t, [a]; and.b32 t, t, 1; nanosleep.u32 t;";
  Check(cudaFree(nullptr));
  for (const bool is_lean : {true, false, true}) {
    CUmodule module = nullptr;
    CUfunction kernel = nullptr;
    LoadKernel("tuned", is_lean ? "" : spills, module, kernel);
    EXPECT_EQ(Measure([&] { LaunchOnce(kernel); }).Value("kernel_local_bytes"), is_lean ? 0 : 1024);
  }
}

TEST_F(RealWorkload, WorkOnTheHostIsNoHiddenWork) {
  const samples::Stream stream = samples::MakeStream();
  const Body body = [&] {
    Spin(10us, stream.get());
    Check(cudaLaunchHostFunc(
        stream.get(), [](void*) { std::this_thread::sleep_for(500us); }, nullptr));
    Spin(10us, stream.get());
  };
  EXPECT_NEAR(Measure(body).Value("gpu_time"), 22e-6, 2e-6);
  const samples::GraphExec graph = samples::Capture(stream.get(), body);
  EXPECT_NEAR(Measure([&] { cudaGraphLaunch(graph.get(), stream.get()); }).Value("gpu_time"), 22e-6,
              2e-6);
}

#if CUDA_VERSION >= 12050
void MakeGreenContext(CUgreenCtx& green) {
  Check(cudaFree(nullptr));
  CUdevResource all{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
  DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &all, nullptr, 0, 16);
  DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
  DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
}

TEST_F(RealWorkload, InAGreenContextIsMeasured) {
  CUgreenCtx green = nullptr;
  CUstream stream = nullptr;
  ASSERT_NO_FATAL_FAILURE(MakeGreenContext(green));
  DRIVER(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
  EXPECT_NEAR(Measure([&] { Spin(500us, stream); }).Value("gpu_time"), 501e-6, 1e-6);
  EXPECT_NEAR(Measure([] { Spin(50us); }).Value("gpu_time"), 51e-6, 1e-6);
}

TEST_F(RealWorkload, InAGreenContextUsesTheDefaultStreamOnlyByNamingIt) {
  CUgreenCtx green = nullptr;
  CUstream stream = nullptr;
  CUcontext primary = nullptr;
  CUcontext part = nullptr;
  ASSERT_NO_FATAL_FAILURE(MakeGreenContext(green));
  DRIVER(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
  const auto on_default = [](cudaStream_t which) {
    return Trace([&] { Spin(5us, which); }).Value("default_stream_count");
  };
  EXPECT_EQ(on_default(stream), 0);
  DRIVER(cuCtxGetCurrent, &primary);
  DRIVER(cuCtxFromGreenCtx, &part, green);
  DRIVER(cuCtxSetCurrent, part);
  EXPECT_EQ(on_default(nullptr), 1);
  EXPECT_EQ(on_default(stream), 0);
  DRIVER(cuCtxSetCurrent, primary);
  EXPECT_EQ(on_default(nullptr), 1);
}

// In seconds, between events behind a busy stream.
double TimeByEvents(const Body& body) {
  const samples::Event start = samples::MakeEvent();
  const samples::Event stop = samples::MakeEvent();
  std::vector<double> times(100);
  for (double& time : times) {
    Spin(100us);
    Check(cudaEventRecord(start.get()));
    body();
    Check(cudaEventRecord(stop.get()));
    Check(cudaEventSynchronize(stop.get()));
    float milliseconds = 0;
    Check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()));
    time = milliseconds * 1e-3;
  }
  return InterquartileMean(times);
}

// Tracing slows this kernel by over half. Under ctest these are the first measurements of their
// process, so they also calibrate the events from which later ones are corrected.
TEST_F(RealWorkload, InAGreenContextThatIsCurrentSpoilsNoTime) {
  CUgreenCtx green = nullptr;
  CUcontext primary = nullptr;
  CUcontext part = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  ASSERT_NO_FATAL_FAILURE(MakeGreenContext(green));
  ASSERT_NO_FATAL_FAILURE(LoadKernel("nothing", "", module, kernel));
  const auto in_blocks = [&](unsigned blocks) {
    return [=] {
      DRIVER(cuLaunchKernel, kernel, blocks, 1, 1, 1024, 1, 1, 0, nullptr, nullptr, nullptr);
    };
  };
  const auto untraced = [&](unsigned blocks) {
    return TimeByEvents(in_blocks(blocks)) - TimeByEvents(in_blocks(1)) +
           Measure(in_blocks(1)).Value("gpu_time");
  };
  const auto at_most = [](double seconds) {
    return "gpu_time <= " + std::to_string(1e6 * seconds) + "us";
  };
  constexpr unsigned kMany = 16'384;

  DRIVER(cuCtxGetCurrent, &primary);
  DRIVER(cuCtxFromGreenCtx, &part, green);
  DRIVER(cuCtxSetCurrent, part);
  const Result in_part = Measure(in_blocks(kMany), Options().HotCache());
  const double truth = untraced(kMany);
  EXPECT_NE(in_part.Judge(at_most(1.03 * truth)).verdict, Verdict::kFail) << truth << in_part;
  EXPECT_NE(in_part.Judge(at_most(0.97 * truth)).verdict, Verdict::kPass) << truth << in_part;
  EXPECT_EQ(in_part.Judge(at_most(1.3 * truth)).verdict, Verdict::kPass) << truth << in_part;
  EXPECT_EQ(in_part.Judge(at_most(0.8 * truth)).verdict, Verdict::kFail) << truth << in_part;
  CUcontext current = nullptr;
  DRIVER(cuCtxGetCurrent, &current);
  EXPECT_EQ(current, part);

  DRIVER(cuCtxSetCurrent, primary);
  EXPECT_NEAR(Measure(in_blocks(kMany), Options().HotCache()).Value("gpu_time"), untraced(kMany),
              0.6e-6);
}
#endif

}  // namespace
}  // namespace kernelgate::internal
