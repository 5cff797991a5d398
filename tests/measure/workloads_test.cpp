// Bodies that are hard to measure must be right within their interval, or be refused.

#include "formats/json_text.hpp"
#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"
#include "gate/baseline.hpp"
#include "gate/comparison.hpp"
#include "measure/findings.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

using testing::Not;

class Workload : public FakeMeter {
 protected:
  static How OfBlocks(std::uint32_t blocks) {
    How how;
    how.blocks = blocks;
    return how;
  }

  // Four rounds of a WHILE node, as CUPTI records them.
  void Loop(int copies = 1) {
    for (int round = 0; round < 4; ++round) {
      gpu.Launch("count_down", 20us, {0, 1, true});
      DeviceRecord record;
      record.in_graph = record.ran_as_kernel = true;
      record.stream = 1;
      record.kind = ActivityKind::kMemset;
      gpu.Queue(record, 100ns);
      record.kind = ActivityKind::kCopy;
      for (int copy = 0; copy < copies; ++copy) gpu.Queue(record, 100ns);
    }
  }

  Report Stored(const Body& body) {
    return ParseResult(ResultJson(ReportOf({JudgeMeasurement(Take(body), {"A"}, {})})));
  }

  Report Baseline(const Body& body, int method = kMethod) {
    Report report;
    for (int run = 0; run < 3; ++run) report.Merge(Stored(body));
    const Judged row = Altered(MakeBaselineRows({}, report).at(0),
                               [&](ObservationData& seen) { seen.gpu.value().method = method; });
    return ParseResult(ResultJson(ReportOf({row})));
  }

  Change Against(const Report& baseline, const Body& body, const Policy& policy = {}) {
    Report report = Stored(body);
    CompareWithBaseline(baseline, policy, {Scope::Of::kAllExecutables}, report);
    return report.changes.at(0);
  }
};

TEST_F(Workload, OfLongCallsThatCycleHasItsMeanInItsInterval) {
  for (const How how : {How(), OfBlocks(1 << 18), How{0, 1, true}}) {
    for (int phase = 0; phase < 3; ++phase) {
      int call = phase;
      const Measurement m =
          Take([&] { gpu.Launch("kernel", ++call % 3 != 0 ? 400ms : 100ms, how); });
      EXPECT_THAT(Read(m), Holds(300ms, 1)) << phase;
    }
  }
}

TEST_F(Workload, ThatPrefetchesHasOnlyCounts) {
  const Measurement m = TraceOnce([&] {
    gpu.Call(CallKind::kPrefetch, "cudaMemPrefetchAsync");
    gpu.Launch("kernel", 9us);
  });
  EXPECT_THAT(Under(m, "gpu_time < 50us").Problems(), ElementsAre(Says("prefetches managed")));
  EXPECT_EQ(Value(m, "kernel_count"), 1);
}

TEST_F(Workload, ThatCyclesIsSampledThroughItsWholeCycle) {
  for (const int period : {2, 4, 6, 8}) {
    for (int phase = 0; phase < period; ++phase) {
      int call = phase;
      const Measurement m =
          Take([&] { gpu.Launch("kernel", call++ % period < period / 2 ? 2500us : 5000us); });
      EXPECT_NEAR(Micro(m), 3750, 600) << period << ' ' << phase;
    }
  }
}

TEST_F(Workload, BoundByLaunchingHasItsUntracedHostTime) {
  gpu.traced_launch_cost = 1500ns;
  const Measurement m = Take([&] {
    for (int i = 0; i < 1000; ++i) gpu.Launch("empty", 1us);
  });
  EXPECT_NEAR(Micro(m, "host_time"), 4006, 0.1);
  EXPECT_NEAR(Micro(m, "span_time"), 3997, 10);
  EXPECT_NEAR(Micro(m), 1000, kExact);
  EXPECT_EQ(Under(m, "host_time <= 3.5ms").verdict(), Verdict::kInvalid);
  EXPECT_EQ(Under(m, "host_time <= 1.4ms").verdict(), Verdict::kFail);
  EXPECT_THAT(Messages(m), Contains(Says("The host is the bound")));
}

TEST_F(Workload, ThatStartsThreadsDeclaresWhatTheyMayCost) {
  const Measurement m = Take([&] {
    gpu.Call(CallKind::kNewThread, "cudaLaunchKernel");
    gpu.Sleep(150us);
    gpu.Launch("kernel", 10us);
  });
  EXPECT_EQ(Under(m, "host_time <= 60us").verdict(), Verdict::kInvalid);
}

