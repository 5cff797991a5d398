#include "frontends/cli/commands.hpp"

#include <iostream>
#include <new>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "command/built_commit.hpp"
#include "command/code_gate.hpp"
#include "command/commit_gate.hpp"
#include "command/counter_list.hpp"
#include "command/ctest_batch.hpp"
#include "command/doctor.hpp"
#include "command/gated_run.hpp"
#include "command/git.hpp"
#include "command/program.hpp"
#include "command/stored_results.hpp"
#include "formats/chrome_trace.hpp"
#include "formats/console.hpp"
#include "formats/console_row.hpp"
#include "formats/json_text.hpp"
#include "formats/reports.hpp"
#include "formats/result_file.hpp"
#include "frontends/cli/arguments.hpp"
#include "frontends/exit.hpp"
#include "session/ctest_gpu.hpp"
#include "session/process.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;
using Command = Arguments::Command;

// These two give the flags as the harness spells them.
std::vector<std::string> LimitFlags(const Arguments& arguments) {
  std::vector<std::string> flags;
  flags.reserve(arguments.limits.size());
  for (const std::string& limit : arguments.limits) flags.push_back("--gpu_limit=" + limit);
  for (const std::string& file : arguments.limits_files) {
    flags.push_back("--gpu_limits=" + (file.empty() ? "" : fs::absolute(file).string()));
  }
  return flags;
}

std::vector<std::string> OtherFlags(const Arguments& arguments) {
  std::vector<std::string> flags;
  if (arguments.required) flags.emplace_back("--gpu_required");
  if (arguments.allow_idle) flags.emplace_back("--gpu_allow_idle_processes");
  return flags;
}

Settings SettingsOf(const Arguments& arguments) {
  std::vector<std::string> flags = LimitFlags(arguments);
  for (const std::string& flag : OtherFlags(arguments)) flags.push_back(flag);
  if (arguments.out) flags.push_back("--gpu_out=" + *arguments.out);
  if (arguments.timeline) flags.push_back("--gpu_timeline=" + *arguments.timeline);
  if (arguments.explain) flags.push_back(*arguments.explain ? "--gpu_explain" : "--gpu_explain=0");
  if (arguments.device) flags.push_back("--gpu_device=" + *arguments.device);
  return ParseSettings(flags, "--");
}

Policy PolicyOf(const Arguments& arguments, const Settings& settings) {
  Policy policy{{}, settings.gate.rules, arguments.accept};
  if (arguments.ignore_unlisted) policy.missing = Policy::Missing::kOfCasesThatRan;
  if (arguments.ignore_missing) policy.missing = Policy::Missing::kNone;
  if (arguments.tolerance) policy.tolerance = ParseTolerance(*arguments.tolerance);
  return policy;
}

OutputFiles::Paths PathsOf(const Arguments::Files& files) {
  std::vector<std::string> flags;
  flags.reserve(files.out.size() + files.timeline.size());
  for (const std::string& path : files.out) flags.push_back("--gpu_out=" + path);
  for (const std::string& path : files.timeline) flags.push_back("--gpu_timeline=" + path);
  NamedFiles named = FilesNamedBy(flags);
  named.limits.insert(named.limits.end(), files.others.begin(), files.others.end());
  return {named.out,
          named.timeline,
          {files.reports.begin(), files.reports.end()},
          named.limits,
          {files.results.begin(), files.results.end()}};
}

std::set<std::string> ReadNames(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string text = AsUtf8(ReadFile(path));
  if (text.find('\0') != std::string::npos)
    throw Error("'" + path + "' is not UTF-8 text. Save it as that.");
  std::istringstream lines(
      text.substr(StartsWith(text, kByteOrderMark) ? kByteOrderMark.size() : 0));
  std::set<std::string> names;
  for (std::string line; std::getline(lines, line);) {
    if (!Trim(line).empty()) names.insert(line.substr(0, line.find('\r')));
  }
  return names;
}

