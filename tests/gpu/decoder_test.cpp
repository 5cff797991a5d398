#include "gpu/decoder.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "gpu/record_buffers.hpp"
#include "tests/support/with_cupti.hpp"
#include "trace/sample.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

class Decoding : public WithCupti {
 protected:
  // In a buffer of its own, as only CUPTI knows how long a record is.
  template <typename Record>
  Records DecodeOne(const Record& record) {
    constexpr std::size_t kRoomForAnyVersion = 512;
    RecordBuffers buffers(*cupti, loaded_code);
    std::uint8_t* const buffer = buffers.Lend();
    std::fill_n(buffer, RecordBuffers::kSize, 0);
    *reinterpret_cast<Record*>(buffer) = record;
    buffers.Return(buffer, kRoomForAnyVersion);
    return buffers.Take();
  }

  LoadedCode loaded_code;
};

TEST_F(Decoding, ReadsABufferCapturedOnAnH100) {
  const auto fixture = nlohmann::json::parse(ReadFile(SOURCE_DIR "/tests/gpu/h100_buffer.json"));
  if (fixture["cupti"].get<unsigned>() / 100 != cupti->Version() / 100) {
    GTEST_SKIP() << "The records of this CUPTI have other sizes.";
  }
  std::vector<std::uint8_t> bytes = fixture["bytes"];
  const std::vector<std::string> names = fixture["names"];
  std::size_t named = 0;
  CUpti_Activity* record = nullptr;
  while (cupti->cuptiActivityGetNextRecord(bytes.data(), bytes.size(), &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    reinterpret_cast<CUpti_ActivityKernel9*>(record)->name = names.at(named++).c_str();
  }

  Records records;
  DecodeBuffer(*cupti, loaded_code, bytes.data(), bytes.size(), records);
  std::sort(records.activities.begin(), records.activities.end(),
            [](const DeviceRecord& a, const DeviceRecord& b) { return a.start < b.start; });
  std::vector<std::string> lines;
  lines.reserve(records.activities.size());
  for (const DeviceRecord& a : records.activities) {
    lines.push_back(Label(KeyOf(a)) + " " + std::to_string(a.bytes) +
                    (a.in_graph ? " in a graph" : ""));
  }
  ASSERT_THAT(lines,
              ElementsAre("[memcpy H2D, pageable] 400", "[memcpy D2D] 40", "[memset] 4000",
                          "samples::spin(unsigned long) 0", "[memset] 4 in a graph",
                          "samples::vector_add(float const*, float const*, float*, unsigned int) 0 "
                          "in a graph",
                          "samples::reduce(float const*, unsigned long, float*) 0 in a graph",
                          "[memcpy D2H] 4 in a graph"));
  const Nanoseconds spin = records.activities[3].end - records.activities[3].start;
  EXPECT_THAT(spin, AllOf(testing::Gt(10us), testing::Lt(13us)));
  const DeviceRecord& reduce = records.activities[6];
  EXPECT_EQ(reduce.block, Dim3{256});
  EXPECT_EQ(reduce.resources.shared_bytes, 32);
  EXPECT_EQ(records.activities[5].grid, Dim3{4});
  EXPECT_EQ(records.activities[7].destination, MemoryKind::kPinned);
  EXPECT_EQ(records.unreadable_buffers, 0);
}

TEST_F(Decoding, ReadsAPeerCopy) {
  CUpti_ActivityMemcpyPtoP4 record{};
  record.kind = CUPTI_ACTIVITY_KIND_MEMCPY2;
  record.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
  record.bytes = std::uint64_t{5} << 30U;
  record.start = 100;
  record.end = 350;
  record.correlationId = 9;
  const DeviceRecord copy = DecodeOne(record).activities.at(0);
  EXPECT_EQ(copy.direction, Direction::kPeerToPeer);
  EXPECT_EQ(copy.bytes, record.bytes);
  EXPECT_EQ(copy.end - copy.start, 250ns);
  EXPECT_EQ(copy.correlation, 9);
}

#if CUPTI_API_VERSION >= 26
TEST_F(Decoding, CountsTheCopiesOfABatch) {
  if (cupti->Version() < 26) GTEST_SKIP() << "This CUPTI has no batches.";
  CUpti_ActivityMemcpy6 record{};
  record.kind = CUPTI_ACTIVITY_KIND_MEMCPY;
  record.copyCount = 3;
  EXPECT_EQ(DecodeOne(record).activities.at(0).count, 3);
}
#endif

TEST_F(Decoding, TellsTheDriversKernelsInAConditionalNodeFromTheProgramsOwn) {
  const auto kind = [&](const char* symbol, std::uint32_t correlation) {
    CUpti_ActivityKernel9 record{};
    record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    record.name = symbol;
    record.correlationId = correlation;
    return DecodeOne(record).activities.at(0).kind;
  };
  for (const char* symbol : {"memcpy32_post", "memcpy_post", "memcpy128", "memcpyDtoD3DMisaligned"})
    EXPECT_EQ(kind(symbol, 0), ActivityKind::kCopy) << symbol;
  EXPECT_EQ(kind("memset8", 0), ActivityKind::kMemset);
  EXPECT_EQ(kind("memset8", 7), ActivityKind::kKernel);
  loaded_code.AddModule(ReadFile(TEST_CUBIN));
  EXPECT_EQ(kind("memcpy_by_hand", 0), ActivityKind::kKernel);
}

TEST_F(Decoding, FlagsABufferThatItCannotRead) {
  CUpti_ActivityMemset4 record{};
  record.kind = CUPTI_ACTIVITY_KIND_INVALID;
  EXPECT_EQ(DecodeOne(record).unreadable_buffers, 1);
}

TEST_F(Decoding, ReadsLocalMemoryFromMachineCodeOrSaysThatItIsUnknown) {
  const char* const spill = "_ZN12test_kernels5spillEPfj";
  const std::string cubin = ReadFile(TEST_CUBIN);
  CUpti_ActivityKernel9 record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = spill;
  for (std::size_t size = 0; size < 200; ++size) loaded_code.AddModule(cubin.substr(0, size));
  EXPECT_EQ(DecodeOne(record).activities.at(0).resources.local_bytes, Resources::kUnknown);
  loaded_code.AddModule(cubin);
  EXPECT_EQ(DecodeOne(record).activities.at(0).resources.local_bytes, 1024);
  EXPECT_EQ(loaded_code.Identify("_ZN12test_kernels8too_wideEv", 1, false).code.local_bytes, 0);
}

}  // namespace
}  // namespace kernelgate::internal
