#include "kernelgate/memory.hpp"

#include <deque>
#include <sstream>

#include "formats/console_row.hpp"
#include "formats/reports.hpp"
#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"
#include "gate/baseline.hpp"
#include "gate/comparison.hpp"
#include "gpu/memory_sources.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::uint64_t kMebi = 1 << 20;

class Memory : public FakeMeter {
 protected:
  Body Scratch(std::uint64_t bytes, bool frees = true) {
    return [this, bytes, frees] {
      const std::uint64_t scratch = gpu.Malloc(bytes);
      gpu.Launch("kernel", 50us);
      if (frees) gpu.Free(scratch);
    };
  }

  Report Runs(const std::function<Measurement()>& measure) {
    Report report;
    for (int run = 0; run < 3; ++run)
      report.judged.emplace_back(JudgeMeasurement(measure(), {"A"}, {})).process = run;
    return ParseResult(ResultJson(report));
  }

  Change Against(const std::function<Measurement()>& before,
                 const std::function<Measurement()>& after) {
    Report old = Runs(before);
    const Report baseline = ParseResult(ResultJson(ReportOf(MakeBaselineRows({}, old))));
    Report report = Runs(after);
    CompareWithBaseline(baseline, {}, {Scope::Of::kOwnExecutables}, report);
    return report.changes.at(0);
  }

  Change Against(const Body& before, const Body& after) {
    return Against(std::function([&] { return Take(before); }),
                   std::function([&] { return Take(after); }));
  }
};

TEST_F(Memory, PeaksWithWhatTheFirstCallKeepsButNotWithWhatItOnlyTries) {
  bool is_first = true;
  const Measurement m = Take([&] {
    if (std::exchange(is_first, false)) {
      gpu.Free(gpu.Malloc(900 * kMebi));
      gpu.Malloc(8 * kMebi);
    }
    Scratch(kMebi)();
  });
  EXPECT_EQ(Value(m, "peak_bytes"), 9 * kMebi);
  EXPECT_EQ(Value(m, "leaked_bytes"), 0);
  EXPECT_THAT(Under(m, "peak_bytes <= 2MiB").Problems(),
              ElementsAre(testing::ContainsRegex("1 x 8 MiB.*1 x 1 MiB")));
  EXPECT_EQ(Value(Take(Kernel(5us)), "peak_bytes"), 0);
  EXPECT_FALSE(ProcessLedger().is_watching());
}

TEST_F(Memory, ThatEveryCallLeavesFailsUnlessALimitAllowsIt) {
  const Measurement m = Take(Scratch(64 << 10, false));
  EXPECT_EQ(Value(m, "leaked_bytes"), 64 << 10);
  EXPECT_EQ(Value(m, "peak_bytes"), 2 * (64 << 10));
  EXPECT_THAT(JudgeMeasurement(m, {"A"}, {}).Problems(),
              ElementsAre(Says("leaked_bytes 64 KiB", " x 64 KiB")));
  const Measurement allowed =
      Take(Scratch(64 << 10, false), Options().Limit("leaked_bytes < 1MiB"));
  EXPECT_EQ(JudgeMeasurement(allowed, {"A"}, {}).verdict(), Verdict::kPass);
}

