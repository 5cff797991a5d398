#include "frontends/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>

#include "command/program.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

using Command = Arguments::Command;

CLI::App& AddCommand(CLI::App& app, const char* name, const char* help, Command command,
                     Arguments& arguments) {
  return *app.add_subcommand(name, help)->callback([&arguments, command] {
    arguments.command = command;
  });
}

CLI::Option* AddRepeatable(CLI::App& command, const char* name, const char* type,
                           std::vector<std::string>& values, const char* help) {
  return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void AddGpuOptions(CLI::App& command, Arguments& arguments) {
  command.add_flag("--required", arguments.required, "Exit with 2 instead of 77 without a GPU");
  command.add_flag("--allow-idle-processes", arguments.allow_idle,
                   "Trust times while another process holds the GPU but does no work");
}

void AddGateOptions(CLI::App& command, Arguments& arguments) {
  AddRepeatable(command, "--limit", "TEXT", arguments.limits,
                "A limit for every row, as in 'kernel_count == 1'");
  AddRepeatable(command, "--limits", "FILE", arguments.limits_files, "A YAML file of limits");
  command.add_option("--tolerance", arguments.tolerance,
                     "How much slower a row may get, as in 5% or 1us");
  AddRepeatable(command, "--accept", "GLOB", arguments.accept,
                "Waive a regression or a missing row");
  command.add_flag("--strict", arguments.strict, "Fail on what is unsure")
      ->envname("KERNELGATE_STRICT");
  AddRepeatable(command, "--report", "FILE", arguments.reports,
                "Write a report: .md, .html, .csv, or .xml for JUnit");
  command.add_option("--out", arguments.out, "Write the result file")->type_name("FILE");
}

void AddBuild(CLI::App& command, Arguments& arguments) {
  command.add_option("--build", arguments.build, "A line of the shell that builds each side")
      ->type_name("COMMAND");
}

void AddAgainstRef(CLI::App& command, Arguments& arguments) {
  AddBuild(command, arguments);
  command
      .add_option("--against-ref", arguments.against_ref,
                  "Compare the working tree with this commit")
      ->type_name("REF")
      ->excludes("--against", "--baseline");
  command.get_option("--build")->needs("--against-ref");
}

void AddProgramOptions(CLI::App& run, Arguments& arguments) {
  AddGateOptions(run, arguments);
  AddGpuOptions(run, arguments);
  run.add_option("--runs", arguments.runs,
                 "Run it at least this many times; 3 by default in a comparison")
      ->check(CLI::Range(1, 100000));
  run.add_option("--timeout", arguments.timeout,
                 "End it, or one of its benchmarks, after a time such as 30s")
      ->type_name("TIME");
  run.add_option_function<bool>(
         "--explain", [&arguments](bool on) { arguments.explain = on; },
         "Explain every row; by default, those that got slower")
      ->expected(0)
      ->type_name("");
  run.add_flag_callback(
         "--no-explain", [&arguments] { arguments.explain = false; }, "Explain no row")
      ->excludes("--explain");
  run.add_option("--ranges", arguments.ranges,
                 "Make a row of each NVTX range whose name matches; repeatable")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  run.add_option("--name", arguments.name,
                 "The name of its row, and of the command in a shared baseline");
}

void AddBisect(CLI::App& app, Arguments& arguments) {
  CLI::App& bisect = AddCommand(
      app, "bisect", "Find each row's first bad commit: bisect GOOD [BAD] -- PROGRAM [ARGS]",
      Command::kBisect, arguments);
  AddProgramOptions(bisect, arguments);
  bisect.remove_option(bisect.get_option("--limit"));
  AddBuild(bisect, arguments);
  bisect.add_option("GOOD", arguments.good, "A commit from before the regression")->required();
  bisect.add_option("BAD", arguments.bad, "A commit with it; HEAD by default");
}

void AddRun(CLI::App& app, Arguments& arguments) {
  CLI::App& run = AddCommand(app, "run", "Trace a program and its children: run -- PROGRAM [ARGS]",
                             Command::kRun, arguments);
  AddProgramOptions(run, arguments);
  run.add_option("--timeline", arguments.timeline, "Write Chrome trace JSON")->type_name("FILE");
  CLI::Option* const baseline = run.add_option("--baseline", arguments.baseline,
                                               "Compare with a stored result, or a folder of them")
                                    ->type_name("PATH");
  run.add_flag("--update-baseline", arguments.update_baseline, "Store the rows there instead");
  run.add_option("--against", arguments.against,
                 "Compare with an older program, checkout or Python environment, run in turns")
      ->type_name("PATH")
      ->excludes(baseline);
  AddAgainstRef(run, arguments);
  run.add_flag("--ignore-missing", arguments.ignore_missing,
               "Pass though rows of the baseline are gone");
  run.add_option("--leave-out", arguments.leave_out,
                 "Benchmarks or tests not to run, a name on each line")
      ->type_name("FILE");
  // For our CMake functions. Only what is gone from within a test that ran is then missing.
  run.add_flag("--ignore-unlisted", arguments.ignore_unlisted)->group("");
  run.add_option("--batch", arguments.batch)->group("")->excludes("--report");
  run.add_option("PROGRAM", arguments.paths, "After --, the program and its arguments");
}

void AddCode(CLI::App& app, Arguments& arguments) {
  CLI::App& code = AddCommand(app, "code", "Show and gate the kernels' machine code; needs no GPU",
                              Command::kCode, arguments);
  AddGateOptions(code, arguments);
  code.remove_option(code.get_option("--tolerance"));
  AddRepeatable(code, "--arch", "NAME", arguments.architectures,
                "Only this architecture, such as sm_90")
      ->delimiter(',');
  CLI::Option* const baseline = code.add_option("--baseline", arguments.baseline,
                                                "Compare with a stored result, or a folder of them")
                                    ->type_name("PATH");
  code.add_flag("--update-baseline", arguments.update_baseline, "Store the rows there instead")
      ->needs(baseline);
  code.add_option("--against", arguments.against, "Compare with an older build")
      ->type_name("PATH")
      ->excludes(baseline);
  AddAgainstRef(code, arguments);
  code.add_flag("--ignore-missing", arguments.ignore_missing,
                "Pass though a rule matches no kernel");
  code.add_option("BINARY", arguments.paths,
                  "An executable, library, object, cubin, fatbin or PTX, or a folder of them")
      ->required()
      ->expected(1);
}

void AddOthers(CLI::App& app, Arguments& arguments) {
  CLI::App& check =
      AddCommand(app, "check", "Judge stored results; needs no GPU", Command::kCheck, arguments);
  AddGateOptions(check, arguments);
  check.add_flag("--ignore-missing", arguments.ignore_missing, "Pass though a rule matches no row");
  check.add_option("RESULT", arguments.paths, "Files, or folders of them")->required();

  CLI::App& compare = AddCommand(app, "compare", "Judge NEW against OLD; needs no GPU",
                                 Command::kCompare, arguments);
  AddGateOptions(compare, arguments);
  compare.add_flag("--ignore-missing", arguments.ignore_missing,
                   "Pass though rows of OLD are gone, or a rule matches no row");
  compare.add_option("OLD_AND_NEW", arguments.paths, "Each a file, or a folder of them")
      ->required()
      ->expected(2);

  CLI::App& doctor =
      AddCommand(app, "doctor", "Say whether this machine can measure, and what to fix",
                 Command::kDoctor, arguments);
  AddGpuOptions(doctor, arguments);
  doctor.add_option("--device", arguments.device, "The CUDA device to check")->type_name("N");

  CLI::App& counters = AddCommand(app, "counters", "List the hardware counters of a GPU",
                                  Command::kCounters, arguments);
  counters.add_option("GLOB", arguments.glob,
                      "Only those that match; a bare name shows its suffixes");
  CLI::Option* const device =
      counters.add_option("--device", arguments.device, "Of this CUDA device")->type_name("N");
  counters.add_option("--chip", arguments.chip, "Of a chip such as GH100; needs no GPU")
      ->type_name("NAME")
      ->excludes(device);

  // For our CMake functions.
  AddCommand(app, "ctest-gpus", "", Command::kCountGpus, arguments).group("");
  CLI::App& rules = *AddCommand(app, "ctest-rules", "", Command::kCheckRules, arguments).group("");
  AddRepeatable(rules, "--limits", "FILE", arguments.limits_files, "");
  rules.add_option("NAMES", arguments.paths)->required();
  CLI::App& verdict =
      *AddCommand(app, "ctest-verdict", "", Command::kShowVerdict, arguments).group("");
  verdict.add_option("--name", arguments.name)->required();
  verdict.add_option("FILE", arguments.paths)->required();
}

// From the words themselves, as the parser sets no variable after its first complaint.
Arguments::Files FilesOf(const CLI::App& command, const std::vector<std::string>& program) {
  const auto words = [&](std::initializer_list<const char*> names) {
    std::vector<std::string> found;
    for (const char* name : names) {
      if (const CLI::Option* const option = command.get_option_no_throw(name))
        found.insert(found.end(), option->results().begin(), option->results().end());
    }
    return found;
  };
  Arguments::Files files = {words({"--out"}), words({"--timeline"}), words({"--report"}),
                            words({"RESULT", "OLD_AND_NEW", "--baseline"}),
                            words({"--limits", "--leave-out", "--against", "PROGRAM", "BINARY"})};
  for (const std::vector<std::string>& more : {command.remaining(), program}) {
    for (const std::string& word : more)
      files.others.insert(files.others.end(), {word, word.substr(word.find('=') + 1)});
  }
  if (!program.empty()) files.program = program[0];
  return files;
}

// An unset variable in a script must not turn a flag such as --baseline off.
void RefuseEmptyValues(const CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    if (std::count(option->results().begin(), option->results().end(), "") > 0)
      throw Error(option->get_name() + " is empty. Give it a value, or leave it out.");
  }
}

