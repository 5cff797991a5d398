#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kernelgate::internal {

/// A temporary folder that goes with its contents.
class PrivateFolder {
 public:
  /// Throws Error.
  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

struct ToolRun {
  bool succeeded = false;
  std::string output;  ///< Of both streams.
};

/// Runs a program on PATH to its end. Thread-safe.
ToolRun RunTool(std::vector<std::string> command);

inline std::string OutputOf(const std::vector<std::string>& command) {
  return RunTool(command).output;
}

}  // namespace kernelgate::internal
