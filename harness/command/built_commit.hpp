#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "kernelgate/error.hpp"

namespace kernelgate::internal {

class BuildError : public Error {
 public:
  using Error::Error;
};

/// Where commits are built and kept. Throws Error.
std::filesystem::path FolderOfBuilds();

/// Runs a line of the shell in that folder. Shows the end of its output if it fails, and throws
/// BuildError.
void Build(const std::filesystem::path& folder, const std::string& command,
           const std::string& what);

/// A commit of the current folder's repository, built in a worktree in the user's cache. The few
/// that were used last are kept there, and none is removed while it is in use.
class BuiltCommit {
 public:
  /// Throws Error, or BuildError.
  BuiltCommit(const std::string& id, const std::optional<std::string>& build);

  /// The counterpart of the current folder.
  const std::filesystem::path& folder() const { return folder_; }
  const std::filesystem::path& top() const { return top_; }
  const std::filesystem::path& users_top() const { return users_top_; }

  /// The counterpart of a file that is named from the current folder. Throws Error where there is
  /// none, or it would load the other side's library in place of its own.
  std::filesystem::path Counterpart(const std::filesystem::path& file) const;

  /// Throws Error where an absolute path names the working tree's copy of one of its files.
  void RefuseUsersCopy(const std::filesystem::path& file) const;

 private:
  void RequireOwnSources(const std::string& build) const;

  bool was_just_built_ = false;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> in_use_ = {nullptr, std::fclose};
  std::filesystem::path users_top_;
  std::filesystem::path top_;
  std::filesystem::path folder_;
};

}  // namespace kernelgate::internal