// A variable is for all tests of a ctest run, so it is no mistake where it has no use.
std::optional<std::string> Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

void CompleteComparison(const CLI::App& command, Arguments& arguments) {
  for (const char* flag : {"--tolerance", "--accept", "--ignore-missing"}) {
    const CLI::Option* const option = command.get_option_no_throw(flag);
    if (option != nullptr && option->count() > 0) arguments.comparison_flag = flag;
  }
  if (command.get_name() == "check" && !arguments.tolerance && arguments.accept.empty())
    arguments.comparison_flag.reset();  // There --ignore-missing is about rules.
  // The run has applied the variable, and its rules may have overridden it.
  if (!arguments.tolerance && command.get_name() != "check")
    arguments.tolerance = Variable("KERNELGATE_TOLERANCE");
  if (const auto glob = Variable("KERNELGATE_ACCEPT"); glob && arguments.accept.empty())
    arguments.accept = {*glob};
  if (arguments.baseline && Variable("KERNELGATE_UPDATE_BASELINE") == "1")
    arguments.update_baseline = true;
  if (command.get_name() == "code" && command.count("--accept") > 0 && !arguments.Compares())
    throw Error("--accept needs a comparison. Add --baseline or --against, or leave it out.");
}

void CompleteRun(const std::vector<std::string>& program, Arguments& arguments) {
  if (!arguments.paths.empty()) {
    RefuseSource(arguments.paths[0]);
    throw Error(
        "Put -- before the program, so that its arguments stay its own: kernelgate run -- " +
        arguments.paths[0]);
  }
  if (program.empty()) throw Error("There is no program. Write: kernelgate run -- PROGRAM");
  if (arguments.update_baseline && !arguments.baseline)
    throw Error("--update-baseline needs --baseline PATH.");
  if (arguments.comparison_flag && !arguments.Compares())
    throw Error(*arguments.comparison_flag +
                " needs a comparison. Add --baseline or --against, or leave it out.");
  arguments.paths = program;
}

}  // namespace

