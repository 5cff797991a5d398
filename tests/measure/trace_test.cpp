#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

using Tracing = FakeMeter;

TEST_F(Tracing, CallsTheBodyOnceAndCountsNothingOfOurOwn) {
  int calls = 0;
  const Measurement m = TraceOnce([&] {
    ++calls;
    gpu.Allocate(100);
    gpu.Allocate(20);
    gpu.Launch("a", 5us, {0, 0, false, {32, 0, 1024}});
    gpu.Launch("b", 5us, {0, 1, false, {64, 16, 0}});
    gpu.Wait();
  });
  EXPECT_EQ(calls, 1);
  EXPECT_THAT(m.seen.values, testing::IsSupersetOf(Values{{"kernel_count", 2},
                                                          {"sync_count", 1},
                                                          {"alloc_count", 2},
                                                          {"alloc_bytes", 120},
                                                          {"default_stream_count", 1},
                                                          {"kernel_registers", 64},
                                                          {"kernel_local_bytes", 16},
                                                          {"kernel_shared_bytes", 1024}}));
  EXPECT_EQ(Value(m, "kernel_registers[a]"), 32);
  EXPECT_THAT(ErrorOf([&] { Value(m, "kernel_registers[c]"); }), Says("The kernels: a, b"));
  EXPECT_THAT(ErrorOf([&] { Value(m, "noise_pct"); }), Says("Use Measure"));
  EXPECT_THAT(Under(m, "kernel_registers <= 40").checks.at(0).evidence,
              ElementsAre(Says("b<<<1, 1>>> with 64")));
}

TEST_F(Tracing, CountsACopyAsAWaitOnlyWhereItBlocks) {
  const auto waits = [&](Direction direction, MemoryKind host, CallKind call) {
    return Value(TraceOnce([&] { gpu.Copy(direction, 4, 1us, host, call); }), "sync_count");
  };
  EXPECT_EQ(waits(Direction::kHostToDevice, MemoryKind::kPinned, CallKind::kBlockingCopy), 1);
  EXPECT_EQ(waits(Direction::kDeviceToHost, MemoryKind::kPageable, CallKind::kAsyncCopy), 1);
  EXPECT_EQ(waits(Direction::kDeviceToHost, MemoryKind::kPinned, CallKind::kAsyncCopy), 0);
  EXPECT_EQ(waits(Direction::kDeviceToDevice, MemoryKind::kNone, CallKind::kBlockingCopy), 0);
}

TEST_F(Tracing, ListsOnlyTheOffendingCopies) {
  const Measurement m = TraceOnce([&] {
    gpu.Copy(Direction::kHostToDevice, 4096, 1us);
    gpu.ranges = {"solve", "check"};
    for (int i = 0; i < 2; ++i) gpu.Copy(Direction::kDeviceToHost, 4, 1us, MemoryKind::kPageable);
  });
  EXPECT_THAT(Under(m, "pageable_count == 0").checks.at(0).evidence,
              ElementsAre("2 x [memcpy D2H, pageable] 4 B from device to pageable memory, by "
                          "cudaMemcpyAsync, in range 'solve > check'"));
}

TEST_F(Tracing, ShowsTheRareCallThatBrokeALimit) {
  int call = 0;
  const auto body = [&] {
    gpu.Launch("kernel", 10us);
    if (++call % 50 == 0) gpu.Wait();
  };
  EXPECT_THAT(Under(Take(body, Options().Samples(200)), "sync_count == 0").Problems(),
              ElementsAre(Says(" of 200 calls", "1 x cudaDeviceSynchronize")));
}

TEST_F(Tracing, GivesARangeItsBusyTimeWithoutTheBias) {
  const Measurement m = Take([&] {
    gpu.ranges = {"outer"};
    gpu.Copy(Direction::kHostToDevice, 4, 30us);
    gpu.ranges = {"outer", "inner", "inner"};
    gpu.Launch("tiny", 100us, {0.5});
    gpu.ranges = {};
    gpu.Launch("other", 10us);
  });
  EXPECT_NEAR(Micro(m, "range_time[outer]"), 130, 0.2);
  EXPECT_NEAR(Micro(m, "range_time[inner]"), 100, 0.2);
  EXPECT_THAT(ErrorOf([&] { Value(m, "range_time[iner]"); }), Says("The ranges: inner, outer"));
  EXPECT_THAT(ErrorOf([] { ParseLimit("range_time < 1s"); }), Says("Write range_time[name]"));
}

TEST_F(Tracing, PassesOnCountsWhereThereIsNoValidTime) {
  const Measurement idle = TraceOnce([] {});
  EXPECT_EQ(Under(idle, "kernel_count == 0").verdict(), Verdict::kPass);
  EXPECT_THAT(Under(idle, "gpu_time < 1s").Problems(), ElementsAre(Says("there is no time")));
  gpu.Share(0, 7);
  const Measurement shared = TraceOnce(Kernel(5us));
  EXPECT_EQ(Under(shared, "kernel_count == 1").verdict(), Verdict::kPass);
  EXPECT_EQ(Under(shared, "gpu_time < 1s").verdict(), Verdict::kInvalid);
}

TEST_F(Tracing, DoesNotTakeItsTimeAsExact) {
  const Measurement m = TraceOnce(Kernel(100us, {0.5}));
  EXPECT_EQ(Under(m, "gpu_time <= 160us").verdict(), Verdict::kPass);
  EXPECT_THAT(Under(m, "gpu_time <= 110us").Problems(), ElementsAre(Says("with Measure")));
  EXPECT_EQ(Under(m, "gpu_time <= 50us").verdict(), Verdict::kFail);
}

TEST_F(Tracing, CountsAMeasurementInAWholeTraceAsOneCall) {
  const int test = meter.BeginWhole();
  gpu.Memset(64, 2us);
  Take(Kernel(10us), Options().Reset([&] { gpu.Memset(1, 1us); }));
  TraceOnce(Kernel(20us));
  gpu.Wait();
  const Measurement whole = meter.EndWhole(test);
  EXPECT_EQ(Value(whole, "kernel_count"), 2);
  EXPECT_EQ(Value(whole, "memset_bytes"), 64);
  EXPECT_EQ(Value(whole, "sync_count"), 1);
  EXPECT_NEAR(Micro(whole), 32, kExact);
  EXPECT_EQ(whole.log.steps.size(), 3);
  EXPECT_EQ(gpu.mode, TraceMode::kOff);
}

TEST_F(Tracing, DoesNotForgetALossEarlyInAWholeTrace) {
  const int test = meter.BeginWhole();
  gpu.dropped = 2;
  EXPECT_EQ(Reason(TraceOnce(Kernel(20us))), "");
  EXPECT_THAT(Reason(meter.EndWhole(test)), Says("dropped 2 records"));
}

TEST_F(Tracing, DoesNotPassOnLocalMemoryThatIsUnknown) {
  const Measurement m = TraceOnce(Kernel(5us, {0, 1, false, {32, Resources::kUnknown, 0}}));
  EXPECT_THAT(Under(m, "kernel_local_bytes >= 0").Problems(), ElementsAre(Says("is unknown")));
  EXPECT_EQ(m.seen.values.count("kernel_local_bytes"), 0);
}

}  // namespace
}  // namespace kernelgate::internal
