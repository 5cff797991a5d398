// Recorded processes, drawn at random and put through the rerun loop of `kernelgate run`.

#include <cstdlib>
#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include "command/trial.hpp"
#include "gate/comparison.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

using Processes = std::vector<std::vector<Observation>>;  // The rows of each.

class Resampled final : public Trial {
 public:
  Resampled(const Processes& before, const Processes& after, std::mt19937& random)
      : recorded_{&before, &after}, random_(random) {
    // No count varied in the recording, and comparing them would be most of this test's time.
    policy_.rules = Rules({{"*", "*", {}, {}, {}, CountsHeldByDefault()}});
  }

  bool Run(const Rerun& rerun, std::size_t count) override {
    for (; count > 0; --count, ++pairs) {
      for (const std::size_t side : {0U, 1U}) {
        for (const Observation& row : recorded_.at(side)->at(random_() % recorded_[0]->size())) {
          if (rerun.cases && rerun.cases->count(row->name) == 0) continue;
          all_.at(side).judged.push_back({row, {}, pairs});
          if (!rerun.cases) whole_.at(side).judged.push_back({row, {}, pairs});
        }
      }
    }
    return true;
  }

  Report Judge(Runs runs) const override {
    const std::array<Report, 2>& sides = runs == Runs::kAll ? all_ : whole_;
    Report report = sides[1];
    CompareWithBaseline(sides[0], policy_, {Scope::Of::kOldProgram}, report);
    return report;
  }

  int pairs = 0;

 private:
  std::array<const Processes*, 2> recorded_;
  std::mt19937& random_;
  Policy policy_;
  std::array<Report, 2> all_;
  std::array<Report, 2> whole_;
};

class RecordedNoise : public FakeMeter {
 protected:
  using Tally = std::map<Change::Kind, int>;

  // Work on the GPU takes `factor` times as long as it did.
  Processes Read(const std::string& wanted, double factor = 1) {
    const Measurement shape = Take(Kernel(10us));
    Processes processes(40);
    std::ifstream file(SOURCE_DIR "/tests/gate/h200_processes.txt");
    for (std::string line; std::getline(file, line);) {
      std::istringstream words(line);
      std::string program;
      ObservationData seen = shape.seen;
      if (!(words >> program >> seen.name) || program != wanted) continue;
      for (std::vector<Observation>& rows : processes) {
        double on_gpu = 0;
        double on_host = 0;
        words >> on_gpu >> on_host;
        seen.times = {1us * on_gpu * factor, 1us * (on_host + on_gpu * (factor - 1))};
        seen.values = {{"gpu_time", seen.times->real.count()},
                       {"host_time", seen.times->cpu.count()}};
        seen.calls.clear();
        seen.gpu.value().breakdown.front().time = seen.times->real;
        rows.emplace_back(seen);
      }
    }
    return processes;
  }

  Tally Compare(const Processes& before, const Processes& after, int trials) {
    Tally tally;
    std::map<int, int> by_pairs;
    for (int i = 0; i < trials; ++i) {
      Resampled trial(before, after, random);
      trial.Run({}, kRunsForNoise);
      for (const Change& change : SettleTrial(trial, Design::kInTurns).changes)
        ++tally[change.kind];
      ++by_pairs[trial.pairs];
    }
    for (const auto& [kind, count] : tally) std::cout << count << " " << Name(kind) << "; ";
    std::cout << "trials by pairs: " << testing::PrintToString(by_pairs) << '\n';
    return tally;
  }

  // Some 100,000 rows, or as many times that as the variable says.
  void ExpectNoAlarm(const std::string& program, std::size_t rows) {
    const char* const scale = std::getenv("RECORDED_NOISE_SCALE");
    const int times = scale != nullptr ? std::stoi(scale) : 1;
    const Processes processes = Read(program);
    ASSERT_EQ(processes[0].size(), rows);
    Tally tally = Compare(processes, processes, times * (100'000 / static_cast<int>(rows) + 1));
    EXPECT_LE(tally[Change::Kind::kRegressed] + tally[Change::Kind::kBetter], times);
  }

  std::mt19937 random{1};
};

TEST_F(RecordedNoise, OfSteadyRowsRaisesAtMostOneAlarmIn100000) { ExpectNoAlarm("steady", 120); }

TEST_F(RecordedNoise, OfNoisyRowsRaisesAtMostOneAlarmIn100000) { ExpectNoAlarm("noisy", 33); }

TEST_F(RecordedNoise, HidesAtMostOneIn100SlowdownsOfThreePercent) {
  EXPECT_GE(Compare(Read("steady"), Read("steady", 1.03), 25)[Change::Kind::kRegressed],
            0.99 * 25 * 120);
}

}  // namespace
}  // namespace kernelgate::internal