std::optional<Arguments> ParseArguments(int argc, char** argv) {
  // What follows "--" is the program's, and no parser of ours may touch it.
  const bool is_run =
      argc > 1 && (argv[1] == std::string_view("run") || argv[1] == std::string_view("bisect"));
  char** const dashes = is_run ? std::find(argv, argv + argc, std::string_view("--")) : argv + argc;
  const std::vector<std::string> program(std::min(dashes + 1, argv + argc), argv + argc);

  Arguments arguments;
  CLI::App app("Measures what CUDA code does on the GPU, and gates it.", "kernelgate");
  app.require_subcommand(1);
  app.set_version_flag("--version", "kernelgate " KERNELGATE_VERSION);
  AddRun(app, arguments);
  AddCode(app, arguments);
  AddBisect(app, arguments);
  AddOthers(app, arguments);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    arguments.mistake = std::string(error.what()) + ". --help shows the usage.";
  }
  if (app.get_subcommands().empty()) return arguments;
  const CLI::App& command = *app.get_subcommands().front();
  if (command.get_option_no_throw("--out") != nullptr) {
    // Where a result is missing, --out may have taken it for its value.
    Arguments::Files files = FilesOf(command, program);
    const std::size_t needed = command.get_name() == "compare" ? 2
                               : command.get_name() == "check" ? 1
                                                               : 0;
    const bool lacks_binary = command.get_name() == "code" && command.count("BINARY") == 0;
    if (files.results.size() < needed || lacks_binary) files.out.clear();
    arguments.files = std::move(files);
  }
  try {
    if (!program.empty()) RefuseSource(program[0]);
    if (arguments.mistake) return arguments;
    RefuseEmptyValues(command);
    CompleteComparison(command, arguments);
    if (is_run) CompleteRun(program, arguments);
  } catch (const Error& error) {
    arguments.mistake = error.what();
  }
  return arguments;
}

}  // namespace kernelgate::internal
