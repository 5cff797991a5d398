#include "trace/attribution.hpp"

#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

// Window i covers the ids from 100 * (i + 1) and the time from i + 1 ms, for 0.9 of each step.
class Attributing : public testing::Test {
 protected:
  void Open(const std::vector<Purpose>& purposes, std::uint32_t first_id = 100) {
    first_id_ = first_id;
    for (const Purpose purpose : purposes) AddWindow(purpose);
    AddWindow(Purpose::kProbe);
    Add(purposes.size(), 10us, 20us).name = "kernelgate_spin";
  }

  DeviceRecord& Add(std::size_t window, Nanoseconds start, Nanoseconds length) {
    const Mark& begin = batch.windows[window].begin;
    DeviceRecord& activity = batch.records.activities.emplace_back();
    activity.name = "kernel(int)";
    activity.correlation = begin.correlation + 1;
    activity.start = begin.time + start;
    activity.end = activity.start + length;
    return activity;
  }

  std::vector<std::uint64_t> Counts() const {
    std::vector<std::uint64_t> counts;
    for (const Sample& sample : Attribute(batch).samples) {
      counts.push_back(0);
      for (const Work& work : sample.work) counts.back() += work.count;
    }
    return counts;
  }

  std::string Refusal() const {
    return ErrorOf([&] { Attribute(batch); });
  }

  Batch batch;

 private:
  void AddWindow(Purpose purpose) {
    const auto index = static_cast<std::uint32_t>(batch.windows.size());
    const Nanoseconds time = 1ms * (index + 1);
    const std::uint32_t id = first_id_ + 100 * index;
    batch.windows.push_back({purpose, {id, time, time}, {id + 90, time + 900us, time + 900us}});
  }

  std::uint32_t first_id_ = 0;
};

constexpr Purpose kSample = Purpose::kSample;

TEST_F(Attributing, GivesEachRecordToItsCallInAnyOrder) {
  Open({kSample, kSample, kSample});
  Add(2, 10us, 5us);
  Add(0, 10us, 5us);
  Add(2, 20us, 5us);
  EXPECT_THAT(Counts(), ElementsAre(1, 0, 2));
}

TEST_F(Attributing, LeavesOutResetAndTheFlush) {
  Open({Purpose::kUnmeasured, Purpose::kFlush, kSample});
  Add(0, 10us, 5us);
  Add(1, 10us, 35us).name = "kernelgate_flush";
  Add(2, 10us, 5us);
  EXPECT_THAT(Counts(), ElementsAre(1));
}

TEST_F(Attributing, SeparatesSumBusyTimeAndSpan) {
  Open({kSample});
  Add(0, 10us, 100us);
  Add(0, 60us, 100us).stream = 2;
  Add(0, 70us, 10us).stream = 3;
  Add(0, 300us, 20us);
  const Sample sample = Attribute(batch).samples.at(0);
  EXPECT_DOUBLE_EQ(sample.work.at(0).time.count(), 230e-6);
  EXPECT_DOUBLE_EQ(sample.gpu_time.count(), 170e-6);
  EXPECT_DOUBLE_EQ(sample.span_time.count(), 310e-6);
  EXPECT_DOUBLE_EQ(sample.host_time.count(), 900e-6);
  EXPECT_DOUBLE_EQ(sample.work.at(0).shortest.count(), 10e-6);
  EXPECT_DOUBLE_EQ(sample.work.at(0).longest.count(), 100e-6);
  EXPECT_FALSE(sample.IsSequential());
}

TEST_F(Attributing, SurvivesTheWrapOfIds) {
  Open({kSample, kSample, kSample}, 0xFFFFFFFFU - 150);
  for (const std::size_t window : {0U, 1U, 2U, 2U}) Add(window, 10us, 5us);
  EXPECT_THAT(Counts(), ElementsAre(1, 1, 2));
}

TEST_F(Attributing, PlacesTheBodyOfAWhileNodeByTime) {
  Open({kSample, kSample});
  for (const std::size_t window : {0U, 1U, 1U}) {
    DeviceRecord& activity = Add(window, 10us, 5us);
    activity.correlation = 0;
    activity.in_graph = true;
  }
  EXPECT_THAT(Counts(), ElementsAre(1, 2));
}

