#pragma once

// Kernels that write down their own start and end, by the GPU's clock.

#include <cstdint>

#include "kernels/support.hpp"

namespace yardstick::hostile {

/// In device memory. It wraps around where nobody reads it.
struct Log {
  static constexpr unsigned kSize = 4096;
  static constexpr unsigned kLoops = 8;

  struct Stamp {
    std::uint64_t nanoseconds;
    bool is_start;
  };

  unsigned used;
  unsigned rounds[kLoops];  ///< Of each WHILE node.
  Stamp stamps[kSize];
};

void Spin(Log* log, unsigned microseconds, cudaStream_t stream);

/// Many nearly empty blocks, which tracing slows the most.
void Wide(Log* log, unsigned blocks, cudaStream_t stream);

/// May start before the kernel ahead of it ends, and then waits for it.
void Dependent(Log* log, unsigned microseconds, cudaStream_t stream);

/// One kernel that launches a Spin.
void Parent(Log* log, unsigned microseconds, cudaStream_t stream);

/// One kernel that launches the graph. It must itself be in a graph.
void Starter(Log* log, cudaGraphExec_t graph, cudaStream_t stream);

/// The last kernel of a WHILE node's body, which ends the loop after so many rounds.
void EndRound(Log* log, unsigned loop, unsigned long long condition, unsigned rounds,
              cudaStream_t stream);

}  // namespace yardstick::hostile
