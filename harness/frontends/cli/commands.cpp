#include "frontends/cli/commands.hpp"

#include <iostream>

#include "base/files.hpp"
#include "command/counter_list.hpp"
#include "command/doctor.hpp"
#include "command/gated_run.hpp"
#include "command/program.hpp"
#include "command/stored_results.hpp"
#include "formats/console.hpp"
#include "formats/reports.hpp"
#include "formats/result_file.hpp"
#include "frontends/cli/arguments.hpp"
#include "session/ctest_gpu.hpp"
#include "session/harness.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;
using Command = Arguments::Command;

// What the harness's own flags would be.
std::vector<std::string> GpuFlags(const Arguments& arguments) {
  std::vector<std::string> flags;
  flags.reserve(arguments.limits.size());
  for (const std::string& limit : arguments.limits) flags.push_back("--gpu_limit=" + limit);
  for (const std::string& file : arguments.limits_files) {
    flags.push_back("--gpu_limits=" + (file.empty() ? "" : fs::absolute(file).string()));
  }
  if (arguments.required) flags.emplace_back("--gpu_required");
  if (arguments.allow_idle) flags.emplace_back("--gpu_allow_idle_processes");
  return flags;
}

Settings SettingsOf(const Arguments& arguments) {
  std::vector<std::string> flags = GpuFlags(arguments);
  if (arguments.out) flags.push_back("--gpu_out=" + *arguments.out);
  if (arguments.timeline) flags.push_back("--gpu_timeline=" + *arguments.timeline);
  if (arguments.device) flags.push_back("--gpu_device=" + *arguments.device);
  try {
    return ParseSettings(flags);
  } catch (const Error& error) {
    // The user wrote the flag without its prefix.
    const std::string message = error.what();
    throw Error(message.rfind("--gpu_", 0) == 0 ? "--" + message.substr(6) : message);
  }
}

Policy PolicyOf(const Arguments& arguments, const Settings& settings) {
  Policy policy{{}, settings.gate.rules, arguments.accept, arguments.ignore_missing};
  if (arguments.tolerance) policy.tolerance = ParseTolerance(*arguments.tolerance);
  return policy;
}

void RefuseToOverwriteInput(const Arguments& arguments, const Settings& settings) {
  std::vector<std::string> inputs = arguments.paths;
  if (arguments.command == Command::kRun) inputs = {inputs[0], arguments.baseline.value_or("")};
  std::error_code ignored;
  for (const std::string& input : inputs) {
    if (settings.out && fs::equivalent(input, *settings.out, ignored)) {
      throw Error("The result file would be written over or into '" + input +
                  "'. Give --out another.");
    }
  }
}

Report Run(const Arguments& arguments, const Settings& settings, const Policy& policy) {
  GatedRun run{{arguments.paths, GpuFlags(arguments), {}, arguments.name, false},
               policy,
               arguments.runs,
               arguments.baseline,
               arguments.update_baseline,
               arguments.against};
  if (arguments.timeout) run.request.timeout = ParseDuration(*arguments.timeout);
  if (arguments.against) RefuseSource(*arguments.against);
  ClaimCTestGpu();
  CatchInterrupts();
  Report report = RunGated(run, Harness::Get().gpu(), settings);
  // A program that is linked to the harness has shown its own rows.
  for (const Row& row : report.rows) {
    if (!row.gpu || !row.gpu->of_program) continue;
    PrintRow(row, std::cerr);
    PrintMeasurementsForCDash(row, std::cerr);
  }
  return report;
}

int Judge(const Arguments& arguments, const Settings& settings) {
  const Policy policy = PolicyOf(arguments, settings);
  RefuseToOverwriteInput(arguments, settings);
  for (const std::string& path : arguments.reports) {
    WriterFor(path);
    RequireWritable(path);
  }
  const std::vector<std::string>& paths = arguments.paths;
  Report report;
  try {
    report = arguments.command == Command::kRun ? Run(arguments, settings, policy)
             : arguments.command == Command::kCheck
                 ? CheckResults({paths.begin(), paths.end()}, settings.gate)
                 : CompareResults(paths[0], paths[1], settings.gate, policy);
  } catch (const Error& error) {
    report.errors.emplace_back(error.what());
  }
  report.strict = arguments.strict;
  WriteTimelineFile(settings.timeline, report);
  WriteResultFile(settings.out, report);
  for (const std::string& path : arguments.reports) {
    try {
      WriteAtomically(path, WriterFor(path)(report));
    } catch (const Error& error) {
      report.errors.emplace_back(error.what());
    }
  }
  // Under `run`, standard output is the program's.
  PrintSummary(report, arguments.command == Command::kRun ? std::cerr : std::cout);
  return ExitCode(report.Overall());
}

int Dispatch(const Arguments& arguments) {
  Gpu& gpu = Harness::Get().gpu();
  if (arguments.command == Command::kCountGpus) {
    std::cout << (gpu.WhyAbsent() ? 0 : gpu.InspectInstallation().devices.size());
    return 0;
  }
  const Settings settings = SettingsOf(arguments);
  if (arguments.command == Command::kDoctor) return ExitCode(RunDoctor(gpu, settings, std::cout));
  if (arguments.command == Command::kCounters)
    return ExitCode(ListCounters(arguments.glob, arguments.chip, gpu, settings, std::cout));
  if (arguments.command != Command::kCheckRules) return Judge(arguments, settings);
  const std::vector<std::string> unmatched = FindUnmatchedRules(arguments.paths[0], settings.gate);
  for (const std::string& message : unmatched) std::cout << message << '\n';
  return ExitCode(unmatched.empty() ? Verdict::kPass : Verdict::kFail);
}

}  // namespace

int RunCommandLine(int argc, char** argv) {
  try {
    const std::optional<Arguments> arguments = ParseArguments(argc, argv);
    return arguments ? Dispatch(*arguments) : 0;
  } catch (const Error& error) {
    ExitInvalid(error.what());
  }
}

}  // namespace kernelgate::internal
