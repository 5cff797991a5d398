#include "session/settings.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/chrome_trace.hpp"
#include "formats/limits_file.hpp"
#include "formats/result_file.hpp"
#include "kernelgate/error.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::string_view kPrefix = "--gpu_";

// CLI11 would read "010" as eight.
int ParseAtLeast(int least, const std::string& text) {
  int number = 0;
  const auto [rest, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (status != std::errc() || *rest != '\0' || number < least) {
    throw Error(fmt::format("Give a whole number, {} or more.", least));
  }
  return number;
}

double ParsePrecision(const std::string& text) {
  const Quantity given = ParseQuantity(text);
  if (given.unit != Unit::kPercent || !(given.value > 0 && given.value <= 100))
    throw Error("Give a percentage above 0, as in 2%.");
  return given.value;
}

bool IsFirstOf(const char* first, const char* second, const std::string& text) {
  if (text != first && text != second) throw Error(fmt::format("Choose {} or {}.", first, second));
  return text == first;
}

std::string VariableFor(const std::string& flag) {
  std::string name = "KERNELGATE_" + flag.substr(kPrefix.size());
  for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return name;
}

// The variable's value, then those of the flags.
std::vector<std::filesystem::path> PathsOf(const std::string& name,
                                           const std::vector<std::string>& flags) {
  std::vector<std::filesystem::path> paths;
  const char* const variable = std::getenv(VariableFor(name).c_str());
  if (variable != nullptr && *variable != '\0') paths.emplace_back(variable);
  for (const std::string& flag : flags) {
    if (StartsWith(flag, name + "=")) paths.emplace_back(flag.substr(name.size() + 1));
  }
  return paths;
}

bool IsLimitsFile(const std::filesystem::path& path, const NamedFiles& files) {
  return std::any_of(files.limits.begin(), files.limits.end(), [&](const auto& limits) {
    std::error_code ignored;
    return std::filesystem::equivalent(path, limits, ignored);
  });
}

class Parser {
 public:
  explicit Parser(std::string_view shown_prefix = kPrefix) : shown_prefix_(shown_prefix) {
    using Text = const std::string&;
    app_.set_help_flag();
    AddValue("limit", "TEXT", "a limit for every row, as in 'gpu_time <= 400us'; repeatable",
             [this](Text text) { settings_.gate.limits.push_back(ParseLimit(text)); });
    AddValue("limits", "FILE", "a YAML file of limits; repeatable", [this](Text path) {
      for (Rule& rule : ReadLimitsFile(path)) rules_.push_back(std::move(rule));
    });
    AddValue("out", "FILE", "write the result file; with a FOLDER/, one for each process",
             [this](Text path) { settings_.out = path; });
    AddValue("timeline", "FILE", "write one call of each row as Chrome trace JSON",
             [this](Text path) {
               RequireWritable(path);
               settings_.timeline = std::filesystem::absolute(path);
             });
    AddValue("cache", "hot|cold", "the state of L2 before each call", [this](Text text) {
      settings_.cache = IsFirstOf("hot", "cold", text) ? CacheMode::kHot : CacheMode::kCold;
    });
    AddValue("warmup", "TIME", "call each body for this long before sampling",
             [this](Text text) { settings_.warm_up = ParseDuration(text); });
    AddValue("max_time", "TIME", "cap the wall time of sampling each body",
             [this](Text text) { settings_.max_time = ParseDuration(text); });
    AddValue("precision", "P%", "stop once a time is known this closely; 0.5% by default",
             [this](Text text) { settings_.precision = ParsePrecision(text); });
    AddValue("samples", "N", "take this many samples instead of stopping on precision",
             [this](Text text) { settings_.samples = ParseAtLeast(1, text); });
    AddValue(
        "counters", "A,B", "read these hardware counters; or all the named ones, or none",
        [this](Text text) { settings_.counters = ExpandCounters(CLI::detail::split(text, ',')); });
    AddValue("device", "N", "the CUDA device to start on",
             [this](Text text) { settings_.device = ParseAtLeast(0, text); });
    AddValue("trace", "on|off", "off: run each body once, for Nsight or compute-sanitizer",
             [this](Text text) { settings_.trace = IsFirstOf("on", "off", text); });
    // As a flag, CLI11 would set it to false where it is not given.
    app_.add_option_function<bool>(
            "--gpu_explain", [this](bool on) { settings_.explain = on; },
            "say what bounds each kernel, and what to try")
        ->expected(0);
    app_.add_flag("--gpu_required", settings_.required, "exit with 2 instead of skipping");
    app_.add_flag("--gpu_strict", settings_.strict, "fail what is only unsure");
    app_.add_flag("--gpu_allow_idle_processes", allow_idle_,
                  "trust times while another process holds the GPU but does no work");
  }

  Settings Parse(const std::vector<std::string>& flags) {
    for (const std::string& flag : Names()) {
      const char* const value = std::getenv(VariableFor(flag).c_str());
      if (value != nullptr && *value != '\0') {
        Apply(fmt::format("{}={}", flag, value), fmt::format("{}={}", VariableFor(flag), value));
      }
    }
    for (const std::string& flag : flags) Apply(flag, shown_prefix_ + flag.substr(kPrefix.size()));
    settings_.gate.rules = Rules(std::move(rules_));
    if (allow_idle_) settings_.idle = IdleProcesses::kAllow;
    const NamedFiles files = FilesNamedBy(flags);
    for (const auto& [name, path] : {std::pair("out", files.out), {"timeline", files.timeline}}) {
      if (path && IsLimitsFile(*path, files))
        throw Error(shown_prefix_ + name + " would overwrite the limits file. Name another file.");
    }
    if (settings_.out) {
      CheckOutput(*settings_.out);
      // The program may change its folder before the file is written.
      settings_.out = std::filesystem::absolute(*settings_.out);
    }
    return settings_;
  }

  std::string Help() const {
    std::string help = "kernelgate (each flag is also a variable, as in KERNELGATE_REQUIRED=1):\n";
    for (const CLI::Option* option : app_.get_options()) {
      const std::string value = TakesValue(*option) ? "=" + option->get_type_name() : "";
      help += fmt::format("  {:<28}{}\n", option->get_name() + value, option->get_description());
    }
    return help;
  }

 private:
  static bool TakesValue(const CLI::Option& option) { return option.get_expected_min() > 0; }

  void AddValue(const std::string& name, const std::string& type, const std::string& help,
                const std::function<void(const std::string&)>& set) {
    app_.add_option_function<std::string>(std::string(kPrefix) + name, set, help)->type_name(type);
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (const CLI::Option* option : app_.get_options()) names.push_back(option->get_name());
    return names;
  }

  // One at a time, so that an error names its source and a later setting beats an earlier one.
  void Apply(const std::string& flag, const std::string& source) {
    const std::string name = flag.substr(0, flag.find('='));
    const CLI::Option* const option = app_.get_option_no_throw(name);
    try {
      if (option == nullptr) {
        throw Error("There is no such flag." + DidYouMean(name, Names()) + " --help lists them.");
      }
      if (TakesValue(*option) && flag.size() <= name.size() + 1) {
        throw Error(fmt::format("It has no value. Write {}={}.", name, option->get_type_name()));
      }
      app_.parse(std::vector{flag});
    } catch (const CLI::ParseError&) {
      throw Error(source + ": Give 1 or 0, true or false.");
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", source, error.what()));
    }
  }

  static void CheckOutput(const std::filesystem::path& out) {
    std::error_code ignored;
    if (IsResultFolder(out)) std::filesystem::create_directories(out, ignored);
    RequireWritable(IsResultFolder(out) ? out / "result.json" : out);
  }

  std::string shown_prefix_;
  CLI::App app_;
  std::vector<Rule> rules_;
  Settings settings_;
  bool allow_idle_ = false;
};

}  // namespace

