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
class Keeper {
 public:
  /// All three must outlive the keeper.
  Keeper(const Settings& settings, const Orders& orders, const std::optional<Mailbox>& mailbox)
      : settings_(settings), orders_(orders), mailbox_(mailbox) {}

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
  void AskForRestart();
  void AddFailure(const Failure& failure);
  const std::optional<Failure>& failure() const { return failure_; }

  /// Accounts for every planned case and every rule, and writes the files.
  const Report& Finish(const Versions& versions);
  bool finished() const { return finished_; }
  bool empty() const { return report_.judged.empty(); }

 private:
  void Attempt(const Body& write);
  void Account(const Suite& suite);

  const Settings& settings_;
  const Orders& orders_;
  const std::optional<Mailbox>& mailbox_;
  std::optional<Suite> suite_;
  std::set<std::string> without_row_;
  Report report_;
  std::optional<Failure> failure_;
  bool finished_ = false;
};

}  // namespace kernelgate::internal
