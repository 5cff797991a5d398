// Drivers, chips and systems that no test machine has, on made-up inputs.

#include <map>

#include "base/host.hpp"
#include "gpu/cupti.hpp"
#include "gpu/device_info.hpp"
#include "gpu/failed_calls.hpp"
#include "gpu/nvml.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

GpuInfo MadeUpGpu(std::map<CUdevice_attribute, int> attributes) {
  attributes.insert({{CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 1'000'000},
                     {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 256}});
  return DescribeDevice("Made-up", "", [&](CUdevice_attribute which) { return attributes[which]; });
}

TEST(SetUps, WithTheCpusMemoryHaveNoPeakBandwidth) {
  EXPECT_EQ(MadeUpGpu({}).peak_bytes_per_second, 64e9);
  EXPECT_EQ(MadeUpGpu({{CU_DEVICE_ATTRIBUTE_INTEGRATED, 1}}).peak_bytes_per_second, 0);
}

TEST(SetUps, WithAGpuThatTheToolkitDroppedAreToldSo) {
  const auto problem = [](int major, int minor, int toolkit) {
    const GpuInfo gpu = MadeUpGpu({{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, major},
                                   {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, minor}});
    return ErrorOf([&] { RequireSupported(gpu, toolkit); });
  };
  EXPECT_THAT(problem(7, 0, 13000), Says("compute capability 7.0", "with CUDA 12"));
  EXPECT_EQ(problem(7, 0, 12090), "nothing was thrown");
  EXPECT_EQ(problem(7, 5, 13000), "nothing was thrown");
  EXPECT_EQ(problem(12, 0, 13020), "nothing was thrown");
}

TEST(SetUps, UnderWslKeepCuptisClock) {
  EXPECT_TRUE(IsCuptisOwnClock(RawClock()));
  EXPECT_TRUE(IsCuptisOwnClock(std::chrono::system_clock::now().time_since_epoch()));
  EXPECT_FALSE(IsCuptisOwnClock(RawClock() + std::chrono::hours(1)));
}

TEST(SetUps, WithDriver535HaveLongerProcessEntries) {
  for (const char* release : {"535.43.02", "535.54.03", "535.86.10"})
    EXPECT_EQ(ProcessEntryBytes(release), 32) << release;
  for (const char* release : {"", "525.60.13", "535.98", "535.104.05", "535.183.01", "580.65.06"})
    EXPECT_EQ(ProcessEntryBytes(release), 24) << release;
}

TEST(SetUps, HaveErrorsThatEndTheirContext) {
  for (const int code : {226, 700, 721, 911}) EXPECT_TRUE(IsFatalToContext(code)) << code;
  for (const int code : {0, 1, 2, 701}) EXPECT_FALSE(IsFatalToContext(code)) << code;
}

}  // namespace
}  // namespace kernelgate::internal
