#include <nvtx3/nvToolsExt.h>

#include <thread>

#include "gpu/api_calls.hpp"
#include "gpu/nvtx.hpp"
#include "gpu/stacks.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

std::vector<std::string> Open() {
  return OpenRanges() ? *OpenRanges() : std::vector<std::string>();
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
  std::thread([] { EXPECT_THAT(Open(), IsEmpty()); }).join();
  nvtxDomainRangePop(domain);
  EXPECT_THAT(Open(), ElementsAre("outer", "\u00e9tape"));
  nvtxRangePop();
  nvtxRangePop();
  EXPECT_LT(nvtxRangePop(), 0);
  EXPECT_THAT(Open(), IsEmpty());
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
      {"cuModuleLoadDataEx", CallKind::kHiddenWait},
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
