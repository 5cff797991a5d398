#include "gpu/counter_reader.hpp"

namespace kernelgate::internal {

std::string ExplainRefusal(CUptiResult result) {
  // Older headers lack these three.
  constexpr int kUnderMig = 43;
  constexpr int kUnderSli = 44;
  constexpr int kUnderWsl = 45;
  switch (static_cast<int>(result)) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return "The driver allows them only to administrators. Run as root, in a container with "
             "--cap-add SYS_ADMIN, or see https://developer.nvidia.com/ERR_NVGPUCTRPERM.";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
      return "The hypervisor does not pass them on. Ask the provider to enable profiling for this "
             "virtual GPU, or use a whole one.";
    case CUPTI_ERROR_HARDWARE_BUSY:
      return "Another program is reading them. Stop it; for DCGM, run `dcgmi profile --pause`.";
    case CUPTI_ERROR_NOT_SUPPORTED:
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
    case kUnderMig:
    case kUnderSli:
    case kUnderWsl:
      return "This GPU or its set-up has none. Use a whole GPU, Turing or later, without MPS, "
             "SLI or confidential computing.";
    case CUPTI_ERROR_OUT_OF_MEMORY:
      return "Free some GPU and host memory.";
    default:
      return "CUPTI gives no cause. Name another release of it in KERNELGATE_CUPTI, or see whether "
             "Nsight Compute can read counters here.";
  }
}

}  // namespace kernelgate::internal
