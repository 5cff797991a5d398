#include <cmath>
#include <sstream>

#include "formats/console_row.hpp"
#include "formats/limits_file.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

class Counting : public FakeMeter {
 protected:
  Judged Judge(const Body& body, const Options& options) {
    return JudgeMeasurement(Take(body, options), {"test"}, settings.gate);
  }

  static std::set<std::string> CountersOf(const Measurement& measurement) {
    std::set<std::string> names;
    for (const auto& value : measurement.seen.values) {
      if (IsHardwareCounter(value.first)) names.insert(value.first);
    }
    return names;
  }

  static std::string WhyNo(const Measurement& measurement, const std::string& counter) {
    return ErrorOf([&] { Value(measurement, counter); });
  }

  const Options all = Options().Counters({"all"});
};

TEST_F(Counting, ReadsNothingUnasked) {
  const Measurement m = Take(Kernel(5us));
  EXPECT_EQ(gpu.passes, 0);
  EXPECT_THAT(WhyNo(m, "instructions"), Says("was not read", "--gpu_counters=instructions"));
}

TEST_F(Counting, ShowsTheNamedCountersAndLeavesTheTimesAlone) {
  const Judged row = Judge(Kernel(5us), all);
  std::ostringstream out;
  PrintRow(row, out);
  EXPECT_THAT((Exited{0, out.str(), ""}).all(),
              Says("counters: dram_bytes 4 KiB, instructions 5000, l2_hit_pct 75%, "
                   "load_efficiency_pct 100%, occupancy_pct 50%, store_efficiency_pct 12.5%"));
  EXPECT_EQ(row->calls, Take(Kernel(5us)).seen.calls);
  EXPECT_EQ(gpu.mode, TraceMode::kOff);
}

TEST_F(Counting, ResetsAndFlushesBeforeEachPassAndCountsNeither) {
  std::string steps;
  int flushes = 0;
  const auto step = [&](char letter) {
    if (gpu.passes > 0) steps += std::string(gpu.flushes > flushes ? "F" : "") + letter;
    flushes = gpu.flushes;
    gpu.Launch("kernel", 5us);
  };
  Options options = Options().Counters({"instructions", "dram_bytes"}).Reset([&] { step('R'); });
  EXPECT_EQ(Value(Take([&] { step('B'); }, options), "instructions"), 5000);
  EXPECT_EQ(std::exchange(steps, ""), "RFBRFB");
  gpu.passes = 0;
  Take([&] { step('B'); }, options.HotCache());
  EXPECT_EQ(steps, "RBRB");
}

TEST_F(Counting, IsLeftOutOfAnExplanationOfManyShortLaunches) {
  const auto step = [&](Nanoseconds longest) {
    return [&, longest] {
      for (int i = 0; i < 100; ++i) gpu.Launch("short", 2us);
      gpu.Launch("long", longest);
    };
  };
  const Measurement m = Take(step(10us), Options().Explain());
  EXPECT_THAT(Details(m).explanation,
              ElementsAre(testing::Field(&Diagnosis::bound, Bound::kLaunching)));
  EXPECT_THAT(CountersOf(m), IsEmpty());
  EXPECT_THAT(CountersOf(Take(step(30us), Options().Explain())), Contains("compute_pct"));
}

TEST_F(Counting, IsAskedForByLimitsRulesAndFlags) {
  settings.gate.limits = {ParseLimit("dram__bytes.sum <= 1KiB")};
  settings.gate.rules = Rules(ParseRules(R"(rules:
    - {match: test, limits: [occupancy_pct >= 50%], compare: [l2_hit_pct]}
    - {match: test, gpu: other, compare: [load_efficiency_pct]}
    - {match: other, compare: [store_efficiency_pct]})",
                                         ""));
  const Options options = Options().Counters({"dram_bytes"}).Limit("instructions == 5k");
  EXPECT_EQ(CountersOf(Take(Kernel(5us), options)).size(), 5);
  settings.counters = ParseSettings({"--gpu_counters=none"}).counters;
  EXPECT_THAT(CountersOf(Take(Kernel(5us), options)),
              ElementsAre("dram__bytes.sum", "instructions", "l2_hit_pct", "occupancy_pct"));
  EXPECT_THAT(Judge(Kernel(5us), options).Problems(),
              ElementsAre("dram__bytes.sum 4 KiB, limit <= 1 KiB (+300%)"));
  EXPECT_EQ(CountersOf(meter.Take(Kernel(5us), {}, "")).count("store_efficiency_pct"), 1);
}

