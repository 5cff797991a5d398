#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.hpp"
#include "bench/yardstick/sections.hpp"
#include "bench/yardstick/subjects.hpp"
#include "command/tools.hpp"

namespace yardstick {
namespace {

constexpr int kSmallBenchmarks = SMALL_BENCHMARK_COUNT;

class BatchProject {
 public:
  explicit BatchProject(const std::string& mode) {
    // The project builds nothing, so any program can stand in for a make that is not installed.
    const std::string output = kernelgate::internal::OutputOf(
        {"cmake", "-S", BATCH_PROJECT, "-B", build_, "-G", "Unix Makefiles",
         "-DCMAKE_MAKE_PROGRAM=true", fmt::format("-DCLI={}", KERNELGATE_CLI),
         fmt::format("-DPROGRAM={}", SMALL_BENCHMARKS), "-DMODE=" + mode});
    if (!kernelgate::internal::Has(output, "Build files have been written"))
      throw std::runtime_error(output + "cmake failed, or is not on PATH");
  }
  BatchProject(const BatchProject&) = delete;
  BatchProject& operator=(const BatchProject&) = delete;
  ~BatchProject() {
    std::error_code ignored;
    std::filesystem::remove_all(build_, ignored);
  }

  /// Throws unless all of them pass.
  Seconds TimeFirstTests(int tests) const {
    std::string output;
    const Seconds time = WallTime([&] {
      output = kernelgate::internal::OutputOf(
          {"ctest", "--test-dir", build_, "--output-on-failure", "-I", fmt::format("1,{}", tests)});
    });
    if (!kernelgate::internal::Has(output, "100% tests passed") ||
        !kernelgate::internal::Has(output, fmt::format(" out of {}\n", tests)))
      throw std::runtime_error(output + "ctest failed, or is not on PATH");
    return time;
  }

 private:
  std::string build_ =
      std::filesystem::temp_directory_path() / fmt::format("yardstick-{}-batch", getpid());
};

}  // namespace

void BatchSpeed(const std::vector<std::string>& arguments) {
  const int timed = arguments.empty() ? kSmallBenchmarks : std::stoi(arguments[0]);
  if (timed < 1 || timed > kSmallBenchmarks)
    throw std::runtime_error(fmt::format("give from 1 to {} tests to time", kSmallBenchmarks));
  const double batched = BatchProject("BATCH").TimeFirstTests(kSmallBenchmarks + 1).count();
  const double alone = BatchProject("").TimeFirstTests(timed).count() * kSmallBenchmarks / timed;
  fmt::print("ctest on {} benchmarks without BATCH: {:.1f} s{}\n", kSmallBenchmarks, alone,
             timed < kSmallBenchmarks ? fmt::format(", scaled from the first {}", timed) : "");
  fmt::print("With BATCH: {:.1f} s\n", batched);
  fmt::print("At least 10 times as quick: {:.1f} times, {}\n", alone / batched,
             Met(alone / batched >= 10));
}

}  // namespace yardstick
