#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernelgate::internal {

inline constexpr const char* kStockMain =
    "These benchmarks run under Google Benchmark's own main, which would leave their limits "
    "unjudged. Remove BENCHMARK_MAIN() and link kernelgate::benchmark_main; or call "
    "kernelgate::Initialize and return kernelgate::RunBenchmarks().";

/// Names a file for the list of benchmarks, in the place of standard output.
inline constexpr const char* kListVariable = "KERNELGATE_LIST_FILE";

/// One benchmark with one set of arguments.
struct Registered {
  std::string full_name;  ///< Google Benchmark's.
  std::string name;       ///< Without the parts that OnGpu adds.
  bool on_gpu = false;
  std::string misuse;     ///< Why it cannot be measured as it is registered, if so.
  std::size_t place = 0;  ///< Among FullNames.
};

/// Every registered benchmark, in order. Needs no GPU.
std::vector<Registered> ListBenchmarks();

/// Google Benchmark's names for them. Throws Error.
std::vector<std::string> FullNames();

enum class Names : std::uint8_t { kShort, kFull, kEither };

/// Those whose name passes a --benchmark_filter. Throws Error.
std::vector<Registered> Filter(const std::vector<Registered>& all, const std::string& filter,
                               Names names);

/// A pattern that matches the text and nothing else.
std::string EscapeForFilter(const std::string& text);

}  // namespace kernelgate::internal
