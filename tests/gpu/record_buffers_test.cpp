#include "gpu/record_buffers.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include "tests/support/with_cupti.hpp"

namespace kernelgate::internal {
namespace {

using RecordBuffersInThreads = WithCupti;

// CUPTI lends and returns on the launching threads and on its own, while the harness takes.
TEST_F(RecordBuffersInThreads, DeliverEachRecordOnce) {
  constexpr std::uint32_t kThreads = 6;
  constexpr std::uint32_t kEach = 500;
  constexpr std::size_t kRoomForAnyVersion = 512;
  LoadedCode loaded_code;
  RecordBuffers buffers(*cupti, loaded_code);
  const auto launch = [&](std::uint32_t first) {
    for (std::uint32_t id = first; id < first + kEach; ++id) {
      const std::string name = "kernel" + std::to_string(id % 50);
      CUpti_ActivityKernel9 record{};
      record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
      record.correlationId = id;
      record.name = name.c_str();
      std::uint8_t* const buffer = buffers.Lend();
      std::fill_n(buffer, 2 * kRoomForAnyVersion, 0);
      *reinterpret_cast<CUpti_ActivityKernel9*>(buffer) = record;
      buffers.Return(buffer, kRoomForAnyVersion);
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (std::uint32_t i = 0; i < kThreads; ++i) threads.emplace_back(launch, i * kEach);

  std::multiset<std::uint32_t> ids;
  for (bool last = false; !last;) {
    last = buffers.returned() == std::uint64_t{kThreads} * kEach;
    loaded_code.AddModule("\177ELF");
    for (const DeviceRecord& record : buffers.Take().activities) {
      EXPECT_EQ(record.name, "kernel" + std::to_string(record.correlation % 50));
      ids.insert(record.correlation);
    }
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(ids.size(), kThreads * kEach);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), ids.size());
  EXPECT_FALSE(buffers.any_lent());
}

}  // namespace
}  // namespace kernelgate::internal
