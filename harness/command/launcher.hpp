#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "command/supervisor.hpp"

namespace kernelgate::internal {

/// All that one start of a program gave.
struct Outcome {
  ExitStatus status;
  std::vector<Journal> journals;  ///< Of its processes that are linked to the harness.
  std::vector<Profile> profiles;  ///< Of the others that used CUDA.
  bool awaited_turn = false;
  std::string hidden_output = {};  ///< Its end, where it was to be quiet and it failed.
};

/// A program that has been started with a mailbox of its own, and the tracer injected. It is held
/// in AwaitTurn until Finish.
class TracedLaunch {
 public:
  /// Throws Error.
  TracedLaunch(Launch launch, ChildOptions options);
  TracedLaunch(const TracedLaunch&) = delete;
  TracedLaunch& operator=(const TracedLaunch&) = delete;
  ~TracedLaunch();

  const ChildOptions& options() const { return options_; }
  /// Lets it run to its end. Throws Error.
  Outcome Finish();

  /// Returns whether all have come to await their turn. They may not, as where one holds a port or
  /// a lock that the others need.
  static bool AwaitAll(const std::vector<const TracedLaunch*>& launches,
                       std::optional<Seconds> timeout);

 private:
  struct Parts;

  ChildOptions options_;
  std::unique_ptr<Parts> parts_;
};

/// The clash with a tool that has itself loaded into every CUDA program, if there is one.
std::optional<std::string> InjectedTool();

}  // namespace kernelgate::internal
