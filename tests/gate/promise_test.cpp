// What cannot be trusted never passes: properties of generated rows, rules and baselines.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "formats/json_text.hpp"
#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"
#include "gate/baseline.hpp"
#include "gate/comparison.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

// What a generated body does. Two measurements of one recipe differ only by noise.
struct Recipe {
  int micros = 0;
  int copies = 0;
  int rare_every = 0;  // A further kernel runs in one of so many calls; never if 0.
  double bias = 0;
  bool in_graph = false;
  bool waits = false;
  bool traced_once = false;
};

// The parameter is the seed.
class Promise : public FakeMeter, public testing::WithParamInterface<unsigned> {
 protected:
  int Below(int limit) { return std::uniform_int_distribution<int>(0, limit - 1)(random); }
  bool OneIn(int cases) { return Below(cases) == 0; }
  template <typename Items>
  auto AnyOf(const Items& items) {
    return *std::next(items.begin(), Below(static_cast<int>(items.size())));
  }

  Recipe AnyRecipe() {
    return {20 + Below(200), Below(3), OneIn(3) ? 2 + Below(6) : 0, OneIn(3) ? 0.3 : 0, OneIn(4),
            OneIn(3),        OneIn(4)};
  }

  Measurement Cook(const Recipe& recipe) {
    int call = 0;
    const Body body = [&] {
      gpu.ranges = {"step"};
      gpu.Launch("main", 1us * recipe.micros + 1ns * Below(100),
                 {recipe.bias, 1, recipe.in_graph, {32, 0, 64}});
      gpu.ranges = {};
      gpu.Launch("second", 3us + 1ns * Below(900));
      if (recipe.rare_every > 0 && ++call % recipe.rare_every == 0) gpu.Launch("rare", 7us);
      for (int i = 0; i < recipe.copies; ++i) gpu.Copy(Direction::kDeviceToHost, 64, 2us);
      if (recipe.waits) gpu.Wait();
    };
    return recipe.traced_once ? TraceOnce(body) : Take(body, Options().Samples(12).WarmUp(0s));
  }

  // Some have a neighbour, or lose records.
  Measurement CookWithTrouble(const Recipe& recipe) {
    if (OneIn(4)) gpu.Share(0, 77);
    const Measurement measurement = OneIn(10) ? Take([&] { gpu.dropped = 1; }) : Cook(recipe);
    gpu.SetProcesses(0, {});
    return measurement;
  }

  static Judged RowOf(const Measurement& measurement, const Gate& gate = {}, int process = 0) {
    Judged judged = JudgeMeasurement(
        measurement, CaseWithCounters("A", {{"bytes_per_second", 4e11}, {"own", -2}}), gate);
    judged.process = process;
    return judged;
  }

  // With a bound near the value, where there is one, so that every verdict comes up.
  Limit AnyLimit(const ObservationData& seen) {
    const Metric metric(OneIn(2)   ? AnyOf(selected)
                        : OneIn(2) ? AnyOf(plain)
                                   : std::string("gpu_time"));
    const std::optional<Reading> reading = metric.TryRead(seen);
    const double bound = (reading ? reading->value : 1) *
                         AnyOf(std::array{0.0, 0.5, 0.9, 1.0, 1.1, 2.0}) *
                         (metric.unit() == Unit::kSeconds ? 1.001 : 1);
    return ParseLimit(metric.text() + AnyOf(std::array{"<", "<=", "==", "!=", ">=", ">"}) +
                      Format({bound, metric.unit()}, 9));
  }

  Policy AnyPolicy() {
    Policy policy;
    if (OneIn(2)) policy.rules = Rules({{"*", "*", {}, {}, {Metric(AnyOf(compared))}}});
    return policy;
  }

  static Report Stored(const Report& report) { return ParseResult(ResultJson(report)); }

  static Report Compared(const Report& baseline, const Policy& policy, Report report) {
    CompareWithBaseline(baseline, policy, {Scope::Of::kAllExecutables}, report);
    return report;
  }

  // Each copy of a file with one of the row's measured values removed or spoilt. A copy that is
  // refused is left out, as refusing is the worst verdict.
  static std::map<std::string, Report> SpoiltCopies(const Report& report,
                                                    Context context = Context::kIncluded) {
    const Parsed file = ParseJson(ResultJson(report, context));
    std::map<std::string, Report> copies;
    if (file["benchmarks"].empty()) return copies;
    for (const auto& [key, value] : file["benchmarks"][0].items()) {
      if (!value.is_number()) continue;
      for (const Parsed& spoilt :
           {Parsed(Parsed::value_t::discarded), Parsed(), Parsed(-1), Parsed("text")}) {
        if (key == "own" && spoilt == -1) continue;  // It is a fair value for the user's counter.
        Parsed copy = file;
        Parsed& row = copy["benchmarks"][0];
        spoilt.is_discarded() ? static_cast<void>(row.erase(key))
                              : static_cast<void>(row[key] = spoilt);
        ErrorOf([&, name = key] {
          copies.emplace(name + " as " + spoilt.dump(), ParseResult(copy.dump()));
        });
      }
    }
    return copies;
  }

