// In the place of range_profiler.cpp, for a toolkit that lacks its headers.

#include "gpu/counter_reader.hpp"

namespace kernelgate::internal {

std::unique_ptr<CounterReader> MakeCounterReader(CudaDevice* /*device*/,
                                                 const std::function<CuptiTracer&()>& /*tracer*/) {
  throw NoCounters(
      "kernelgate was built with a toolkit that cannot read hardware counters. Build it with CUDA "
      "12.6 Update 2 or later.");
}

}  // namespace kernelgate::internal
