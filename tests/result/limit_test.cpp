#include "result/limit.hpp"

#include "base/text.hpp"
#include "tests/support/matchers.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

TEST(Quantity, ReadsEveryKindOfUnit) {
  const std::vector<std::tuple<const char*, double, Unit>> cases = {
      {"12us", 12e-6, Unit::kSeconds},
      {" 1.5 ms ", 1.5e-3, Unit::kSeconds},
      {"12 \u00b5s", 12e-6, Unit::kSeconds},
      {"4MiB", 4194304, Unit::kBytes},
      {"4MB", 4e6, Unit::kBytes},
      {"80%", 80, Unit::kPercent},
      {"2 TB/s", 2e12, Unit::kBytesPerSecond},
      {"1e3", 1000, Unit::kNumber}};
  for (const auto& [text, value, unit] : cases) {
    EXPECT_DOUBLE_EQ(ParseQuantity(text).value, value) << text;
    EXPECT_EQ(ParseQuantity(text).unit, unit) << text;
  }
}

TEST(Quantity, IsWrittenWithAFittingPrefix) {
  EXPECT_EQ(Format(Seconds(5.104e-6)), "5.1 us");
  EXPECT_EQ(Format(Seconds(1e-6)), "1 us");
  EXPECT_EQ(Format(Seconds(0)), "0 ns");
  EXPECT_EQ(Format({1234567, Unit::kNumber}), "1234567");
  EXPECT_EQ(Format({3 << 20, Unit::kBytes}), "3 MiB");
}

TEST(Limit, HoldsExactlyAsItsOperatorSays) {
  const auto verdicts = [](const std::string& symbol) {
    const Limit limit = ParseLimit("gpu_time" + symbol + "4us");
    return std::vector{limit.HoldsFor(3999e-9), limit.HoldsFor(4000 * 1e-9),
                       limit.HoldsFor(4001e-9)};
  };
  EXPECT_THAT(verdicts("<"), ElementsAre(true, false, false));
  EXPECT_THAT(verdicts("<="), ElementsAre(true, true, false));
  EXPECT_THAT(verdicts("=="), ElementsAre(false, true, false));
  EXPECT_THAT(verdicts("!="), ElementsAre(true, false, true));
  EXPECT_THAT(verdicts(">="), ElementsAre(false, true, true));
  EXPECT_THAT(verdicts(">"), ElementsAre(false, false, true));
}

TEST(Limit, TakesASelectorWithAngleBrackets) {
  EXPECT_EQ(ParseLimit("kernel_time[gemm<float>*] <= 1ms").metric.text(),
            "kernel_time[gemm<float>*]");
}

TEST(Limit, NamesWhatIsWrongWithBadText) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"", "METRIC OP VALUE"},
      {"gpu_time 4us", "METRIC OP VALUE"},
      {"<= 4us", "METRIC OP VALUE"},
      {"gpu_time = 4us", "'=' is not a comparison"},
      {"gpu_time <=", "not a number"},
      {"gpu_time <= nan us", "not a number"},
      {"gpu_time <= 400", "such as 12 us"},
      {"gpu_time <= 4MiB", "wrong unit"},
      {"kernel_count <= 4us", "wrong unit"},
      {"gpu_time <= 1,5ms", "comma"},
      {"gpu_time <= 4 usec", "unknown unit 'usec'"},
      {"gpu_time >= -1us", "never negative"},
      {"1us <= gpu_time <= 4us", "several comparisons"},
      {"memcpy_count[x] == 0", "takes no [selector]"},
      {"kernel_count[x == 0", "malformed selector"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(ErrorOf([&] { ParseLimit(bad.first); }), Says("Bad limit", bad.first, bad.second));
  }
}

TEST(KernelName, IsDemangledUnlessItIsPlainC) {
  EXPECT_EQ(InternKernelName("_Z3addPKfi"), "add(float const*, int)");
  EXPECT_EQ(InternKernelName("f"), "f");
}

TEST(Glob, MatchesWholeNamesAndTakesBracketsAsText) {
  EXPECT_TRUE(MatchesGlob("Add/*", "Add/4/8"));
  EXPECT_TRUE(MatchesGlob("Add[1]/?", "Add[1]/4"));
  EXPECT_FALSE(MatchesGlob("Add", "Add/4"));
  EXPECT_FALSE(MatchesGlob("Add[1]", "Add1"));
}

TEST(KernelName, IsTheSameInEveryBuild) {
  for (const std::string hash : {"9abd307d_4_n_cu_11cd5a3a", "00000000_4_n_cu_ffffffff"}) {
    const std::string anonymous = "_ZN36_GLOBAL__N__" + hash + "4anonEPi";
    EXPECT_EQ(InternKernelName(anonymous), "(anonymous namespace)::anon(int*)");
    EXPECT_EQ(InternKernelName(("__nv_static_25__" + hash).append("_").append(anonymous)),
              InternKernelName(anonymous));
    EXPECT_THAT(std::string(InternKernelName("_Z4eachIZN34_INTERNAL_" + hash + "1hEvEUlRiE_EvT_")),
                AllOf(HasSubstr("void each<(anonymous namespace)::h()"), Not(HasSubstr("n_cu"))));
  }
  EXPECT_EQ(InternKernelName("_ZN3cub17CUB_300001_SM_7506detail11EmptyKernelIvEEvv"),
            "void cub::detail::EmptyKernel<void>()");
}

TEST(KernelName, IsReadableEvenWhereItIsTooLongToDemangle) {
  const std::string symbol = "_ZN7cutlass6KernelIJ" + std::string(2000, 'i') + "EEEvv";
  EXPECT_EQ(OutlineName(InternKernelName(symbol)), "cutlass::Kernel<...>");
}

}  // namespace
}  // namespace kernelgate::internal