TEST_F(Workload, WhoseHostOutlastsTheGpuHasItsUntracedSpanInItsInterval) {
  const Measurement m = Take([&] {
    gpu.Launch("slowed", 200us, {0.4});
    gpu.Launch("plain", 10us);
    gpu.Sleep(1ms);
  });
  EXPECT_THAT(Read(m, "span_time"), Holds(210us, 0.25));
}

TEST_F(Workload, IsWatchedForFailedCallsEvenWhenUntraced) {
  for (const How how : {How(), OfBlocks(1 << 18), How{0, 1, true}}) {
    std::set<TraceMode> modes;
    Take([&] {
      modes.insert(gpu.mode);
      gpu.Launch("kernel", 100us, how);
    });
    EXPECT_THAT(modes, ElementsAre(TraceMode::kConcurrent, TraceMode::kCallsOnly));
  }
}

TEST_F(Workload, ThatLaunchesFromTheDeviceIsRefused) {
  How how;
  how.launches_work = true;
  EXPECT_THAT(Reason(Take(Kernel(9us, how))), Says("kernel can launch kernels or graphs"));
  const Measurement once = TraceOnce(Kernel(9us, how));
  EXPECT_EQ(Under(once, "kernel_count == 1").verdict(), Verdict::kInvalid);
  EXPECT_EQ(Under(once, "kernel_count[child] == 0").verdict(), Verdict::kInvalid);
  EXPECT_EQ(Under(once, "sync_count == 0").verdict(), Verdict::kPass);
}

TEST_F(Workload, WithoutRecordsIsFoundByTheClocks) {
  const Body nothing = [] {};
  const Body read_back = [&] { gpu.ReadBack(); };
  for (const Body& then : {nothing, Kernel(5us), Body([&] { gpu.Wait(); }), read_back}) {
    const auto body = [&] {
      gpu.Launch("parent", 9us);
      gpu.Hide(500us);
      then();
    };
    EXPECT_THAT(Reason(Take(body)), Says("work that leaves no record"));
  }
}

TEST_F(Workload, IsNotRefusedForWhatTheHostDoes) {
  const auto with_host_function = [&] {
    gpu.Launch("kernel", 9us);
    gpu.Call(CallKind::kHostWork, "cudaLaunchHostFunc");
    gpu.Hide(500us);
  };
  EXPECT_NEAR(Micro(Take(with_host_function)), 9, kExact);
  gpu.wake_up = 2ms;
  EXPECT_NEAR(Micro(Take(Kernel(9us))), 9, kExact);
}

TEST_F(Workload, ThatPinsLinesIsStillCold) {
  const Body pins = [&] { gpu.Launch("chase", std::exchange(gpu.pinned, true) ? 97us : 179us); };
  EXPECT_NEAR(Micro(Take(pins)), 179, kExact);
  EXPECT_NEAR(Micro(Take(pins, Options().HotCache())), 97, kExact);
  EXPECT_FALSE(gpu.pinned);
}

TEST_F(Workload, InAWhileNodeHasItsCopiesCounted) {
  const Measurement m = Take([&] { Loop(); });
  EXPECT_THAT(m.seen.values, testing::IsSupersetOf(Values{
                                 {"kernel_count", 4}, {"memcpy_count", 4}, {"memset_count", 4}}));
  for (const char* limit : {"memcpy_bytes == 0", "d2h_count == 0", "memset_bytes == 0"})
    EXPECT_EQ(Under(m, limit).verdict(), Verdict::kInvalid) << limit;

  const Report baseline = Baseline([&] { Loop(); });
  EXPECT_EQ(Against(baseline, [&] { Loop(); }).kind, Change::Kind::kSame);
  EXPECT_THAT(Against(baseline, [&] { Loop(2); }).findings,
              Contains(Says("memcpy_count 8, was 4")));

  const auto with_copy_from = [&](MemoryKind memory) {
    return [this, memory] {
      Loop();
      gpu.Copy(Direction::kHostToDevice, 4, 2us, memory);
    };
  };
  EXPECT_THAT(
      Against(Baseline(with_copy_from(MemoryKind::kPinned)), with_copy_from(MemoryKind::kPageable))
          .findings,
      Contains(Says("pageable_count 1, was 0")));
  const Policy bytes{{}, Rules({{"*", "*", {}, {}, {Metric("memcpy_bytes")}}}), {}};
  EXPECT_EQ(Against(
                baseline, [&] { Loop(); }, bytes)
                .kind,
            Change::Kind::kIncomparable);
}

