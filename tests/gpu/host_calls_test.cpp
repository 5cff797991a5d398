#include <cupti.h>
#include <nvtx3/nvToolsExt.h>

#include <map>
#include <thread>

#include "gpu/api_calls.hpp"
#include "gpu/open_ranges.hpp"
#include "gpu/stacks.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

std::vector<std::string> Open() {
  const Ranges names = EnclosingRanges().names;
  return names ? *names : std::vector<std::string>();
}

TEST(Nvtx, KeepsAStackForEachThreadAndDomain) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event{};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "sort");
  EXPECT_EQ(nvtxRangePushA("outer"), 0);
  nvtxDomainRangePushEx(domain, &event);
  EXPECT_EQ(nvtxRangePushW(L"\u00e9tape"), 1);
  EXPECT_THAT(Open(), ElementsAre("outer", "sort", "\u00e9tape"));
  std::thread([] { EXPECT_LT(nvtxRangePop(), 0); }).join();
  nvtxDomainRangePop(domain);
  EXPECT_THAT(Open(), ElementsAre("outer", "\u00e9tape"));
  nvtxRangePop();
  nvtxRangePop();
  EXPECT_LT(nvtxRangePop(), 0);
  EXPECT_THAT(Open(), IsEmpty());
}

TEST(Nvtx, HoldsTheWorkOfOtherThreadsUnlessTheyEnterTheSameRange) {
  nvtxRangePushA("step");
  std::thread([] {
    EXPECT_THAT(Open(), ElementsAre("step"));
    nvtxRangePushA("backward");
    EXPECT_THAT(Open(), ElementsAre("step", "backward"));
    nvtxRangePop();
    nvtxRangePushA("step");
    EXPECT_THAT(Open(), ElementsAre("step"));
    nvtxRangePop();
    EXPECT_THAT(Open(), IsEmpty());
  }).join();
  nvtxRangePop();
}

TEST(Nvtx, ShowsAStartedRangeToEveryThread) {
  const nvtxRangeId_t id = nvtxRangeStartA("frame");
  EXPECT_THAT(Open(), ElementsAre("frame"));
  std::thread([&] {
    EXPECT_THAT(Open(), ElementsAre("frame"));
    nvtxRangeEnd(id);
  }).join();
  EXPECT_THAT(Open(), IsEmpty());
}

TEST(ApiCalls, LaunchesAreReadByTheirFunctionsLayout) {
  int code = 0;
  auto* const kernel = reinterpret_cast<CUfunction>(&code);
  const cuLaunchKernel_params plain = {kernel, 2, 3, 4, 32, 1, 1, 0, nullptr, nullptr, nullptr};
  CUlaunchConfig config{};
  config.gridDimX = 2;
  config.gridDimY = 3;
  config.gridDimZ = 4;
  const cuLaunchKernelEx_params configured = {&config, kernel, nullptr, nullptr};
  const std::map<std::string, const void*> calls = {{"cuLaunchKernel", &plain},
                                                    {"cuLaunchCooperativeKernel", &plain},
                                                    {"cuLaunchKernelEx", &configured}};
  for (const auto& [function, parameters] : calls) {
    const KernelLaunch launch = LaunchReaderOf(function)(parameters);
    EXPECT_EQ(launch.kernel, kernel) << function;
    EXPECT_EQ(launch.grid, (Dim3{2, 3, 4})) << function;
    EXPECT_EQ(launch.stream, nullptr) << function;
    EXPECT_EQ(LaunchReaderOf(function + "_ptsz")(parameters).stream, CU_STREAM_PER_THREAD);
  }
  const cuLaunchKernelEx_params without_config = {nullptr, kernel, nullptr, nullptr};
  EXPECT_EQ(LaunchReaderOf("cuLaunchKernelEx")(&without_config).kernel, nullptr);
  for (const char* other : {"cuGraphLaunch", "cuLaunchHostFunc", "cudaLaunchKernel_v7000"})
    EXPECT_EQ(LaunchReaderOf(other), nullptr) << other;
}

TEST(ApiCalls, AreToldApartByName) {
  const std::vector<std::pair<const char*, std::optional<CallKind>>> cases = {
      {"cuLaunchKernelEx_ptsz", CallKind::kLaunch},
      {"__cudaLaunchKernel_v13000", CallKind::kLaunch},
      {"cuGraphLaunch", CallKind::kGraphLaunch},
      {"cuMemcpyDtoH_v2_ptds", CallKind::kBlockingCopy},
      {"cudaMemcpyToSymbolAsync_v3020", CallKind::kAsyncCopy},
      {"cuMemcpyBatchAsync_v2", CallKind::kBatchedCopy},
      {"cuMemsetD8Async", CallKind::kMemset},
      {"cuCtxSynchronize_v2", CallKind::kWait},
      {"cuMemFree_v2", CallKind::kWait},
      {"cuMemAllocFromPoolAsync", CallKind::kAllocation},
      {"cuMemFreeAsync", CallKind::kPoolFree},
      {"cuMemHostUnregister", CallKind::kHiddenWait},
      {"cuModuleLoadDataEx", CallKind::kModuleLoad},
      {"cuLibraryLoadData", {}},
      {"cuLaunchHostFunc_ptsz", CallKind::kHostWork},
      {"cuMemAllocHost_v2", {}},
      {"cuStreamWaitEvent", {}},
      {"cuEventQuery", {}},
      {"cuGraphAddMemcpyNode", {}},
      {"cu64MemAlloc", {}}};
  for (const auto& [name, kind] : cases) EXPECT_EQ(Classify(name), kind) << name;
}

CallStack HelperOfTheUser() { return CaptureStack(); }

TEST(Caller, IsTheInnermostFunctionOfTheUsers) {
  if (NAMES_CALLERS == 0) GTEST_SKIP() << "The compiler came without libbacktrace.";
  EXPECT_THAT(DescribeCaller(HelperOfTheUser()), Says("HelperOfTheUser"));
  EXPECT_EQ(DescribeCaller({}), "");
}

}  // namespace
}  // namespace kernelgate::internal
