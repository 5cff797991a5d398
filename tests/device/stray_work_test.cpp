#include <cublas_v2.h>
#include <nvtx3/nvToolsExt.h>

#include <array>
#include <kernelgate/kernelgate.hpp>

#include "kernels/libraries.hpp"
#include "kernels/saxpy.hpp"
#include "kernels/vector_add.hpp"
#include "kernels/yardstick.hpp"
#include "tests/device/test_kernels.hpp"
#include "tests/support/on_device.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;
using samples::Check;
using samples::Spin;
using testing::Field;

// Each mistake is caught by Trace and by Measure, and the clean variant passes both.
class StrayWork : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped() || HasFailure()) return;
    owner_ = samples::MakeStream();
    stream = owner_.get();
    pinned = samples::MakePinned(kSize);
    data = floats_.emplace(kSize).data();
  }

  void Clean() const {
    Check(cudaMemcpyAsync(data, pinned.get(), 4000, cudaMemcpyHostToDevice, stream));
    samples::Saxpy(2, data, data, kSize, stream);
    Check(cudaMemcpyAsync(pinned.get(), data, 4000, cudaMemcpyDeviceToHost, stream));
  }

  void ExpectCaught(const std::string& limit, const Body& mistake,
                    const testing::Matcher<std::string>& evidence) const {
    const Body spoilt = [&] {
      Clean();
      mistake();
    };
    for (const auto take : {Trace, Measure}) {
      const Judgement clean = take([&] { Clean(); }, {}).Judge(limit);
      EXPECT_EQ(clean.verdict, Verdict::kPass) << clean.explanation;
      const Judgement caught = take(spoilt, {}).Judge(limit);
      EXPECT_EQ(caught.verdict, Verdict::kFail);
      EXPECT_THAT(caught.explanation, evidence);
    }
  }

  static void ExpectSameCounts(const Body& body, const std::string& kernels) {
    const auto counts = [&] {
      const Result result = Trace(body);
      std::vector<double> values;
      for (const MetricDefinition& metric : MetricTable()) {
        if (metric.kind == Metric::Kind::kCount && !metric.only_of)
          values.push_back(result.Value(metric.name));
      }
      EXPECT_GE(result.Value("kernel_count[" + kernels + "]"), 1) << result;
      return values;
    };
    const std::vector<double> first = counts();
    for (int run = 1; run < 100; ++run) ASSERT_EQ(counts(), first) << "run " << run;
  }

  static constexpr std::size_t kSize = 1 << 20;
  cudaStream_t stream = nullptr;
  samples::PinnedFloats pinned;
  float* data = nullptr;

 private:
  samples::Stream owner_;
  std::optional<samples::DeviceFloats> floats_;
};

// The caller is named only where the compiler came with libbacktrace.
testing::Matcher<std::string> NamesCaller(const std::string& function = "") {
  if (NAMES_CALLERS == 0) return testing::Not(Says(", from"));
  return Says(", from", function);
}

void PeekAtResult(const float* data, cudaStream_t stream) {
  float result = 0;
  nvtxRangePushA("converge");
  Check(cudaMemcpyAsync(&result, data, sizeof(result), cudaMemcpyDeviceToHost, stream));
  nvtxRangePop();
}

void HelperThatWaits() { Check(cudaDeviceSynchronize()); }

void HelperThatAllocates() {
  void* scratch = nullptr;
  Check(cudaMalloc(&scratch, 3000));
  Check(cudaFree(scratch));
}

TEST_F(StrayWork, PageableCopyAmongPinnedOnes) {
  ExpectCaught(
      "pageable_count == 0", [&] { PeekAtResult(data, stream); },
      AllOf(Says("pageable_count 1", "1 x [memcpy D2H, pageable] 4 B from device to pageable",
                 "by cudaMemcpyAsync, in range 'converge'"),
            NamesCaller("PeekAtResult")));
}

TEST_F(StrayWork, HiddenSynchronise) {
  ExpectCaught(
      "sync_count == 0", HelperThatWaits,
      AllOf(Says("sync_count 1,", "1 x cudaDeviceSynchronize"), NamesCaller("HelperThatWaits")));
}

TEST_F(StrayWork, HiddenBlockingCopy) {
  ExpectCaught(
      "sync_count == 0", [&] { Check(cudaMemcpy(pinned.get(), data, 4, cudaMemcpyDeviceToHost)); },
      AllOf(Says("sync_count 1,"), testing::ContainsRegex("1 x cudaMemcpy(,|$)")));
}

TEST_F(StrayWork, HiddenAllocation) {
  ExpectCaught("alloc_count == 0", HelperThatAllocates,
               AllOf(Says("alloc_count 1,", "by cudaMalloc"), NamesCaller("HelperThatAllocates")));
  EXPECT_EQ(Trace(HelperThatAllocates).Value("alloc_bytes"), 3000);
}