TEST_F(Workload, FailsAgainstABaselineOfAnEarlierMethodAndSaysSo) {
  const Change change = Against(Baseline(Kernel(97us), 1), Kernel(179us));
  EXPECT_EQ(change.kind, Change::Kind::kRegressed);
  EXPECT_THAT(change.Explanation(), Says("earlier way of measuring. Update it."));
  EXPECT_THAT(Against(Baseline(Kernel(97us)), Kernel(179us)).Explanation(), Not(Says("earlier")));
  EXPECT_THAT(Against(Baseline(Kernel(97us), 1), Kernel(97us)).causes, IsEmpty());
}

TEST_F(Workload, IsNotComparedByAMetricThatItsBaselinePredates) {
  const Policy policy{{}, Rules({{"*", "*", {}, {}, {Metric("speedup")}}}), {}};
  Report report = Stored(Kernel(97us));
  CompareWithBaseline(Baseline(Kernel(97us), 1), policy, {Scope::Of::kAllExecutables}, report);
  EXPECT_EQ(report.changes.at(0).kind, Change::Kind::kSame);
  EXPECT_THAT(report.Texts(Notice::Level::kWarning), ElementsAre(Says("speedup is not compared")));
  EXPECT_EQ(Against(Baseline(Kernel(97us)), Kernel(97us), policy).kind,
            Change::Kind::kIncomparable);
}

TEST_F(Workload, HasHardwareTimesOfMethod1ReadAsNanoseconds) {
  const std::string metric = "gpu__time_duration.sum";
  Parsed file = ParseJson(ResultJson(Stored(Kernel(50us))));
  file["benchmarks"][0][metric] = 50000;
  file["benchmarks"][0]["kernelgate"].erase("method");
  const Report old = ParseResult(file.dump());
  for (const Report& report : {old, ParseResult(ResultJson(old))})
    EXPECT_DOUBLE_EQ(report.judged.at(0)->values.at(metric), 50e-6);
}

TEST_F(Workload, WithARareSlowCallFailsALimitThatItsMeanBreaks) {
  for (int phase = 0; phase < 8; ++phase) {
    int call = phase;
    const Measurement on_gpu = Take([&] { gpu.Launch("kernel", ++call % 8 != 0 ? 100us : 900us); });
    EXPECT_THAT(Read(on_gpu), Holds(200us, 0.25));
    EXPECT_EQ(Under(on_gpu, "gpu_time <= 120us").verdict(), Verdict::kFail);
    EXPECT_THAT(Messages(on_gpu), ElementsAre(Says("from 100 us to 900 us of gpu_time")));
    const Measurement on_host = Take([&] {
      if (++call % 8 == 0) gpu.Sleep(800us);
      gpu.Launch("kernel", 100us);
    });
    EXPECT_EQ(Under(on_host, "host_time <= 140us").verdict(), Verdict::kFail);
    EXPECT_EQ(Under(on_host, "gpu_time <= 101us").verdict(), Verdict::kPass);
  }
}

TEST_F(Workload, WithOneSlowCallKeepsItsTime) {
  for (int slow = 1; slow < 80; slow += 3) {
    int call = 0;
    const Measurement m = Take([&] { gpu.Launch("kernel", call++ == slow ? 5ms : 100us); });
    EXPECT_THAT(Read(m), Holds(100us, 0.001)) << slow;
    EXPECT_EQ(Under(m, "host_time <= 110us").verdict(), Verdict::kPass) << slow;
  }
}

TEST_F(Workload, OnItsOwnOutputIsUnsureUnlessItIsReset) {
  bool sorted = false;
  const Body sort = [&] { gpu.Launch("sort", std::exchange(sorted, true) ? 52us : 446us); };
  const Report stored = Stored(sort);
  EXPECT_EQ(stored.Overall(), Verdict::kUnsure);
  EXPECT_THAT(stored.judged.at(0).Problems(), ElementsAre(Says("first call took 446 us", "Reset")));
  EXPECT_THAT(Messages(Take(sort, Options().Reset([&] { sorted = false; }))), IsEmpty());
}