TEST_F(Attributing, PlacesABatchedCopyWithAStaleIdByTime) {
  Open({kSample, kSample});
  DeviceRecord& copy = Add(1, 10us, 6us);
  copy.kind = ActivityKind::kCopy;
  copy.correlation = 101;
  copy.count = 3;
  EXPECT_THAT(Counts(), ElementsAre(0, 3));
}

TEST_F(Attributing, CorrectsAGpuClockThatRunsApart) {
  Open({kSample, kSample});
  Add(0, 800us, 90us);
  DeviceRecord& node = Add(0, 850us, 10us);
  node.correlation = 0;
  node.in_graph = true;
  for (DeviceRecord& activity : batch.records.activities) {
    activity.start += 200us;
    activity.end += 200us;
  }
  EXPECT_THAT(Counts(), ElementsAre(2, 0));
}

TEST_F(Attributing, RefusesDroppedRecords) {
  Open({kSample});
  batch.records.dropped = 7;
  EXPECT_THAT(Refusal(), Says("dropped 7 records", "Free some"));
}

TEST_F(Attributing, RefusesAnUnreadableBuffer) {
  Open({kSample});
  batch.records.unreadable_buffers = 1;
  EXPECT_THAT(Refusal(), Says("could not be read"));
}

TEST_F(Attributing, RefusesZeroTimestamps) {
  Open({kSample});
  DeviceRecord& activity = Add(0, 10us, 5us);
  activity.start = activity.end = 0ns;
  EXPECT_THAT(Refusal(), Says("kernel has no timestamps"));
}

TEST_F(Attributing, RefusesWorkBetweenCalls) {
  Open({Purpose::kFlush, kSample});
  Add(0, 10us, 5us);
  EXPECT_THAT(Refusal(), Says("kernel ran between two calls", "Join the threads"));
  batch.records.activities.back().correlation = 195;
  EXPECT_THAT(Refusal(), Says("kernel ran between two calls"));
}

TEST_F(Attributing, RefusesABatchWhoseRecordsWentElsewhere) {
  Open({kSample});
  batch.records.activities.clear();
  EXPECT_THAT(Refusal(), Says("another CUPTI client", "--gpu_trace=off"));
}

TEST_F(Attributing, NoticesAStepOfTheClockButNotALateReading) {
  Open({kSample});
  Mark& last = batch.windows.back().end;
  last.time += 1s;
  EXPECT_THAT(Attribute(batch).samples.at(0).traits, ElementsAre(Trait::kUnsteadyClock));
  last.blur = 1s;
  EXPECT_THAT(Attribute(batch).samples.at(0).traits, IsEmpty());
}

TEST_F(Attributing, NamesTheKernelsSinceAMarkInOrder) {
  Open({kSample, kSample});
  Add(0, 10us, 5us).name = "earlier";
  DeviceRecord& second = Add(1, 10us, 5us);
  second.name = "second";
  ++second.correlation;
  Add(1, 10us, 5us).name = "first";
  Add(1, 20us, 5us).name = "first";
  EXPECT_THAT(KernelsSince(batch.windows[1].begin, batch.records), ElementsAre("first", "second"));
}

TEST_F(Attributing, GivesWorkWithoutAnIdItsRangeOnlyWhereThatIsCertain) {
  Open({kSample});
  DeviceRecord& node = Add(0, 10us, 5us);
  node.correlation = 0;
  node.in_graph = true;
  const auto launch_in = [&](const char* range) {
    const auto ranges = std::make_shared<std::vector<std::string>>(1, range);
    batch.records.calls.push_back({CallKind::kGraphLaunch, 105, 0, {"", ranges, nullptr}});
    return Attribute(batch).samples.at(0);
  };
  EXPECT_DOUBLE_EQ(launch_in("solve").ranges.at("solve").busy.count(), 5e-6);
  EXPECT_TRUE(launch_in("solve").ranges_known);
  EXPECT_FALSE(launch_in("other").ranges_known);
}

}  // namespace
}  // namespace kernelgate::internal
