#include <fmt/format.h>

#include <filesystem>
#include <random>

#include "base/files.hpp"
#include "base/text.hpp"
#include "bench/yardstick/scratch_file.hpp"
#include "bench/yardstick/sections.hpp"
#include "bench/yardstick/subjects.hpp"
#include "command/tools.hpp"
#include "formats/json_text.hpp"
#include "formats/result_file.hpp"
#include "measure/conclusion.hpp"

namespace yardstick {
namespace {

using namespace kernelgate::internal;  // NOLINT(google-build-using-namespace)

// Rows as a run on a GPU writes them, with 60 samples of two kernels and a copy.
std::string SyntheticResult(int rows, unsigned seed) {
  std::mt19937 random(seed);
  Evidence evidence;
  evidence.gpu = {"GPU", "9.0", 1e12, ""};
  evidence.sm_clocks = {2e9};
  for (int i = 0; i < 60; ++i) {
    Sample& sample = evidence.samples.emplace_back();
    for (const char* name : {"", "first(float const*, float*, int)", "second(float*)"}) {
      DeviceRecord record;
      record.kind =
          *name == '\0' ? kernelgate::ActivityKind::kCopy : kernelgate::ActivityKind::kKernel;
      record.name = name;
      record.start = Nanoseconds(1);
      record.end = Nanoseconds(10'000 + random() % 100);
      if (i == 0) evidence.log.steps.push_back({record, {}});
      sample.host_time = sample.span_time = sample.gpu_time +=
          sample.work.emplace_back(WorkOf(record)).time;
    }
  }
  Measurement measurement = Conclude(evidence);
  measurement.Apply({});
  Report report;
  for (int i = 0; i < rows; ++i)
    report.judged.push_back({Observe(measurement.seen, {fmt::format("Family{}/{}", i / 10, i)})});
  return ResultJson(report);
}

}  // namespace

void TimeToVerdict() {
  std::string output;
  const Seconds time = WallTime([&] {
    output = OutputOf({KERNELGATE_CLI, "run", "--no-explain", "--against", UNPLANTED, "--", PLANTED,
                       "--benchmark_filter=Larger"});
  });
  if (!Has(output, "Compared: 14 regressed")) throw std::runtime_error(output);
  fmt::print("14 rows with half as much work again fail in at most 5 s: {:.1f} s, {}\n",
             time.count(), Met(time.count() <= 5));
}

void InstructionGate() {
  constexpr int kRuns = 20;
  const ScratchFile baseline("baseline");
  const auto run = [&](const char* program, const char* flag) {
    return OutputOf({KERNELGATE_CLI, "run", flag, "--baseline", baseline.path(), "--", program,
                     "--benchmark_filter=Counted"});
  };
  if (const std::string output = run(UNPLANTED, "--update-baseline"); !Has(output, "Updated"))
    throw std::runtime_error(output);
  int passed = 0;
  for (int i = 0; i < kRuns; ++i)
    passed += Has(run(UNPLANTED, "--strict"), "kernelgate: pass.") ? 1 : 0;
  fmt::print("The unchanged kernel passes {} times of {}, {}\n", passed, kRuns,
             Met(passed == kRuns));
  const std::string output = run(PLANTED, "--strict");
  const std::size_t failure = output.find("Counted: instructions");
  fmt::print("1% more instructions fail the gate: {}\n{}", Met(failure != std::string::npos),
             output.substr(failure != std::string::npos ? failure : 0));
}

void CompareSpeed() {
  for (const int rows : {10'000, 100'000}) {
    const ScratchFile old_file("old");
    const ScratchFile new_file("new");
    WriteAtomically(old_file.path(), SyntheticResult(rows, 1));
    WriteAtomically(new_file.path(), SyntheticResult(rows, 2));
    std::string output;
    const Seconds time = WallTime([&] {
      output = OutputOf({KERNELGATE_CLI, "compare", old_file.path(), new_file.path()});
    });
    if (output.find(fmt::format("Compared: {} same", rows)) == std::string::npos)
      throw std::runtime_error(output);
    fmt::print("compare on {} rows a side ({} MB each): {:.2f} s\n", rows,
               std::filesystem::file_size(new_file.path()) / 1'000'000, time.count());
  }
}

void CheckSpeed() {
  const ScratchFile result("result");
  const ScratchFile limits("limits");
  // `rules` of the rows get a rule of their own.
  const auto time_check = [&](int rows, int rules) {
    Json benchmarks = Json::array();
    Json rule_list = {{{"match", "*"}, {"limits", {"real_time < 2s"}}}};
    for (int i = 0; i < rows; ++i) {
      const std::string name = fmt::format("Family{}/{}", i, i % 10);
      benchmarks.push_back({{"name", name}, {"real_time", 5}, {"cpu_time", 5}});
      if (i < rules)
        rule_list.push_back(
            {{"match", fmt::format("Family{}/*", i)}, {"limits", {"real_time < 1s"}}});
    }
    WriteAtomically(result.path(), Dump({{"benchmarks", benchmarks}}));
    WriteAtomically(limits.path(), Dump({{"rules", rule_list}}));  // JSON is YAML too.
    std::string output;
    const Seconds time = WallTime([&] {
      output = OutputOf({KERNELGATE_CLI, "check", result.path(), "--limits", limits.path()});
    });
    if (!Has(output, fmt::format("{} pass. {} limits", rows, rows + rules)))
      throw std::runtime_error(output);
    fmt::print("check on {} Google Benchmark rows with {} rules: {:.2f} s\n", rows, rules + 1,
               time.count());
  };
  for (const int rows : {50'000, 400'000}) time_check(rows, 0);
  for (const int rows : {1'250, 10'000}) time_check(rows, rows);
}

}  // namespace yardstick
