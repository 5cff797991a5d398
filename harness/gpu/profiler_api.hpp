#pragma once

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <cstdint>
#include <string>
#include <vector>

#include "gpu/cupti.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {

using Image = std::vector<std::uint8_t>;

/// The part of CUPTI that reads hardware counters. Everything here throws NoCounters.
class ProfilerApi {
 public:
  ProfilerApi();

  template <typename Params>
  CUptiResult Try(const char* function, Params& params) const {
    return cupti_.library.Require<CUptiResult(Params*)>(function)(&params);
  }

  void Check(const char* function, CUptiResult result) const;

 private:
  Cupti cupti_;
};

/// What CUPTI knows of a chip's metrics. Needs no GPU.
class ChipHost {
 public:
  /// `availability` is null, or tells which counters a device of that chip lets us read.
  ChipHost(const ProfilerApi& api, std::string chip, const Image* availability);
  ChipHost(const ChipHost&) = delete;
  ChipHost& operator=(const ChipHost&) = delete;
  ~ChipHost();

  Chip Describe() const;

  /// The plan of passes for the metrics. Call it once.
  Image Schedule(std::vector<const char*>& metrics) const;

  Values Evaluate(std::vector<const char*>& metrics, const Image& data, std::size_t range) const;

 private:
  ChipMetric DescribeMetric(const char* name, CUpti_MetricType type) const;

  const ProfilerApi& api_;
  std::string chip_;
  CUpti_Profiler_Host_Object* host_ = nullptr;
};

template <typename Params>
Params ZeroedParams(std::size_t size) {
  Params params{};
  params.structSize = size;
  return params;
}

}  // namespace kernelgate::internal

// Each function of the profiler takes a zeroed struct that is told its own size. Structs grow, and
// a library refuses more than it knows, so `last` is the last field that CUDA 12.6 has.
#define KERNELGATE_PARAMS(type, last) \
  ZeroedParams<type>(offsetof(type, last) + sizeof(decltype(type::last)))
#define KERNELGATE_CALL(api, function, params)                               \
  static_assert(std::is_same_v<decltype(function(&(params))), CUptiResult>); \
  (api).Check(#function, (api).Try(#function, params))
