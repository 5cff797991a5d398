#pragma once

#include <cstdint>

namespace kernelgate::internal {

/// Where a row came from, and so what one of its calls is.
enum class Origin : std::uint8_t {
  kMeasure,       ///< A call of a body that is repeated.
  kAttachedLoop,  ///< The mean iteration of a benchmark's own loop.
  kTrace,         ///< The only call of a body, or a whole test.
  kRange,         ///< An entry into an NVTX range of an unmodified program.
  kProgram,       ///< A run of an unmodified program.
  kCode,          ///< A kernel's machine code, which does not run.
};

/// Whether kernelgate repeats the work at will. Such a row is invalid without a time; the counts of
/// any other stand without one.
inline bool IsSampled(Origin origin) { return origin <= Origin::kAttachedLoop; }

/// Whether it is a part of a process that is traced as it goes by.
inline bool IsTracedPart(Origin origin) {
  return origin == Origin::kTrace || origin == Origin::kRange;
}

}  // namespace kernelgate::internal