TEST_F(StrayWork, EveryKindOfWaitAndAllocationIsCountedOnce) {
  const samples::Event event = samples::MakeEvent();
  std::size_t pitch = 0;
  const Result result = Trace([&] {
    std::array<void*, 3> blocks{};
    Check(cudaMallocAsync(blocks.data(), 100, stream));
    Check(cudaFreeAsync(blocks[0], stream));
    Check(cudaMallocManaged(&blocks[1], 20));
    Check(cudaMallocPitch(&blocks[2], &pitch, 100, 3));
    Check(cudaEventRecord(event.get(), stream));
    cudaEventQuery(event.get());
    Check(cudaStreamWaitEvent(stream, event.get()));
    Check(cudaFree(nullptr));
    Check(cudaMemcpy(data, data + 1, 4, cudaMemcpyDefault));
    Check(cudaEventSynchronize(event.get()));
    Check(cudaStreamSynchronize(stream));
    Check(cudaFree(blocks[1]));
    Check(cudaFree(blocks[2]));
  });
  EXPECT_EQ(result.Value("sync_count"), 4) << result.Judge("sync_count == 0").explanation;
  EXPECT_EQ(result.Value("alloc_count"), 3) << result.Judge("alloc_count == 0").explanation;
  EXPECT_EQ(result.Value("alloc_bytes"), 120 + 3 * pitch);
}

TEST_F(StrayWork, LaunchOnTheDefaultStream) {
  ExpectCaught(
      "default_stream_count == 0", [] { samples::Empty(); },
      AllOf(Says("default_stream_count 1,", "samples::empty<<<1, 32>>>", "by cudaLaunchKernel"),
            NamesCaller()));
  EXPECT_EQ(Trace([] { samples::Empty(cudaStreamPerThread); }).Value("default_stream_count"), 0);
  EXPECT_EQ(Trace([] { samples::Empty(cudaStreamLegacy); }).Value("default_stream_count"), 1);
}

TEST_F(StrayWork, KernelWithLocalMemory) {
  const Body spill = [&] { test_kernels::UseLocalMemory(data, stream); };
  const samples::GraphExec graph = samples::Capture(stream, spill);
  const auto evidence = Says("test_kernels::spill<<<1, 32>>> with 1 KiB");
  ExpectCaught(
      "kernel_local_bytes == 0", [&] { Check(cudaGraphLaunch(graph.get(), stream)); }, evidence);
  ExpectCaught("kernel_local_bytes == 0", spill, evidence);
}

TEST_F(StrayWork, FusedKernelSplitInTwo) {
  ExpectCaught(
      "kernel_count <= 1", [&] { samples::VectorAdd(data, data, data, kSize, stream); },
      Says("kernel_count 2,", "samples::saxpy<<<", "samples::vector_add<<<"));
}

TEST_F(StrayWork, LimitsOnOneKernelOfThreeAndOnOneRange) {
  const auto run = [&](std::chrono::microseconds length) {
    return Measure([&] {
      Clean();
      nvtxRangePushA("middle");
      Spin(length, stream);
      nvtxRangePop();
      samples::Fma(data, stream);
    });
  };
  const Result clean = run(10us);
  const Result slow = run(20us);
  for (const char* limit : {"kernel_time[*spin*] <= 12us", "range_time[middle] <= 12us"}) {
    EXPECT_EQ(clean.Judge(limit).verdict, Verdict::kPass) << clean;
    EXPECT_EQ(slow.Judge(limit).verdict, Verdict::kFail) << slow;
  }
  EXPECT_EQ(clean.Value("kernel_count"), 3);
  EXPECT_NEAR(clean.Value("range_time[middle]"), clean.Value("kernel_time[*spin*]"), 1e-12);
}

TEST_F(StrayWork, ActivitiesAreListedInOrder) {
  const Result result = Trace([&] {
    Clean();
    test_kernels::LaunchAnonymous(stream);
  });
  EXPECT_THAT(
      result.activities(),
      ElementsAre(
          AllOf(Field(&Activity::source, MemoryKind::kPinned), Field(&Activity::bytes, 4000)),
          Field(&Activity::name, HasSubstr("saxpy")),
          Field(&Activity::direction, Direction::kDeviceToHost),
          AllOf(Field(&Activity::name, "test_kernels::(anonymous namespace)::hidden()"),
                Field(&Activity::grid, Dim3{2, 3}), Field(&Activity::block, Dim3{64}))));
  EXPECT_EQ(result.Value("kernel_shared_bytes[*hidden*]"), 512);
  EXPECT_GT(result.Value("kernel_registers[*saxpy*]"), 4);
}

TEST_F(StrayWork, ThrustSortRepeatsItsCounts) {
  ExpectSameCounts([&] { samples::ThrustSort(data, kSize, stream); }, "cub::*Radix*");
}

TEST_F(StrayWork, CublasRepeatsItsCounts) {
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  const samples::Owner<cublasHandle_t, cublasDestroy> owner(handle);
  const float one = 1;
  ExpectSameCounts(
      [&] {
        cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 512, 512, 512, &one, data, 512, data, 512,
                    &one, data + kSize / 2, 512);
      },
      "*");
}

}  // namespace
}  // namespace kernelgate::internal