Report Run(const Arguments& arguments, const Settings& settings, const Policy& policy) {
  GatedRun run;
  run.policy = policy;
  run.runs = arguments.runs;
  run.baseline = arguments.baseline;
  run.update_baseline = arguments.update_baseline;
  run.against = arguments.against;
  run.explains_regressions = settings.explain.value_or(true);
  run.request.command = arguments.paths;
  run.request.limit_flags = LimitFlags(arguments);
  run.request.other_flags = OtherFlags(arguments);
  run.request.is_compared = arguments.Compares() && run.runs.value_or(3) >= 3;
  run.request.name = arguments.name;
  run.request.ranges = arguments.ranges;
  // The measurements belong to the test of each benchmark.
  if (arguments.batch) run.request.variables["KERNELGATE_CDASH"] = "";
  for (const std::string& glob : arguments.ranges) {
    if (Has(glob, "\n")) throw Error("--ranges needs a glob on one line, such as 'forward*'.");
  }
  if (arguments.leave_out) run.request.leave_out = ReadNames(*arguments.leave_out);
  if (arguments.timeout) run.request.timeout = ParseDuration(*arguments.timeout);
  if (arguments.against) RefuseSource(*arguments.against);
  ClaimCTestGpu();
  CatchInterrupts();
  if (arguments.command == Command::kBisect)
    return Bisect(run, arguments.good, arguments.bad, arguments.build, ProcessGpu(), settings);
  Report report = arguments.against_ref ? RunAgainstRef(run, *arguments.against_ref,
                                                        arguments.build, ProcessGpu(), settings)
                                        : RunGated(run, ProcessGpu(), settings);
  if (settings.out || arguments.against_ref) report.commit = CurrentCommit();
  // It may have come between two runs, or ended only the old program.
  if (WasInterrupted() && !arguments.batch && report.Overall() != Verdict::kInvalid)
    report.AddError(Invalid("The command was interrupted. Run it again, to its end."));
  // A program that is linked to the harness has shown its own rows.
  for (const Judged& one : report.judged) {
    const bool is_range = !arguments.ranges.empty() && one.process == 0;
    if (one->origin() != Origin::kProgram && !is_range) continue;
    PrintRow(one, std::cerr);
    PrintMeasurementsForCDash(*one.observation, std::cerr);
  }
  return report;
}

Report CheckStored(const Arguments& arguments, const Settings& settings, const Policy& policy) {
  Report report =
      CheckResults({arguments.paths.begin(), arguments.paths.end()}, settings.gate, policy);
  if (!report.changes.empty()) {
    WaiveRecordedChanges(policy, report);
  } else if (arguments.comparison_flag) {
    report.AddError(Invalid(*arguments.comparison_flag +
                            " needs a comparison, and these results record none. "
                            "Use kernelgate compare, or leave it out."));
  }
  return report;
}

Report InspectCode(const Arguments& arguments, const Settings& settings, const Policy& policy) {
  CodeRequest request = {arguments.paths[0], arguments.architectures, arguments.against,
                         arguments.baseline, arguments.update_baseline};
  const auto compare = [&](const BuiltCommit& old) {
    request.against = old.Counterpart(request.path);
    return GateCode(request, settings.gate, policy);
  };
  Report report = arguments.against_ref ? CompareWithRef(request.path, *arguments.against_ref,
                                                         arguments.build, compare)
                                        : GateCode(request, settings.gate, policy);
  if (settings.out || arguments.against_ref) report.commit = CurrentCommit();
  if (!arguments.Compares() && settings.gate.empty()) PrintCodeTable(report, std::cout);
  return report;
}

int Judge(const Arguments& arguments, const Settings& settings, const OutputFiles& outputs,
          Report& report) {
  const Policy policy = PolicyOf(arguments, settings);
  const std::vector<std::string>& paths = arguments.paths;
  try {
    report = arguments.RunsProgram()               ? Run(arguments, settings, policy)
             : arguments.command == Command::kCode ? InspectCode(arguments, settings, policy)
             : arguments.command == Command::kCheck
                 ? CheckStored(arguments, settings, policy)
                 : CompareResults(paths[0], paths[1], settings.gate, policy);
  } catch (const std::exception&) {
    report.AddError(CaughtFailure());
  }
  report.strict = arguments.strict;
  outputs.Write(report);
  // Under `run`, standard output is the program's.
  PrintSummary(report, arguments.RunsProgram() ? std::cerr : std::cout);
  return ExitCode(report.Overall());
}

