#include "command/run.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "command/program.hpp"
#include "gate/unused_rules.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInjection = "CUDA_INJECTION64_PATH";

class PrivateFolder {
 public:
  PrivateFolder() {
    const char* const parent = std::getenv("TMPDIR");
    std::string path =
        fs::absolute(parent != nullptr && *parent != '\0' ? parent : "/tmp") / "kernelgate-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) {
      throw Error(fmt::format("Cannot create '{}': {}. Set TMPDIR to a writable folder.", path,
                              std::strerror(errno)));
    }
    path_ = path;
  }
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// CUDA ignores a wrong path without a word.
fs::path InjectedLibrary() {
  if (const std::optional<std::string> other = InjectedTool()) throw Error(*other);
  Dl_info core{};  // It lies beside the core library, which is found by one of its symbols.
  dladdr(dlsym(RTLD_DEFAULT, "InitializeInjectionNvtx2"), &core);
  fs::path path = fs::absolute(core.dli_fname).replace_filename("libkernelgate_inject.so");
  std::error_code ignored;
  if (!fs::exists(path, ignored)) {
    throw Error(fmt::format("'{}' is missing. Build or install kernelgate again.", path.string()));
  }
  return path;
}

// A harness ends with a code that its rows account for.
bool Explains(const Journal& journal, const Ending& ending) {
  if (ending.kind != Ending::Kind::kExited) return false;
  const Verdict verdict = journal.report.Overall();
  return ending.code == 0 || ending.code == ExitCode(verdict) ||
         (ending.code == 1 && verdict == Verdict::kInvalid);
}

}  // namespace

std::optional<std::string> InjectedTool() {
  const char* const other = std::getenv(kInjection);
  if (other == nullptr || *other == '\0') return std::nullopt;
  return fmt::format(
      "Another tool is attached through {}={}, and a process can have only one. Run without it, or "
      "unset the variable.",
      kInjection, other);
}

ProgramRuns::ProgramRuns(RunRequest request, Gpu& gpu, const Settings& settings)
    : request_(std::move(request)),
      settings_(settings),
      file_(FindProgram(request_.command.at(0))),
      traced_(file_, gpu, settings) {
  report_.executable = request_.command[0];
}

std::pair<Ending, std::vector<Journal>> ProgramRuns::Start(const Orders& orders,
                                                           std::vector<Profile>& profiles) {
  const PrivateFolder folder;
  const Mailbox mailbox(folder.path());
  mailbox.Send(orders);
  const Ending ending = Supervise({file_,
                                   request_.command,
                                   {{kInjection, InjectedLibrary()},
                                    {Mailbox::kVariable, folder.path()},
                                    {"KERNELGATE_OUT", ""},
                                    {"KERNELGATE_TIMELINE", ""}},
                                   request_.timeout},
                                  mailbox);
  profiles = mailbox.ReadProfiles();
  return {ending, mailbox.ReadJournals()};
}

bool ProgramRuns::RunOnce(const RowNames& leave_out) {
  ++process_;
  Orders orders{request_.flags,
                leave_out,
                settings_.timeline && process_ == 0 && !request_.is_reference,
                process_ > 0 || request_.is_reference,
                {}};
  if (request_.is_reference) {
    const auto is_limit = [](const std::string& flag) { return flag.rfind("--gpu_limit", 0) == 0; };
    orders.flags.clear();
    std::partition_copy(request_.flags.begin(), request_.flags.end(),
                        std::back_inserter(orders.unjudged), std::back_inserter(orders.flags),
                        is_limit);
  }
  for (bool is_first = true;; is_first = false) {
    std::vector<Profile> profiles;
    const auto [ending, journals] = Start(orders, profiles);
    for (const Profile& profile : profiles) report_.versions = profile.versions;
    if (journals.empty() && is_first) return traced_.AddRun(ending, profiles);
    if (journals.empty()) report_.errors.push_back("It did not start again. " + ending.Describe());

    // A script may run both kinds of program.
    if (is_first && std::any_of(profiles.begin(), profiles.end(), [](const Profile& profile) {
          return !profile.total.work.empty() || !profile.problem.empty();
        })) {
      traced_.AddRun({Ending::Kind::kExited, 0, "", ending.wall, 0}, profiles);
    }
    bool resume = false;
    bool explained = false;
    for (const Journal& journal : journals) {
      const std::size_t rows_before = report_.rows.size();
      resume = Absorb(journal, ending, orders) || resume;
      const bool blamed = report_.rows.size() > rows_before + journal.report.rows.size();
      explained = explained || blamed || Explains(journal, ending);
    }
    if (!explained && !journals.empty()) AddOnce({ending.Describe()}, report_.errors);
    if (!resume) return ending.kind != Ending::Kind::kInterrupted && !report_.gpu_skipped;
  }
}

void ProgramRuns::Keep(Row row, Orders& orders) {
  row.process = process_;
  orders.leave_out.emplace(row.executable, row.name);
  report_.rows.push_back(std::move(row));
}

// Returns whether the rest of its rows should be run in a fresh process.
bool ProgramRuns::Absorb(const Journal& journal, const Ending& ending, Orders& orders) {
  const std::size_t done_before = orders.leave_out.size();
  for (const Row& row : journal.report.rows) Keep(row, orders);
  report_.left_out.insert(journal.report.left_out.begin(), journal.report.left_out.end());
  AddOnce(journal.report.errors, report_.errors);
  AddOnce(journal.report.warnings, report_.warnings);
  report_.gpu_skipped = report_.gpu_skipped || journal.report.gpu_skipped;
  if (journal.ended) report_.versions = journal.report.versions;

  const bool stop =
      ending.kind == Ending::Kind::kInterrupted || (journal.ended && !journal.wants_restart);
  bool blamed = journal.ended || journal.wants_restart;
  for (const std::string& name : journal.planned) {
    if (orders.leave_out.count({journal.executable, name}) > 0) continue;
    // Each fresh process must have less to do than the last.
    if (blamed && !stop && orders.leave_out.size() > done_before) return true;
    Row row;
    row.name = name;
    row.executable = journal.executable;
    row.verdict = Verdict::kInvalid;
    row.reason =
        std::exchange(blamed, true) ? "Not run, as the program stopped early. Run it again."
        : ending.succeeded() ? "The program ended in the middle of it. Remove any call of exit."
                             : ending.Describe();
    Keep(row, orders);
  }
  if (!blamed && !journal.planned.empty() && ending.succeeded()) {
    report_.errors.emplace_back("The program ended before its report. Remove any call of exit.");
  }
  return false;
}

Report ProgramRuns::Gather() const {
  Report report = report_;
  if (!traced_.ran()) return report;
  Row row;
  row.executable = file_.filename();
  row.name = request_.name.empty() ? row.executable : request_.name;
  const Measurement measurement = traced_.Conclude();
  report.gpu_skipped = report.gpu_skipped || measurement.outcome == Outcome::kSkipped;
  if (report.rows.empty())
    ReportUnusedLimits(settings_.gate, {{row.name}, true, Catalogue::Of::kProgram}, report);
  Row& judged = report.rows.emplace_back(JudgeGpuRow(row, measurement, {}, settings_.gate));
  if (judged.times) judged.runs = judged.gpu->gpu_times;
  return report;
}

}  // namespace kernelgate::internal