std::vector<std::string> TakeGpuFlags(int* argc, char** argv) {
  if (*argc < 2) return {};
  char** const end = argv + *argc;
  char** const taken = std::stable_partition(
      argv + 1, end, [](const char* argument) { return !StartsWith(argument, kPrefix); });
  std::vector<std::string> flags(taken, end);
  if (taken != end) *taken = nullptr;
  *argc = static_cast<int>(taken - argv);
  return flags;
}

NamedFiles FilesNamedBy(const std::vector<std::string>& flags) {
  const auto last = [&](const char* name) {
    const std::vector<std::filesystem::path> paths = PathsOf(name, flags);
    return paths.empty() || paths.back().empty() ? std::nullopt : std::optional(paths.back());
  };
  return {last("--gpu_out"), last("--gpu_timeline"), PathsOf("--gpu_limits", flags)};
}

void SupersedeOutputs(const NamedFiles& files, const Report& report, bool folders_too) {
  if (files.out && !IsLimitsFile(*files.out, files) && (folders_too || !IsResultFolder(*files.out)))
    Supersede(ResultPath(*files.out, report), ResultJson(report));
  if (files.timeline && !IsLimitsFile(*files.timeline, files))
    Supersede(*files.timeline, ChromeTrace(report));
}

Settings ParseSettings(const std::vector<std::string>& flags, std::string_view shown_prefix) {
  return Parser(shown_prefix).Parse(flags);
}

bool AsksForAnything(const std::vector<std::string>& arguments) {
  for (const std::string flag : {"--gpu_limit", "--gpu_limits", "--gpu_out", "--gpu_timeline"}) {
    const char* const value = std::getenv(VariableFor(flag).c_str());
    if (value != nullptr && *value != '\0') return true;
  }
  return std::any_of(arguments.begin(), arguments.end(),
                     [](const std::string& argument) { return StartsWith(argument, kPrefix); });
}

std::string FlagHelp() { return Parser().Help(); }

}  // namespace kernelgate::internal