  const std::vector<std::string> plain = {
      "span_time",     "host_time",        "kernel_time",      "kernel_count", "d2h_bytes",
      "memset_time",   "sync_count",       "kernel_registers", "real_time",    "cpu_time",
      "bandwidth_pct", "bytes_per_second", "noise_pct",        "samples",      "instructions",
      "own",           "misspelt"};
  const std::vector<std::string> selected = {
      "kernel_time[rare]", "kernel_count[rare]",     "kernel_time[main]",
      "kernel_time[*a*]",  "kernel_count[*a*]",      "kernel_count[none]",
      "kernel_time[none]", "kernel_registers[main]", "range_time[step]"};
  const std::vector<std::string> compared = {"host_time",        "span_time",
                                             "sync_count",       "kernel_time[main]",
                                             "range_time[step]", "bytes_per_second"};
  std::mt19937 random{GetParam()};
};

TEST_P(Promise, JudgingLiveEqualsJudgingTheStoredFile) {
  for (int i = 0; i < 30; ++i) {
    const Measurement measurement = CookWithTrouble(AnyRecipe());
    const Judged stored = Stored(ReportOf({RowOf(measurement)})).judged.at(0);
    for (int j = 0; j < 20; ++j) {
      const Gate gate{{AnyLimit(*stored.observation)}};
      Judged later = stored;
      Judge({}, gate, later);
      const Judged live = RowOf(measurement, gate);
      ASSERT_EQ(later.verdict(), live.verdict())
          << gate.limits[0].text << testing::PrintToString(later.Problems())
          << testing::PrintToString(live.Problems());
    }
  }
}

TEST_P(Promise, ComparingLiveEqualsComparingTheStoredFiles) {
  for (int i = 0; i < 30; ++i) {
    const Recipe recipe = AnyRecipe();
    const Report before = ReportOf({RowOf(CookWithTrouble(recipe))});
    const Report after = ReportOf({RowOf(CookWithTrouble(OneIn(2) ? recipe : AnyRecipe()))});
    const Policy policy = AnyPolicy();
    ASSERT_EQ(Compared(Stored(before), policy, Stored(after)).Overall(),
              Compared(before, policy, after).Overall())
        << i;
  }
}

TEST_P(Promise, RemovingOrSpoilingAValueNeverImprovesALimitsVerdict) {
  for (int i = 0; i < 3; ++i) {
    const Judged whole = RowOf(Cook(AnyRecipe()));
    const std::map<std::string, Report> copies = SpoiltCopies(ReportOf({whole}));
    ASSERT_GT(copies.size(), 50);
    for (int j = 0; j < 40; ++j) {
      const Limit limit = AnyLimit(*whole.observation);
      const Verdict verdict = CheckLimit(limit, *whole.observation).verdict;
      for (const auto& [damage, copy] : copies) {
        Judged spoilt = copy.judged.at(0);
        Judge({limit}, {}, spoilt);
        ASSERT_GE(spoilt.verdict(), verdict) << limit.text << " with " << damage;
      }
    }
  }
}

TEST_P(Promise, RemovingOrSpoilingAValueOfEitherSideNeverImprovesAComparison) {
  for (int i = 0; i < 3; ++i) {
    const Recipe recipe = AnyRecipe();
    Recipe worse = recipe;
    *AnyOf(std::array{&worse.micros, &worse.copies}) += 30;
    const Report before = ReportOf({RowOf(Cook(recipe))});
    const Report after = ReportOf({RowOf(Cook(worse))});
    const Policy policy = AnyPolicy();
    const Verdict verdict = Compared(before, policy, after).Overall();
    ASSERT_GT(verdict, Verdict::kPass);
    for (const auto& [damage, copy] : SpoiltCopies(before))
      ASSERT_GE(Compared(copy, policy, after).Overall(), verdict) << "the baseline's " << damage;
    for (const auto& [damage, copy] : SpoiltCopies(after))
      ASSERT_GE(Compared(before, policy, copy).Overall(), verdict) << damage;
  }
}

TEST_P(Promise, AnUpdateNeverLeavesABaselineWeaker) {
  const Recipe recipe = AnyRecipe();
  const Policy policy = AnyPolicy();
  Recipe slower = recipe;
  slower.micros *= 10;
  Recipe with_copy = recipe;
  ++with_copy.copies;
  const auto runs_of = [&](const std::function<Measurement()>& measure) {
    return ReportOf({RowOf(measure(), {}, 0), RowOf(measure(), {}, 1), RowOf(measure(), {}, 2)});
  };

  Report baseline;
  for (int update = 0; update < 12; ++update) {
    Report report = runs_of([&] { return update == 0 ? Cook(recipe) : CookWithTrouble(recipe); });
    if (update > 0 && OneIn(3)) {
      const std::string lost = OneIn(2) ? "kernel_count" : AnyOf(compared);
      report.judged[1] = Altered(report.judged[1], [&](auto& seen) { seen.values.erase(lost); });
    }
    baseline.judged =
        UpdatedBaseline(baseline.judged, MakeBaselineRows(policy, report), policy, report);
    baseline = ParseResult(ResultJson(baseline, Context::kLeftOut));
    EXPECT_LE(Compared(baseline, policy, runs_of([&] { return Cook(recipe); })).Overall(),
              Verdict::kUnsure)
        << update;
    for (const Recipe& worse : {slower, with_copy})
      ASSERT_EQ(Compared(baseline, policy, runs_of([&] { return Cook(worse); })).Overall(),
                Verdict::kFail)
          << update;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Promise, testing::Range(1U, 7U));

}  // namespace
}  // namespace kernelgate::internal
