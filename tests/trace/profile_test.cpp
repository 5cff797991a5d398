#include "trace/profile.hpp"

#include <algorithm>
#include <random>

#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

TEST(BusyTime, IsTheUnionOfIntervalsInAnyOrder) {
  std::mt19937 random(1);
  std::vector<bool> busy(100'000);
  BusyTime total;
  for (int i = 0; i < 3000; ++i) {
    const auto start = static_cast<std::ptrdiff_t>(random() % 99'000);
    const auto length = static_cast<std::ptrdiff_t>(random() % 60);
    std::fill_n(busy.begin() + start, length, true);
    total.Add(Nanoseconds(start), Nanoseconds(start + length));
    if (i % 100 == 0) {
      ASSERT_EQ(total.Total().count(), std::count(busy.begin(), busy.end(), true));
    }
  }
}

TEST(BusyTime, StaysExactWhenItForgetsDetail) {
  BusyTime total(16);
  for (int i = 1; i <= 10'000; ++i) total.Add(10ns * i, 10ns * i + 3ns);
  EXPECT_EQ(total.Total(), 30us);
  total.Add(5ns, 200us);  // A long kernel's record comes last.
  EXPECT_EQ(total.Total(), 200us - 5ns);
}

TEST(ProfileBuilder, JoinsARecordToACallThatArrivesAfterIt) {
  Records first;
  DeviceRecord& copy = first.activities.emplace_back();
  copy.kind = ActivityKind::kCopy;
  copy.direction = Direction::kHostToDevice;
  copy.correlation = 4;
  copy.start = 1us;
  copy.end = 3us;
  Records second;
  second.calls = {{CallKind::kBlockingCopy, 4, 0, {}}, {CallKind::kAllocation, 5, 64, {}}};

  ProfileBuilder builder;
  for (const Records& records : {first, second, Records(), Records()}) builder.Add(records);
  Profile profile;
  builder.Fill(profile);
  EXPECT_EQ(profile.total.waits, 1);
  EXPECT_EQ(profile.total.allocated_bytes, 64);
  EXPECT_EQ(profile.total.gpu_time, 2us);
}

// The work in one entry into a range. The record of its first call comes after so many kernels.
// `later_call` is made after the entry.
std::uint64_t WorkWithLateRecord(CallKind first_call, std::uint32_t kernels, bool is_late = true,
                                 CallKind later_call = CallKind::kLaunch) {
  CallSite in_entry;
  in_entry.entries = std::make_shared<std::vector<std::uint64_t>>(1, 1);
  Records early;
  Records late;
  for (std::uint32_t id = 1; id <= kernels + 1; ++id) {
    const CallKind call = id == 1 ? first_call : CallKind::kLaunch;
    early.calls.push_back({call, id, 0, in_entry});
    DeviceRecord& record = (id == 1 && is_late ? late : early).activities.emplace_back();
    record.kind = call == CallKind::kAsyncCopy ? ActivityKind::kCopy : ActivityKind::kKernel;
    record.in_graph = call == CallKind::kGraphLaunch;
    record.correlation = record.in_graph ? 0 : id;  // As in a conditional node.
    record.start = 1us;
    record.end = 2us;
  }
  early.calls.push_back({later_call, kernels + 2, 0, {}});
  ProfileBuilder builder;
  builder.Add(std::move(early));
  for (const Records& records : {Records(), late, Records()}) builder.Add(records);
  builder.ranges().AddEnded({{1, "step"}});
  return builder.ranges().Finish().at("step").samples.at(0).activities();
}

TEST(ProfileBuilder, RefusesARangeWhoseWorkIsReportedAfterItsLaunchWasForgotten) {
  EXPECT_EQ(WorkWithLateRecord(CallKind::kLaunch, 200'100, false), 200'101);
  for (const CallKind call : {CallKind::kLaunch, CallKind::kAsyncCopy, CallKind::kGraphLaunch}) {
    EXPECT_EQ(WorkWithLateRecord(call, 1000), 1001);
    EXPECT_THAT([&] { WorkWithLateRecord(call, 200'100); },
                testing::ThrowsMessage<Error>(HasSubstr("its range is no longer known")));
  }
}

TEST(ProfileBuilder, TakesNoLaterCallForTheForgottenLaunchOfARecord) {
  EXPECT_THAT(
      [] { WorkWithLateRecord(CallKind::kGraphLaunch, 200'100, true, CallKind::kGraphLaunch); },
      testing::ThrowsMessage<Error>(HasSubstr("its range is no longer known")));
  EXPECT_THAT(
      [] { WorkWithLateRecord(CallKind::kAsyncCopy, 200'100, true, CallKind::kBatchedCopy); },
      testing::ThrowsMessage<Error>(HasSubstr("its range is no longer known")));
}

}  // namespace
}  // namespace kernelgate::internal
