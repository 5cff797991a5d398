#include "session/mailbox.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/files.hpp"
#include "formats/observation_json.hpp"
#include "kernelgate/detail/failure.hpp"
#include "session/profile_json.hpp"

namespace kernelgate::internal {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ChildOptions, flags, leave_out, whole_timeline,
                                                quiet, unjudged, is_compared)

namespace {

namespace fs = std::filesystem;

struct PlanMessage {
  std::string executable;
  std::vector<std::string> planned;
  std::vector<std::string> left_out;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanMessage, executable, planned, left_out)

template <typename Parse>
auto ParseFile(const fs::path& path, Parse parse) {
  try {
    return parse(ReadFile(path));
  } catch (const Parsed::exception& error) {
    throw Error(fmt::format(
        "A message between kernelgate and the program is unreadable ({}). Use the command of the "
        "same version as the library that the program is linked to.",
        error.what()));
  }
}

Journal ParseJournal(const std::string& text) {
  Journal journal;
  std::istringstream lines(text.substr(0, text.rfind('\n') + 1));  // A crash may cut the last.
  for (std::string line; std::getline(lines, line);) {
    const Parsed entry = Parsed::parse(line);
    if (entry.contains("row")) journal.report.judged.push_back(JudgedFromJson(entry["row"]));
    if (entry.contains("restart")) journal.wants_restart = true;
    if (entry.contains("planned")) {
      const auto plan = entry.get<PlanMessage>();
      journal.executable = plan.executable;
      journal.planned = plan.planned;
      for (const std::string& name : plan.left_out)
        journal.report.left_out.emplace(plan.executable, name);
    }
    if (entry.contains("errors")) {
      journal.ended = true;
      ReadHead(entry, journal.report);
    }
  }
  return journal;
}

}  // namespace

// Ids are used again in a long run, and a process keeps its id when it executes another program.
Mailbox::Mailbox(fs::path folder)
    : folder_(std::move(folder)),
      own_name_(fmt::format(
          "{:020}-{}", std::chrono::steady_clock::now().time_since_epoch().count(), getpid())) {}

std::optional<Mailbox> Mailbox::FromEnvironment() {
  const char* const folder = std::getenv(kVariable);
  std::error_code ignored;
  if (folder == nullptr || !fs::is_directory(folder, ignored)) return std::nullopt;
  return Mailbox(folder);
}

std::vector<fs::path> Mailbox::Files(const char* extension) const {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

void Mailbox::Send(const ChildOptions& options) const {
  // As bytes, since a path need not be UTF-8.
  const std::vector<std::uint8_t> bytes = Parsed::to_cbor(options);
  WriteAtomically(folder_ / "orders", std::string(bytes.begin(), bytes.end()));
}

ChildOptions Mailbox::ReadOptions() const {
  return ParseFile(folder_ / "orders", [](const std::string& bytes) {
    return Parsed::from_cbor(bytes).get<ChildOptions>();
  });
}

std::vector<Journal> Mailbox::ReadJournals() const {
  std::vector<Journal> journals;
  for (const fs::path& file : Files(".journal")) journals.push_back(ParseFile(file, ParseJournal));
  return journals;
}

std::vector<Profile> Mailbox::ReadProfiles() const {
  std::vector<Profile> profiles;
  for (const fs::path& file : Files(".profile"))
    profiles.push_back(ParseFile(file, ProfileFromText));
  return profiles;
}

std::uintmax_t Mailbox::JournalBytes() const {
  std::uintmax_t bytes = 0;
  std::error_code ignored;
  for (const fs::path& file : Files(".journal")) bytes += fs::file_size(file, ignored);
  return bytes;
}

bool Mailbox::IsAwaitingTurn() const { return fs::exists(folder_ / "waiting"); }

void Mailbox::AwaitTurn() const noexcept {
  close(open((folder_ / "waiting").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const int turn = open(TurnFile().c_str(), O_RDONLY | O_CLOEXEC);
  while (flock(turn, LOCK_SH) != 0 && errno == EINTR) {
  }
  close(turn);
  // The command was killed, and all who waited would now run at once.
  if (access(TurnFile().c_str(), F_OK) == 0) _exit(2);
}

void Mailbox::Append(const std::string& line) const {
  std::ofstream file(folder_ / (own_name_ + ".journal"), std::ios::app);
  if (!(file << line + '\n' << std::flush)) GiveUp();
}

// On a full disk, removing a file is the one way left to tell the command.
void Mailbox::GiveUp() const {
  std::error_code ignored;
  fs::remove(folder_ / "orders", ignored);
  throw TypedError({Failure::Kind::kExhausted,
                    fmt::format("Cannot write to '{}'. Set TMPDIR to a folder with room.",
                                folder_.parent_path().string())});
}

void Mailbox::RequireComplete() const {
  if (!fs::exists(folder_ / "orders")) GiveUp();
}

void Mailbox::Plan(const std::string& executable, const std::vector<std::string>& names,
                   const std::vector<std::string>& left_out) const {
  Append(Dump(Parsed(PlanMessage{executable, names, left_out})));
}

void Mailbox::Post(const Judged& judged) const { Append(Dump({{"row", JudgedToJson(judged)}})); }

void Mailbox::AskForRestart() const { Append(Dump({{"restart", true}})); }

void Mailbox::End(const Report& report) const { Append(Dump(HeadToJson(report))); }

void Mailbox::Post(const Profile& profile) const {
  try {
    WriteAtomically(folder_ / (own_name_ + ".profile"), ProfileToText(profile));
  } catch (const Error&) {
    GiveUp();
  }
}

void Mailbox::WithdrawProfile() const {
  std::error_code ignored;
  fs::remove(folder_ / (own_name_ + ".profile"), ignored);
}

}  // namespace kernelgate::internal
