#pragma once

#include <string_view>
#include <vector>

#include "trace/records.hpp"
#include "trace/sample.hpp"

namespace kernelgate::internal {

/// The names of the kernels that the harness launches itself start with this.
inline constexpr std::string_view kOwnKernelPrefix = "kernelgate_";

inline constexpr const char* kRecordsTaken =
    "Records no longer arrive: another CUPTI client in the process, such as a framework's "
    "profiler, is taking them. Turn it off.";

/// Whether the clock of the records kept its pace. GPU times are interpolated onto it, so setting
/// or slewing it stretches them.
bool IsSteady(const Mark& first, const Mark& last);

/// Throws Error where records are lost or unfinished.
void RequireComplete(const Records& records);

struct Attribution {
  std::vector<Sample> samples;  ///< One for each window of Purpose::kSample, in order.
  std::size_t fullest = 0;      ///< The sample with the most in it.
  CallLog log;
  Seconds probe_delay{};  ///< How long a short kernel of ours took, with any wait for the GPU.
};

/// Gives each record to the window that launched it. The batch ends with a Purpose::kProbe window.
/// Throws Error where records are lost, unfinished or belong to no window.
std::vector<Launched> SortIntoWindows(const Batch& batch);

/// As MakeSample, with the time that the GPU was idle in the window.
Sample MakeTimedSample(const Window& window, Launched launched, std::uint32_t home_context,
                       CallLog* log);

/// As SortIntoWindows, and sums up each sample.
Attribution Attribute(const Batch& batch);

/// The distinct kernels launched since `mark`, in the order of launch. Needs no timestamps.
std::vector<std::string_view> KernelsSince(const Mark& mark, const Records& records);

}  // namespace kernelgate::internal
