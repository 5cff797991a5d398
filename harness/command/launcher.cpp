#include "command/launcher.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "command/tools.hpp"
#include "gpu/open_ranges.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInjection = "CUDA_INJECTION64_PATH";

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

std::string EndOf(const fs::path& log) {
  constexpr std::streamoff kMostBytes = 16'000;
  std::ifstream file(log, std::ios::binary | std::ios::ate);
  file.seekg(std::max<std::streamoff>(0, file.tellg() - kMostBytes));
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

struct TracedLaunch::Parts {
  PrivateFolder folder;
  Mailbox mailbox{folder.path()};
  fs::path log = folder.path() / "output";
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> turn{std::fopen(mailbox.TurnFile().c_str(), "we"),
                                                       std::fclose};
  std::unique_ptr<SupervisedProgram> program;
};

TracedLaunch::TracedLaunch(Launch launch, ChildOptions options)
    : options_(std::move(options)), parts_(std::make_unique<Parts>()) {
  parts_->mailbox.Send(options_);
  if (!parts_->turn || flock(fileno(parts_->turn.get()), LOCK_EX) != 0) {
    throw Error(fmt::format("Cannot lock a file in '{}': {}. Set TMPDIR to a local folder.",
                            parts_->folder.path().string(), std::strerror(errno)));
  }
  launch.variables.insert({{kInjection, InjectedLibrary()},
                           {Mailbox::kVariable, parts_->folder.path()},
                           {kRangesVariable, fmt::to_string(fmt::join(options_.ranges, "\n"))},
                           {"KERNELGATE_OUT", ""},
                           {"KERNELGATE_TIMELINE", ""}});
  if (options_.quiet) launch.log = parts_->log;
  parts_->program = std::make_unique<SupervisedProgram>(launch, parts_->mailbox);
}

TracedLaunch::~TracedLaunch() = default;

Outcome TracedLaunch::Finish() {
  const Mailbox& mailbox = parts_->mailbox;
  fs::remove(mailbox.TurnFile());
  parts_->turn.reset();
  const ExitStatus status = parts_->program->Await();
  mailbox.RequireComplete();
  return {status, mailbox.ReadJournals(), mailbox.ReadProfiles(), mailbox.IsAwaitingTurn(),
          options_.quiet && !status.succeeded() ? EndOf(parts_->log) : ""};
}

bool TracedLaunch::AwaitAll(const std::vector<const TracedLaunch*>& launches,
                            std::optional<Seconds> timeout) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  for (Seconds limit = timeout.value_or(Seconds::max());; Doze()) {
    const Seconds spent = Clock::now() - start;
    std::size_t waiting = 0;
    for (const TracedLaunch* launch : launches) {
      if (launch->parts_->program->HasExited()) return false;
      waiting += launch->parts_->mailbox.IsAwaitingTurn() ? 1U : 0U;
    }
    if (waiting == launches.size()) return true;
    if (spent > limit || WasInterrupted()) return false;
    // The others should not take much longer than the first.
    if (waiting > 0) limit = std::min<Seconds>(limit, 2 * spent + std::chrono::seconds(5));
  }
}

std::optional<std::string> InjectedTool() {
  const char* const other = std::getenv(kInjection);
  if (other == nullptr || *other == '\0') return std::nullopt;
  return fmt::format(
      "Another tool is attached through {}={}, and a process can have only one. Run without it, or "
      "unset the variable.",
      kInjection, other);
}

}  // namespace kernelgate::internal