TEST_F(Counting, GoesOnTimingWhereCountersAreDenied) {
  gpu.no_counters = "Denied.";
  const Judged asking = Judge(Kernel(5us), Options(all).Limit("gpu_time < 6us"));
  EXPECT_EQ(asking.verdict(), Verdict::kPass);
  EXPECT_THAT(asking->Texts(), ElementsAre(Says("No dram_bytes, instructions", ": Denied.")));
  const Judged needing = Judge(Kernel(5us), Options().Limit("instructions < 1G"));
  EXPECT_EQ(needing.verdict(), Verdict::kInvalid);
  EXPECT_TRUE(needing->times);
  EXPECT_THAT(needing.Problems(), ElementsAre("Cannot judge 'instructions < 1G': Denied."));
}

TEST_F(Counting, SuggestsTheNearestName) {
  const auto reason = [&](const char* name) {
    return Reason(Take(Kernel(5us), Options().Counters({name})));
  };
  EXPECT_THAT(reason("instrutions"), Says("Did you mean 'instructions'?"));
  EXPECT_THAT(reason("dram__bytes"), Says("needs a suffix"));
  EXPECT_THAT(reason("dram__byte.sum"), Says("FH100 has no", "Did you mean 'dram__bytes.sum'?"));
  EXPECT_THAT(reason("dram__bytes.smu"), Says("Did you mean 'dram__bytes.sum'?"));
  EXPECT_THAT(ErrorOf([] { ParseSettings({"--gpu_counters=instructions, dram_byte"}); }),
              Says("Did you mean 'dram_bytes'?"));
}

TEST_F(Counting, WithholdsWhatWouldBeWrong) {
  const Measurement graph = Take(Kernel(5us, {0, 1, true}), all);
  EXPECT_THAT(WhyNo(graph, "load_efficiency_pct"), Says("in a graph"));
  EXPECT_EQ(Value(graph, "instructions"), 5000);
  EXPECT_THAT(WhyNo(Take(Kernel(5us, {0, 1, false, {}, 7}), all), "instructions"),
              Says("another device or context"));
  int call = 0;
  const auto varying = [&] {
    for (int i = ++call % 2; i < 2; ++i) gpu.Launch("kernel", 5us);
  };
  EXPECT_THAT(WhyNo(Take(varying, all), "instructions"), Says("varies from call to call"));

  gpu.Share(0, 9);
  const Measurement shared = Take(Kernel(5us), all);
  EXPECT_THAT(WhyNo(shared, "dram_bytes"), Says("Another process"));
  EXPECT_EQ(Value(shared, "instructions"), 5000);
}

TEST_F(Counting, TakesNoStandInForAValue) {
  gpu.metrics.erase("dram__bytes.sum");
  gpu.metrics["lts__t_sectors_lookup_hit.sum"] = std::nan("");
  gpu.metrics["smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct"] = 0;
  const Measurement m = Take(Kernel(5us), all);
  EXPECT_THAT(WhyNo(m, "dram_bytes"), Says("FH100 has no dram__bytes.sum"));
  EXPECT_THAT(WhyNo(m, "l2_hit_pct"), Says("no number"));
  EXPECT_THAT(WhyNo(m, "load_efficiency_pct"), Says("No kernel has a plain load"));
  EXPECT_EQ(CountersOf(m).size(), 3);
}

TEST_F(Counting, NoticesALaunchThatFailsOnlyInAPass) {
  const auto body = [&] {
    gpu.Launch("kernel", 5us);
    if (gpu.passes > 0) gpu.failed_call = "The launch failed";
  };
  EXPECT_EQ(Reason(Take(body, all)), "The launch failed");
}

TEST_F(Counting, NeedsMeasure) {
  settings.counters = {"instructions"};
  EXPECT_THAT(WhyNo(TraceOnce(Kernel(5us)), "instructions"), Says("Use Measure"));
  EXPECT_THAT(Reason(meter.Take(Kernel(5us), all.values(), "", Origin::kTrace)),
              Says("Use Measure"));
}

}  // namespace
}  // namespace kernelgate::internal