TEST_F(Workload, ThatEmptiesAPoolSaysSo) {
  gpu.wake_up = 600us;
  const Measurement m = Take([&] {
    gpu.Launch("kernel", 50us);
    gpu.Call(CallKind::kPoolFree, "cudaFreeAsync");
  });
  EXPECT_THAT(Messages(m), ElementsAre(Says("cudaMemPoolAttrReleaseThreshold")));
  EXPECT_EQ(Under(m, "host_time <= 70us").verdict(), Verdict::kInvalid);
}

TEST_F(Workload, UnderASlewedClockHasOnlyCounts) {
  gpu.slew = 0.01;
  const Measurement m = Take(Kernel(100us));
  EXPECT_THAT(Reason(m), Says("set or slewed"));
  EXPECT_EQ(Value(m, "kernel_count"), 1);
}

TEST_F(Workload, AtTheFullClockIsNotCalledThrottled) {
  gpu.throttling = {"power limit"};
  gpu.devices[0].peak_hertz = gpu.sm_clock;
  EXPECT_THAT(Messages(Take(Kernel(10us))), IsEmpty());
}

TEST_F(Workload, PassesNoLimitByAnOverlapOfNewThreads) {
  const auto body = [&](bool in_threads) {
    return [this, in_threads] {
      for (const std::uint32_t stream : {1U, 2U}) {
        if (in_threads) gpu.Call(CallKind::kNewThread, "cudaLaunchKernel");
        gpu.Launch("a", 100us, {0, stream});
      }
    };
  };
  const Measurement m = Take(body(true));
  for (const std::string metric : {"gpu_time", "real_time"}) {
    EXPECT_THAT(Under(m, metric + " <= 150us").Problems(), ElementsAre(Says("to 200 us")));
    EXPECT_EQ(Under(m, metric + " <= 201us").verdict(), Verdict::kPass);
  }
  EXPECT_EQ(Under(Take(body(false)), "gpu_time <= 150us").verdict(), Verdict::kPass);
}

TEST_F(Workload, HasRatesOverItsKernelsAlone) {
  const auto body = [&] {
    gpu.Launch("a", 1us);
    gpu.Sleep(1ms);
    gpu.Launch("b", 3us);
  };
  const Options options =
      Options().Counters({"dram__bytes.sum.per_second", "gpu__time_duration.sum"});
  const Measurement m = Take(body, options);
  EXPECT_DOUBLE_EQ(Value(m, "dram__bytes.sum.per_second"), 2 * 4096 / 4e-6);
  EXPECT_EQ(Under(m, "gpu__time_duration.sum <= 4.1us").verdict(), Verdict::kPass);
  EXPECT_EQ(Under(m, "gpu__time_duration.sum <= 3900").verdict(), Verdict::kFail);
  EXPECT_THAT(Messages(Take(Kernel(5us, {0, 1, true}), options)),
              Contains(Says("one stream, no graph")));
}

TEST_F(Workload, NamesASetUpThatChangesIt) {
  setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
  const Measurement m = Take(Kernel(10us));
  const int test = meter.BeginWhole();
  gpu.Launch("kernel", 10us);
  const Measurement whole = meter.EndWhole(test);
  unsetenv("CUDA_LAUNCH_BLOCKING");
  EXPECT_THAT(Reason(m), Says("CUDA_LAUNCH_BLOCKING", "Times are invalid"));
  EXPECT_THAT(whole.seen.why_untimed, Says("CUDA_LAUNCH_BLOCKING"));
  EXPECT_EQ(Value(whole, "kernel_count"), 1);
  EXPECT_THAT(FindSetUpProblems({"13.0", "130000"}, Origin::kTrace).at(0).text, Says("Update 1"));
}

TEST_F(Workload, WithoutRoomToFlushTheCacheIsStillCountedOnce) {
  gpu.free_bytes = 41 << 20;
  const Measurement once = TraceOnce(Kernel(5us));
  EXPECT_EQ(Under(once, "kernel_count == 1").verdict(), Verdict::kPass);
  EXPECT_THAT(Under(once, "gpu_time < 1s").Problems(), ElementsAre(Says("No room to flush")));
  EXPECT_THAT(Reason(Take(Kernel(5us))), Says("No room to flush"));
}

}  // namespace
}  // namespace kernelgate::internal
