#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "gpu/cupti_tracer.hpp"
#include "gpu/profiler_api.hpp"

namespace kernelgate::internal {

/// Finds what each source line costs, by CUPTI's PC sampling and SASS metrics. The tracer records
/// nothing meanwhile, and `context` is current. Throws NoCounters.
class CodeProfiler {
 public:
  CodeProfiler(const ProfilerApi& api, CUdevice device, const std::string& chip);

  /// Makes a body's first call with sampling enabled. Otherwise CUPTI later takes all samples of
  /// its kernels for "not the user's", with no error.
  void Introduce(CUcontext context, const Body& call) const;

  KernelProfiles Profile(CUcontext context, CuptiTracer& tracer, Seconds call_time,
                         const Body& prepare, const Body& call) const;

 private:
  const ProfilerApi& api_;
  std::map<std::uint64_t, std::size_t> metrics_;  // By CUPTI's id, the place in our table.
};

}  // namespace kernelgate::internal
