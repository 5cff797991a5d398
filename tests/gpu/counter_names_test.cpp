#include <set>

#include "gpu/counter_reader.hpp"
#include "tests/support/with_cupti.hpp"

namespace kernelgate::internal {
namespace {

// With the real CUPTI, which knows its chips without a GPU.
class ChipNames : public WithCupti {
 protected:
  void SetUp() override {
    WithCupti::SetUp();
    if (!cupti) return;
    try {
      reader = MakeCounterReader(nullptr, nullptr);
    } catch (const NoCounters& obstacle) {
      EXPECT_THAT(Counters({"--chip", "GH100"}), ExitsWith(2, obstacle.what()));
      GTEST_SKIP() << obstacle.what();
    }
  }

  static Exited Counters(std::vector<std::string> words) {
    words.insert(words.begin(), {KERNELGATE_CLI, "counters"});
    return RunProgram(words, {"CUDA_VISIBLE_DEVICES="});
  }

  std::unique_ptr<CounterReader> reader;
};

TEST_F(ChipNames, CoverTheNamedCountersFromTuringToBlackwell) {
  std::set<std::string> families;
  for (const std::string& name : reader->Chips()) {
    // Older releases list chips that they cannot profile. A last letter marks one without DRAM.
    if (!testing::Matches(testing::MatchesRegex("(TU|GA|AD|GH|GB)[0-9]+"))(name)) continue;
    families.insert(name.substr(0, 2));
    const Chip& chip = reader->Describe(name);
    for (const NamedCounter& named : NamedCounters()) {
      for (const std::string& metric : MetricsBehind(std::string(named.name)))
        EXPECT_EQ(chip.WhyNotOffered(metric), std::nullopt);
    }
  }
  EXPECT_THAT(families, testing::IsSupersetOf({"TU", "GA", "AD", "GH"}));
  EXPECT_TRUE(cupti->Version() < 26 || families.count("GB") > 0);
}

TEST_F(ChipNames, AreListedByTheCommand) {
  EXPECT_THAT(Counters({"--chip", "gh100"}), ExitsWith(0, "instructions ", "\ndram__bytes.sum "));
  EXPECT_THAT(Counters({"--chip", "TU104", "dram*"}).out,
              AllOf(Says("dram_bytes ", "dram__throughput.avg.pct"), Not(HasSubstr("lts__"))));
  EXPECT_THAT(Counters({"--chip", "GH100", "dram__bytes"}),
              ExitsWith(0, "dram__bytes.sum.per_second"));
  EXPECT_THAT(Counters({"--chip", "GH100", "ocupancy_pct"}), ExitsWith(2, "mean 'occupancy_pct'?"));
  EXPECT_THAT(Counters({"--chip", "H100"}), ExitsWith(2, "Did you mean 'GH100'?"));
  EXPECT_THAT(Counters({}), ExitsWith(77, "There is no GPU", "--chip"));
}

// Without a driver it fails in any case, but only after it has looked at its parameters.
TEST_F(WithCupti, TakesOurSubscription) {
  const std::string problem = ErrorOf([&] {
    cupti->cuptiUnsubscribe(cupti->Subscribe(
        [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
  });
  EXPECT_THAT(problem, Not(Says("INVALID_PARAMETER")));
}

TEST(CounterRefusals, SayHowToGetCounters) {
  EXPECT_THAT(ExplainRefusal(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES),
              Says("ERR_NVGPUCTRPERM", "root"));
  EXPECT_THAT(ExplainRefusal(CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES),
              Says("provider"));
  EXPECT_THAT(ExplainRefusal(CUPTI_ERROR_HARDWARE_BUSY), Says("DCGM"));
  EXPECT_THAT(ExplainRefusal(CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED), Says("whole GPU"));
  EXPECT_THAT(ExplainRefusal(CUPTI_ERROR_INVALID_PARAMETER), Not(Says("DCGM")));
}

}  // namespace
}  // namespace kernelgate::internal
