#include <algorithm>
#include <cmath>
#include <random>

#include "base/statistics.hpp"
#include "formats/limits_file.hpp"
#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"
#include "gate/shift.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

// Each test draws its cases from one fixed seed.
class Property : public FakeMeter {
 protected:
  static constexpr int kCases = 2000;

  std::size_t Below(std::size_t limit) { return random() % limit; }

  std::vector<double> Values() {
    std::vector<double> values(1 + Below(40));
    for (double& value : values) value = std::lognormal_distribution<double>(-10, 1)(random);
    return values;
  }

  std::string Damaged(std::string text) {
    const std::string_view spares = "\"'[]{}:,-*&<=!\n\t 0.e\\\xFF";
    for (std::size_t edits = 1 + Below(3); edits > 0 && !text.empty(); --edits) {
      text.replace(Below(text.size()), Below(3) == 0 ? Below(20) : 0, Below(2),
                   spares[Below(spares.size())]);
    }
    return text;
  }

  // Anything but our own Error fails the test. Returns how many were refused.
  template <typename Parse>
  int RefusalsOf(const std::string& text, Parse parse) {
    int refused = 0;
    for (int i = 0; i < kCases; ++i) {
      if (ErrorOf([&] { parse(Damaged(text)); }) != "nothing was thrown") ++refused;
    }
    return refused;
  }

  std::mt19937 random{20261225};
};

TEST_F(Property, ALimitReadsBackWhatWasWrittenAndSplitsTheNumbersInTwo) {
  for (int i = 0; i < kCases; ++i) {
    const double bound = Values()[0];
    const std::string written = Format({bound, Unit::kSeconds}, 15);
    const Limit at_most = ParseLimit("gpu_time" + std::string(Below(3), ' ') + "<=" + written);
    ASSERT_NEAR(at_most.bound.value / bound, 1, 1e-13) << written;
    const double value = Below(2) == 0 ? at_most.bound.value : Values()[0];
    ASSERT_NE(at_most.HoldsFor(value), ParseLimit("gpu_time > " + written).HoldsFor(value));
  }
}

TEST_F(Property, DamagedTextIsReadOrRefusedWithAMessage) {
  const Report report = ReportOf({Under(Take(Kernel(5us), Options().Samples(2)), "gpu_time < 1s")});
  EXPECT_GT(RefusalsOf("kernel_time[*a<b>*] <= 1.5 ms", ParseLimit), kCases / 10);
  EXPECT_GT(
      RefusalsOf("rules:\n  - match: \"A/*\"\n    tolerance: 5%\n    limits: [gpu_time < 4us]\n",
                 [](const std::string& text) { ParseRules(text, "f"); }),
      kCases / 10);
  EXPECT_GT(RefusalsOf(ResultJson(report), ParseResult), kCases / 10);
  EXPECT_GT(
      RefusalsOf(
          R"({"context": {"executable": "a"}, "benchmarks": [{"name": "A_mean", "run_type": "aggregate", "real_time": NaN, "time_unit": "us"}]})",
          ParseResult),
      kCases / 10);
  EXPECT_GT(
      RefusalsOf(
          R"({"devices": [{"id": 0, "name": "G"}], "benchmarks": [{"name": "b", "states": {"s": {"device": 0, "summaries": {}}}}]})",
          ParseResult),
      kCases / 10);
}

TEST_F(Property, AResultCutAnywhereIsRefusedAndAWholeOneComesBackTheSame) {
  Report report;
  report.date = "2026-01-01";
  for (int i = 0; i < 3; ++i) {
    report.judged.push_back(
        JudgeMeasurement(Take(Kernel(Nanoseconds(1000 + Below(99999))), Options().Samples(3)),
                         {"row" + std::to_string(i)}, {}));
  }
  const std::string text = ResultJson(report);
  EXPECT_EQ(ResultJson(ParseResult(text)), text);
  for (std::size_t size = 1; size + 1 < text.size(); size += 1 + Below(9)) {
    ASSERT_THAT(ErrorOf([&] { ParseResult(text.substr(0, size)); }), Says("cut off")) << size;
  }
}

TEST_F(Property, TheInterquartileMeanLiesAmongTheValuesWhateverTheirOrderAndScale) {
  for (int i = 0; i < kCases; ++i) {
    std::vector<double> values = Values();
    const double mean = InterquartileMean(values);
    ASSERT_THAT(mean, AllOf(testing::Ge(Quantile(values, 0)), testing::Le(Quantile(values, 1))));
    std::shuffle(values.begin(), values.end(), random);
    for (double& value : values) value *= 4;
    ASSERT_DOUBLE_EQ(InterquartileMean(values), 4 * mean);
  }
}

TEST_F(Property, TheSameOrFasterNeverRegressesAndSlowerNeverRecovers) {
  for (int i = 0; i < kCases; ++i) {
    const std::vector<double> before = Values();
    const auto kind_at = [&](double factor) {
      std::vector<double> after = before;
      for (double& value : after) value *= factor;
      return FindShift({MetricRuns::Kind::kLevel, kToleranceOfTime, before, after},
                       Design::kInTurns)
          .kind;
    };
    const double factor = std::uniform_real_distribution<double>(1, 5)(random);
    ASSERT_EQ(kind_at(1), Change::Kind::kSame);
    ASSERT_LE(kind_at(1 / factor), Change::Kind::kUnsure);
    ASSERT_GE(kind_at(1.5 * factor), kind_at(factor));
  }
}

}  // namespace
}  // namespace kernelgate::internal