TEST_F(Memory, ThatWouldExhaustTheGpuStopsTheSampling) {
  for (const std::uint64_t free_bytes : {80'000 * kMebi, 700 * kMebi}) {
    gpu.free_bytes = free_bytes;
    const Measurement m = Take([&] {
      ASSERT_GE(gpu.free_bytes, 300 * kMebi);
      gpu.free_bytes -= 300 * kMebi;
      Scratch(300 * kMebi, false)();
    });
    EXPECT_TRUE(m.Ended(Failure::Kind::kFailed));
    EXPECT_THAT(Reason(m), Says("leaks", " x 300 MiB"));
    EXPECT_LE(free_bytes - gpu.free_bytes, 3000 * kMebi);
  }
}

TEST_F(Memory, ThatTakesTurnsOrThatResetFreesIsNoLeak) {
  std::deque<std::uint64_t> ring;
  const auto keep = [&](std::size_t most) {
    for (; ring.size() > most; ring.pop_front()) gpu.Free(ring.front());
  };
  const Body adds = [&] {
    ring.push_back(gpu.Malloc(kMebi));
    gpu.Launch("kernel", 50us);
  };
  const Measurement turns = Take([&] {
    adds();
    keep(3);
  });
  EXPECT_EQ(Value(turns, "leaked_bytes"), 0);
  EXPECT_EQ(Value(turns, "peak_bytes"), 4 * kMebi);
  const Measurement reset = Take(adds, Options().Reset([&] {
    keep(0);
    gpu.Free(gpu.Malloc(50 * kMebi));
  }));
  EXPECT_EQ(Value(reset, "leaked_bytes"), 0);
  EXPECT_EQ(Value(reset, "peak_bytes"), kMebi);
}

TEST_F(Memory, OfAFewLargeBuffersThatTakeTurnsIsNotStopped) {
  gpu.free_bytes = 80'000 * kMebi;
  std::deque<std::uint64_t> buffers;
  const Measurement m = Take([&] {
    buffers.push_back(gpu.Malloc(512 * kMebi));
    gpu.Launch("kernel", 50us);
    if (buffers.size() <= 4) return;
    gpu.Free(buffers.front());
    buffers.pop_front();
  });
  EXPECT_EQ(Value(m, "leaked_bytes"), 0);
}

TEST_F(Memory, ThatTheFirstCallFreesOfOlderTensorsHidesNoScratch) {
  bool is_first = true;
  const Measurement m = Take([&] {
    if (std::exchange(is_first, false))
      ProcessLedger().Free(MemoryLedger::Source::kPool, 1, 1000 * kMebi);
    Scratch(100 * kMebi)();
  });
  EXPECT_EQ(Value(m, "peak_bytes"), 100 * kMebi);
}

TEST_F(Memory, OfAPoolIsWhatItHandsOut) {
  const Measurement m = TraceOnce([&] {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* const arena = reinterpret_cast<const char*>(gpu.Malloc(1024 * kMebi));
    gpu.Free(gpu.Malloc(3 * kMebi));
    OnAllocate(arena, 2 * kMebi);
    OnAllocate(arena + 2 * kMebi, 5 * kMebi);
    OnFree(arena);
    gpu.Launch("kernel", 5us);
  });
  EXPECT_EQ(Value(m, "peak_bytes"), 7 * kMebi);
  EXPECT_EQ(Value(m, "leaked_bytes"), 5 * kMebi);
}

TEST_F(Memory, ThatCannotBeSeenIsAbsent) {
  const Measurement m = Take([&] {
    NoteUnknownMemory("It is hidden.");
    Scratch(kMebi)();
  });
  EXPECT_THAT(Under(m, "peak_bytes < 1GiB").Problems(), ElementsAre(Says("It is hidden.")));
}

TEST_F(Memory, OfEachRivalIsItsOwnAndShownBesideItsTime) {
  const Measurement m = Take(Scratch(kMebi), Options().Versus("plain", Scratch(6 * kMebi)));
  const Judged row = JudgeMeasurement(m, {"A"}, {});
  std::ostringstream text;
  PrintRow(row, text);
  EXPECT_THAT(text.str(), Says("peak 1 MiB", "over plain, which takes 50 us and 6 MiB"));
  for (const auto write : {MarkdownReport, HtmlReport, CsvReport, JunitReport})
    EXPECT_THAT(write(ReportOf({row})), Says("peak_bytes"));
}

TEST_F(Memory, FailsAgainstABaselineHoweverMuchTimeItSaves) {
  const Change leak = Against(Scratch(64 << 10), Scratch(64 << 10, false));
  EXPECT_EQ(leak.kind, Change::Kind::kRegressed);
  EXPECT_THAT(leak.CauseLines(), Contains(Says("64 KiB of device memory leak", " x 64 KiB")));
  EXPECT_THAT(Against(Scratch(kMebi), Scratch(1024 * kMebi)).CauseLines(),
              ElementsAre(Says("device memory peaks at 1 GiB: 1 x 1 GiB")));
  EXPECT_EQ(Against(Scratch(kMebi), Scratch(2 * kMebi)).kind, Change::Kind::kSame);
  EXPECT_EQ(Against(Scratch(100 * kMebi), Scratch(105 * kMebi)).kind, Change::Kind::kSame);
  EXPECT_EQ(Against(Scratch(100 * kMebi), Scratch(106 * kMebi)).kind, Change::Kind::kRegressed);
}

TEST_F(Memory, ThatALibrarySetsUpMayLandInAnyRow) {
  const auto with_set_up = [&](std::uint64_t own, std::uint64_t set_up) {
    return std::function([this, own, set_up] {
      Measurement m = Take(Scratch(own + set_up));
      if (set_up > 0) m.seen.values["set_up_bytes"] = static_cast<double>(set_up);
      return m;
    });
  };
  EXPECT_EQ(Against(with_set_up(kMebi, 0), with_set_up(kMebi, 32 * kMebi)).kind,
            Change::Kind::kSame);
  EXPECT_EQ(Against(with_set_up(kMebi, 32 * kMebi), with_set_up(9 * kMebi, 0)).kind,
            Change::Kind::kRegressed);
}

}  // namespace
}  // namespace kernelgate::internal