// It succeeds once the verdicts are stored, as ctest would not run the tests of a failed fixture.
int RunBatch(const std::string& folder, const Arguments& arguments, const Settings& settings,
             const OutputFiles& outputs) {
  const CTestBatch batch(folder, arguments.paths[0], settings.out);
  const Policy policy = PolicyOf(arguments, settings);
  Report report;
  try {
    report = Run(arguments, settings, policy);
    if (const auto& path = settings.timeline) WriteAtomically(*path, ChromeTrace(report));
  } catch (const std::exception&) {
    report.AddError(CaughtFailure());
  }
  report.strict = arguments.strict;
  if (report.executable.empty()) report.executable = arguments.paths[0];
  if (WasInterrupted()) report.AddError(Invalid("An interrupt ended the batch. Run ctest again."));
  PrintSummary(report, std::cerr);
  batch.StoreVerdicts(report, arguments.update_baseline ? BaselineUse::kUpdate
                              : arguments.baseline      ? BaselineUse::kCompare
                                                        : BaselineUse::kNone);
  outputs.LeaveFolder();
  return 0;
}

// For `run`, `code`, `check` and `compare`. However they fail, none of their files passes
// afterwards.
int JudgeIntoFiles(const Arguments& arguments, const Arguments::Files& files) {
  const OutputFiles outputs(PathsOf(files), files.program);
  Report report;
  try {
    if (arguments.mistake) throw Error(*arguments.mistake);
    outputs.Check();
    const Settings settings = SettingsOf(arguments);
    const int code = arguments.batch ? RunBatch(*arguments.batch, arguments, settings, outputs)
                                     : Judge(arguments, settings, outputs, report);
    FlushStandardOutput();
    return code;
  } catch (const std::exception&) {
    report.AddError(CaughtFailure());
    outputs.Supersede(report);
    throw;
  }
}

int Dispatch(const Arguments& arguments) {
  if (arguments.files) return JudgeIntoFiles(arguments, *arguments.files);
  if (arguments.mistake) throw Error(*arguments.mistake);
  if (arguments.command == Command::kShowVerdict)
    return ExitCode(ShowVerdict(arguments.paths[0], arguments.name, std::cout));
  Gpu& gpu = ProcessGpu();
  if (arguments.command == Command::kCountGpus) {
    std::cout << (gpu.WhyAbsent() ? 0 : gpu.Devices().size());
    return 0;
  }
  const Settings settings = SettingsOf(arguments);
  if (arguments.command == Command::kDoctor) return ExitCode(RunDoctor(gpu, settings, std::cout));
  if (arguments.command == Command::kCounters)
    return ExitCode(ListCounters(arguments.glob, arguments.chip, gpu, settings, std::cout));
  const std::vector<std::string> unmatched =
      FindUnmatchedRules(arguments.paths[0], settings.gate, gpu);
  for (const std::string& message : unmatched) std::cout << message << '\n';
  return ExitCode(unmatched.empty() ? Verdict::kPass : Verdict::kFail);
}

}  // namespace

int RunCommandLine(int argc, char** argv) {
  SurviveFileSizeLimit();
  try {
    const std::optional<Arguments> arguments = ParseArguments(argc, argv);
    // Unwinding a large JSON tree needs memory too, and would abort. Under `run`, a child could be
    // left behind.
    if (arguments && !arguments->RunsProgram())
      std::set_new_handler(
          [] { ExitInvalid("Memory ran out. Free some, or pass fewer or smaller files."); });
    const int code = arguments ? Dispatch(*arguments) : 0;
    FlushStandardOutput();
    return code;
  } catch (const std::exception&) {
    ExitInvalid(CaughtFailure().message);
  }
}

}  // namespace kernelgate::internal
