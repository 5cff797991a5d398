#include <cublas_v2.h>
#include <cuda.h>

#include <kernelgate/kernelgate.hpp>
#include <map>
#include <thread>

#include "kernels/yardstick.hpp"
#include "tests/device/test_kernels.hpp"
#include "tests/support/on_device.hpp"

namespace kernelgate::internal {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CALL_DRIVER(name, ...)                                                                   \
  ASSERT_EQ(reinterpret_cast<decltype(&name)>(test_kernels::DriverFunction(#name))(__VA_ARGS__), \
            CUDA_SUCCESS)

class DeviceMemory : public OnDevice {
 protected:
  static constexpr std::size_t kBytes = 6 << 20;

  // `use` allocates, calls what it is given, and frees.
  static void ExpectPeak(std::size_t bytes, const std::function<void(const Body&)>& use) {
    for (const auto take : {Trace, Measure}) {
      const Result result = take([&] { use([] { samples::Empty(); }); }, {});
      EXPECT_EQ(result.Value("peak_bytes"), bytes) << result;
      EXPECT_EQ(result.Value("leaked_bytes"), 0) << result;
    }
  }

  void* block = nullptr;
};

TEST_F(DeviceMemory, IsExactForPlainPitchedAndPooledAllocationsOnAnyThread) {
  ExpectPeak(0, [](const Body& work) { work(); });
  ExpectPeak(kBytes + 1, [&](const Body& work) {
    std::thread([&] { samples::Check(cudaMalloc(&block, kBytes + 1)); }).join();
    work();
    samples::Check(cudaFree(block));
  });
  std::size_t pitch = 0;
  samples::Check(cudaMallocPitch(&block, &pitch, 1000, 300));
  samples::Check(cudaFree(block));
  ExpectPeak(300 * pitch, [&](const Body& work) {
    samples::Check(cudaMallocPitch(&block, &pitch, 1000, 300));
    work();
    samples::Check(cudaFree(block));
  });
  cudaMemPool_t pool = nullptr;
  samples::Check(cudaDeviceGetDefaultMemPool(&pool, 0));
  ExpectPeak(2 * kBytes, [&](const Body& work) {
    samples::Check(cudaMallocAsync(&block, kBytes, nullptr));
    samples::Check(cudaFreeAsync(block, nullptr));
    samples::Check(cudaMallocFromPoolAsync(&block, 2 * kBytes, pool, nullptr));
    work();
    samples::Check(cudaFreeAsync(block, nullptr));
  });
}

TEST_F(DeviceMemory, IsExactForArrays) {
  const cudaChannelFormatDesc pairs =
      cudaCreateChannelDesc(32, 32, 0, 0, cudaChannelFormatKindFloat);
  cudaArray_t array = nullptr;
  ExpectPeak(std::size_t{8} * 512 * 100, [&](const Body& work) {
    samples::Check(cudaMallocArray(&array, &pairs, 512, 100));
    work();
    samples::Check(cudaFreeArray(array));
  });
  ExpectPeak(std::size_t{8} * 64 * 32 * 16, [&](const Body& work) {
    samples::Check(cudaMalloc3DArray(&array, &pairs, {64, 32, 16}));
    work();
    samples::Check(cudaFreeArray(array));
  });
  ExpectPeak(std::size_t{8} * (64 * 64 + 32 * 32), [&](const Body& work) {
    cudaMipmappedArray_t levels = nullptr;
    samples::Check(cudaMallocMipmappedArray(&levels, &pairs, {64, 64, 0}, 2));
    work();
    samples::Check(cudaFreeMipmappedArray(levels));
  });
}

TEST_F(DeviceMemory, LastsInVirtualMemoryUntilItIsReleasedAndUnmapped) {
  samples::Check(cudaFree(nullptr));
  CUmemAllocationProp where{};
  where.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUdeviceptr range = 0;
  CALL_DRIVER(cuMemAddressReserve, &range, 100 * kBytes, 0, 0, 0);
  ExpectPeak(2 * kBytes, [&](const Body& work) {
    for (const CUdeviceptr at : {range, range + kBytes}) {
      CUmemGenericAllocationHandle handle = 0;
      CALL_DRIVER(cuMemCreate, &handle, kBytes, &where, 0);
      CALL_DRIVER(cuMemMap, at, kBytes, 0, handle, 0);
      CALL_DRIVER(cuMemRelease, handle);
    }
    work();
    CALL_DRIVER(cuMemUnmap, range, 2 * kBytes);
  });
}

TEST_F(DeviceMemory, OfAGraphsNodesCountsWhenItIsLaunched) {
  const auto owner = samples::MakeStream();
  cudaStream_t stream = owner.get();
  cudaGraphExec_t executable = nullptr;
  const Result capture = Trace([&] {
    cudaGraph_t graph = nullptr;
    samples::Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (const std::size_t bytes : {kBytes, 3 * kBytes}) {
      samples::Check(cudaMallocAsync(&block, bytes, stream));
      samples::Spin(std::chrono::microseconds(5), stream);
      samples::Check(cudaFreeAsync(block, stream));
    }
    samples::Check(cudaStreamEndCapture(stream, &graph));
    samples::Check(cudaGraphInstantiate(&executable, graph, 0));
  });
  EXPECT_EQ(capture.Value("peak_bytes"), 0);
  ExpectPeak(3 * kBytes, [&](const Body&) { samples::Check(cudaGraphLaunch(executable, stream)); });
}

TEST_F(DeviceMemory, ThatCublasKeepsIsSetUpAndNoLeak) {
  cublasHandle_t handle = nullptr;
  const Result result = Trace([&] {
    ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
    samples::Check(cudaMalloc(&block, kBytes));
    samples::Empty();
  });
  EXPECT_GT(result.Value("set_up_bytes"), 0);
  EXPECT_EQ(result.Value("peak_bytes") - result.Value("set_up_bytes"), kBytes);
  EXPECT_EQ(result.Value("leaked_bytes"), kBytes);
  cublasDestroy(handle);
}

TEST_F(DeviceMemory, ThatLeaksFastIsStoppedAndNamed) {
  std::vector<void*> blocks;
  const Result result = Measure([&] {
    samples::Check(cudaMalloc(&blocks.emplace_back(), 600 << 20));
    samples::Empty();
  });
  EXPECT_EQ(result.verdict(), Verdict::kFail);
  EXPECT_THAT(result.problems(), ElementsAre(Says("leaks", "8 x 600 MiB")));
  for (void* leaked : blocks) cudaFree(leaked);
}

}  // namespace
}  // namespace kernelgate::internal
