#pragma once

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <string>
#include <thread>
#include <vector>

namespace kernelgate::internal {

/// The path of one of the CUDA Toolkit's programs. Throws an Error that says how to install it.
std::string FindCudaTool(const std::string& name);

/// Throws an Error with the end of what a tool said about the user's file.
[[noreturn]] void ThrowToolError(const std::string& tool, const std::filesystem::path& file,
                                 const std::string& output);

/// Calls `task` with each number below `count`, on every core.
template <typename Task>
void InParallel(std::size_t count, const Task& task) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(
      std::min<std::size_t>(count, std::max(1U, std::thread::hardware_concurrency())));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t i = next++; i < count; i = next++) task(i);
    });
  }
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace kernelgate::internal
