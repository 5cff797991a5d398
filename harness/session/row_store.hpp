#pragma once

#include <optional>
#include <set>
#include <string>

#include "measure/gpu.hpp"
#include "session/mailbox.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {

/// Keeps the rows of a process, and hands them to its files and to `kernelgate run`. What cannot be
/// written makes the run invalid.
class RowStore {
 public:
  /// All three must outlive the store.
  RowStore(const Settings& settings, const ChildOptions& options,
           const std::optional<Mailbox>& mailbox)
      : settings_(settings), from_command_(options), mailbox_(mailbox) {}

  /// Returns the chosen cases that the command has not left out.
  std::set<std::string> Plan(const Suite& suite);
  bool planned() const { return suite_.has_value(); }
  /// Whether a file or the command takes the rows.
  bool HasOutput() const { return settings_.out || settings_.timeline || mailbox_; }
  /// Whether what is unsure fails. Under `kernelgate run`, the command decides that.
  bool strict() const { return settings_.strict && !mailbox_; }
  /// How much of a row's timeline they need.
  std::size_t MostSpans() const;

  void Keep(const Judged& judged);
  /// Without this, rows are kept only for a plan, a file or the command.
  void KeepAll() { keeps_all_ = true; }
  /// From now on, rows go to the store of another process, whose Receive takes the text.
  void SendRows(std::function<void(const std::string&)> send) { send_ = std::move(send); }
  void Receive(const std::string& sent);
  void NoteVersions(const Versions& versions);
  void AskForRestart();
  void AddFailure(const Failure& failure);
  const std::optional<Failure>& failure() const { return failure_; }

  /// Accounts for every planned case and every rule, and writes the files.
  const Report& Finish(const Versions& versions);
  bool finished() const { return finished_; }
  const Report& report() const { return report_; }

 private:
  void Attempt(const Body& write);
  void Account(const Suite& suite);

  const Settings& settings_;
  const ChildOptions& from_command_;
  const std::optional<Mailbox>& mailbox_;
  std::optional<Suite> suite_;
  std::set<std::string> without_row_;
  Report report_;
  std::optional<std::filesystem::path> result_path_;
  std::optional<Failure> failure_;
  std::function<void(const std::string&)> send_;
  bool keeps_all_ = false;
  bool finished_ = false;
};

}  // namespace kernelgate::internal
