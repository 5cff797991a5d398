#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace kernelgate::internal {

/// For part of a file's name. A process id would not do, as containers and machines share folders.
std::string UniqueName();

/// Whether the path is that file or folder, or lies in that folder. Neither need exist.
bool IsAtOrBelow(const std::filesystem::path& path, const std::filesystem::path& place);

/// Makes sure that a file no longer holds what it did: it gets the text, or is emptied where that
/// fails, as on a full disk. A stream, a folder and an empty file are left alone.
void Supersede(const std::filesystem::path& path, std::string_view text);

/// Since 1970, or zero for a missing file. A rename or an install sets the first to the present,
/// and can carry the second over.
std::chrono::nanoseconds TimeOfChange(const std::filesystem::path& file);
std::chrono::nanoseconds TimeOfWrite(const std::filesystem::path& file);

// Each function below throws an Error that names the file.

std::string ReadFile(const std::filesystem::path& path, std::uintmax_t most_bytes = UINTMAX_MAX);

/// Finds out before a long run whether its output could be written.
void RequireWritable(const std::filesystem::path& path);

/// A reader sees the old file or the new one, never a part.
void WriteAtomically(const std::filesystem::path& path, std::string_view text);

/// Waits for, and holds, the one lock on a file or folder.
class FileLock {
 public:
  explicit FileLock(const std::filesystem::path& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int descriptor_;
};

}  // namespace kernelgate::internal
