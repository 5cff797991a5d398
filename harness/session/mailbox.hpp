#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "result/report.hpp"
#include "trace/profile.hpp"

namespace kernelgate::internal {

/// What `kernelgate run` asks of a program that is linked to the harness.
struct ChildOptions {
  std::vector<std::string> flags;
  RowNames leave_out;  ///< An empty executable stands for any.
  bool whole_timeline = false;
  bool quiet = false;                    ///< The rows have been shown once, so no file is written.
  std::vector<std::string> unjudged;     ///< Flags of limits that only ask for hardware counters.
  bool is_compared = false;              ///< Several runs are averaged.
  std::vector<std::string> ranges = {};  ///< Globs. They go by a variable, not by the mailbox.
};

/// What one such process has told so far.
struct Journal {
  std::string executable;
  std::vector<std::string> planned;
  Report report;
  bool ended = false;
  bool wants_restart = false;  ///< It stopped because CUDA became unusable.
};

/// The folder through which `kernelgate run` and the processes under it talk. Each process writes
/// as it goes, so that a crash loses little. Options and journals keep their keys, since the old
/// program under --against may be linked to an earlier release.
/// Every function throws Error.
class Mailbox {
 public:
  static constexpr const char* kVariable = "KERNELGATE_RUN_FOLDER";

  explicit Mailbox(std::filesystem::path folder);

  /// Nothing unless this process runs under the command.
  static std::optional<Mailbox> FromEnvironment();

  // For the command.
  void Send(const ChildOptions& options) const;
  /// Throws where a process could not write all that it had to tell.
  void RequireComplete() const;
  std::vector<Journal> ReadJournals() const;
  std::vector<Profile> ReadProfiles() const;
  /// Grows whenever a harness starts or finishes a row.
  std::uintmax_t JournalBytes() const;

  /// Whether a process has come to AwaitTurn.
  bool IsAwaitingTurn() const;
  /// Whoever locks this file keeps the processes in AwaitTurn, and removes it to let them go.
  std::filesystem::path TurnFile() const { return folder_ / "turn"; }

  // For the processes under it.
  void AwaitTurn() const noexcept;
  ChildOptions ReadOptions() const;
  void Plan(const std::string& executable, const std::vector<std::string>& names,
            const std::vector<std::string>& left_out) const;
  void Post(const Judged& judged) const;
  void AskForRestart() const;
  void End(const Report& report) const;
  void Post(const Profile& profile) const;
  void WithdrawProfile() const;

 private:
  std::vector<std::filesystem::path> Files(const char* extension) const;
  void Append(const std::string& line) const;
  [[noreturn]] void GiveUp() const;

  std::filesystem::path folder_;
  std::string own_name_;
};

}  // namespace kernelgate::internal
