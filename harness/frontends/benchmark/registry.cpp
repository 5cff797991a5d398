#include "frontends/benchmark/registry.hpp"

#include <regex.h>

#include <cstdlib>
#include <memory>
#include <sstream>

#include "frontends/benchmark/library.hpp"
#include "frontends/exit.hpp"
#include "kernelgate/benchmark.hpp"
#include "kernelgate/detail/session.hpp"

namespace kernelgate {
namespace internal {
namespace {

std::vector<Registration*>& GpuRegistrations() {
  static auto& registrations = *new std::vector<Registration*>;
  return registrations;
}

// ClearRegisteredBenchmarks would leave our pointers dangling. It also destroys this disabled
// benchmark, which is never listed or run.
void ForgetWhenCleared() {
  const std::shared_ptr<void> guard(nullptr, [](void*) { GpuRegistrations().clear(); });
  ::benchmark::RegisterBenchmark("DISABLED_kernelgate", [guard](::benchmark::State&) {});
}

// Checked at exit, since under Google Benchmark's own main Measure may never be reached.
void RefuseStockMain() {
  const bool library_initialized =
      ::benchmark::BenchmarkReporter::Context::executable_name != nullptr;
  if (library_initialized && !Session::Get().started()) ExitInvalid(kStockMain);
}

void WatchForMisuse() {
  std::atexit(RefuseStockMain);
  ::benchmark::internal::GetAbortHandler() = [] {
    RefuseStockMain();
    ExitInvalid(
        "Google Benchmark refused a registration, as it says above. Beside OnGpu, leave out "
        "UseRealTime, MinTime and MinWarmUpTime; Options has MaxTime and WarmUp.");
  };
}

std::string FindMisuse(const std::string& full_name, std::size_t iterations_at) {
  const std::string tail = full_name.substr(iterations_at) + "/";
  if (!StartsWith(tail, "/iterations:1/")) {
    return "Iterations() is set after OnGpu, but Measure does the repeating. Remove it, and use "
           "Options::Samples if the number of calls matters.";
  }
  if (tail.find("/threads:") != std::string::npos &&
      tail.find("/threads:1/") == std::string::npos) {
    return "Threads() would open several measurements at once, whose work cannot be told apart. "
           "Remove it, and start the threads inside the body.";
  }
  if (full_name.find("/min_warmup_time:") != std::string::npos) {
    return "MinWarmUpTime() would repeat the whole measurement. Use Options::WarmUp instead.";
  }
  return "";
}

}  // namespace

std::vector<std::string> FullNames() {
  const Override listing(::benchmark::FLAGS_benchmark_list_tests, true);
  const Override no_file(::benchmark::FLAGS_benchmark_out, "");
  std::stringstream lines;
  std::ostringstream complaints;
  SilentReporter reporter;
  reporter.SetOutputStream(&lines);
  reporter.SetErrorStream(&complaints);
  const std::size_t count = ::benchmark::RunSpecifiedBenchmarks(&reporter, nullptr, "all");
  std::vector<std::string> names;
  for (std::string line; std::getline(lines, line);) names.push_back(line);
  if (names.size() != count) throw Error("A benchmark's name holds a line break. Remove it.");
  return names;
}

std::vector<Registered> ListBenchmarks() {
  // A registration does not tell its names, so ours are listed again with a mark in them.
  constexpr int kMark = 987654321;
  const std::string mark = "/iterations:" + std::to_string(kMark);
  const std::vector<std::string> names = FullNames();
  for (Registration* registration : GpuRegistrations()) registration->Iterations(kMark);
  const std::vector<std::string> marked = FullNames();
  for (Registration* registration : GpuRegistrations()) registration->Iterations(1);

  std::vector<Registered> all;
  for (std::size_t i = 0; i < names.size(); ++i) {
    Registered& registered = all.emplace_back(
        Registered{names[i], ShortBenchmarkName(names[i]), names[i] != marked[i], "", i});
    if (registered.on_gpu) registered.misuse = FindMisuse(names[i], marked[i].rfind(mark));
  }
  return all;
}

std::vector<Registered> Filter(const std::vector<Registered>& all, const std::string& filter,
                               Names names) {
  if (filter.empty() || filter == "all") return all;
  const bool negated = filter.front() == '-';
  // std::regex refuses a list of some thousand names.
  regex_t pattern;
  if (regcomp(&pattern, filter.substr(negated ? 1 : 0).c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    throw Error("The filter '" + filter +
                "' is not a regular expression. Write .* for any text, and \\ before ( or [.");
  }
  const std::unique_ptr<regex_t, void (*)(regex_t*)> owner(&pattern, regfree);
  std::vector<Registered> chosen;
  for (const Registered& registered : all) {
    const auto matches = [&](const std::string& name) {
      return regexec(&pattern, name.c_str(), 0, nullptr, 0) == 0;
    };
    const bool is_named = (names != Names::kFull && matches(registered.name)) ||
                          (names != Names::kShort && matches(registered.full_name));
    if (is_named != negated) chosen.push_back(registered);
  }
  return chosen;
}

std::string EscapeForFilter(const std::string& text) {
  constexpr std::string_view kSpecial = ".[\\()*+?{|^$";
  std::string escaped;
  for (const char c : text) {
    if (kSpecial.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace internal

void OnGpu(Registration* registration) {
  [[maybe_unused]] static const bool watching = (internal::WatchForMisuse(), true);
  if (internal::GpuRegistrations().empty()) internal::ForgetWhenCleared();
  internal::GpuRegistrations().push_back(registration);
  registration->UseManualTime()->Iterations(1);
}

}  // namespace kernelgate
