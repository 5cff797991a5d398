#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "base/text.hpp"
#include "kernelgate/detail/failure.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void CannotWrite(const fs::path& path, int error) {
  const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw TypedError(
      {is_full ? Failure::Kind::kExhausted : Failure::Kind::kInvalid,
       fmt::format(
           "Cannot write '{}': {}. Name a file in a folder that exists, is writable and has room.",
           path.string(), std::strerror(error))});
}

// Renaming over a device or a pipe, such as /dev/stdout, would replace it.
bool IsStream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

// The file behind any links, so that they survive.
fs::path Target(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  if (error) CannotWrite(path, error.value());
  return target;
}

bool Write(const fs::path& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  return file.good();
}

std::chrono::nanoseconds TimeOf(const fs::path& file, timespec stat::*field) {
  struct stat facts {};
  stat(file.c_str(), &facts);
  const timespec time = facts.*field;
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

std::string ReadFile(const fs::path& path, std::uintmax_t most_bytes) {
  std::error_code ignored;
  std::ifstream file(path, std::ios::binary);
  const int error = !file ? errno : fs::is_directory(path, ignored) ? EISDIR : 0;
  if (error != 0) {
    throw Error(fmt::format("Cannot read '{}': {}. Check the path; the working folder is '{}'.",
                            path.string(), std::strerror(error),
                            fs::current_path(ignored).string()));
  }
  // A pipe has no size, so it is counted as it is read.
  const std::uintmax_t size = fs::is_regular_file(path, ignored) ? fs::file_size(path, ignored) : 0;
  std::string text;
  if (size <= most_bytes) text.reserve(size);
  std::array<char, 65536> chunk{};
  while (std::max<std::uintmax_t>(size, text.size()) <= most_bytes) {
    const std::streamsize got = file.read(chunk.data(), chunk.size()).gcount();
    if (got == 0) return text;
    text.append(chunk.data(), static_cast<std::size_t>(got));
  }
  throw Error(
      fmt::format("'{}' is larger than {} MiB, the most that is read. Check the path, or split it.",
                  path.string(), most_bytes >> 20U));
}

std::chrono::nanoseconds TimeOfChange(const fs::path& file) { return TimeOf(file, &stat::st_ctim); }

std::chrono::nanoseconds TimeOfWrite(const fs::path& file) { return TimeOf(file, &stat::st_mtim); }

FileLock::FileLock(const fs::path& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  int result = descriptor_;
  while (descriptor_ >= 0 && (result = flock(descriptor_, LOCK_EX)) != 0 && errno == EINTR) {
  }
  if (result == 0) return;
  const int error = errno;
  close(descriptor_);
  throw Error(fmt::format("Cannot lock '{}': {}. Use a folder on a local disk.", path.string(),
                          std::strerror(error)));
}

FileLock::~FileLock() { close(descriptor_); }

std::string UniqueName() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

void RequireWritable(const fs::path& path) {
  std::error_code ignored;
  if (IsStream(path)) return;
  if (fs::is_directory(path, ignored) || !path.has_filename()) CannotWrite(path, EISDIR);
  if (access((Target(path).parent_path() / ".").c_str(), W_OK) != 0) CannotWrite(path, errno);
}

bool IsAtOrBelow(const fs::path& path, const fs::path& place) {
  std::error_code ignored;
  const auto resolved = [&](const fs::path& one) {
    return (fs::weakly_canonical(fs::absolute(one, ignored), ignored) / "").string();
  };
  return !path.empty() && !place.empty() && StartsWith(resolved(path), resolved(place));
}

void Supersede(const fs::path& path, std::string_view text) {
  std::error_code ignored;
  if (IsStream(path) || fs::is_directory(path, ignored)) return;
  // A file of another kind is no earlier output, but a slip in the command or a log behind
  // /dev/stdout.
  if (fs::exists(path, ignored) && std::ifstream(path).get() != text.front()) return;
  try {
    WriteAtomically(path, text);
  } catch (const Error&) {
    fs::resize_file(path, 0, ignored);
  }
}

void WriteAtomically(const fs::path& path, std::string_view text) {
  if (IsStream(path)) {
    if (!Write(path, text)) CannotWrite(path, errno);
    return;
  }
  const fs::path target = Target(path);
  const fs::path draft = target.parent_path() / fmt::format(".kernelgate-{}.tmp", UniqueName());
  if (!Write(draft, text) || std::rename(draft.c_str(), target.c_str()) != 0) {
    const int error = errno;
    std::remove(draft.c_str());
    CannotWrite(path, error);
  }
}

}  // namespace kernelgate::internal
