#pragma once

#include "kernels/support.hpp"

namespace test_kernels {

/// Launches a kernel with blocks that no GPU can run.
void LaunchTooWide();

/// Launches a kernel that writes to an illegal address.
void Fault();

/// Launches an empty kernel with cuLaunchKernel.
void LaunchThroughDriver();

/// Launches a kernel whose threads each index an array of 1 KiB at run time.
void UseLocalMemory(float* out, cudaStream_t stream);

/// Launches a kernel in an anonymous namespace, with 512 bytes of dynamic shared memory.
void LaunchAnonymous(cudaStream_t stream);

/// Walks `hops` dependent loads through `data`, which holds zeros and has 4 KiB for each. With
/// `pin`, the lines are marked to be evicted last.
void Chase(float* data, int hops, bool pin);

/// Launches a kernel of 50 us that may start before the one before it has ended.
void LaunchDependent(cudaStream_t stream);

/// Linking the driver would keep the tests from starting without one.
void* DriverFunction(const char* name);

/// A graph of one WHILE node, whose one kernel runs `rounds` times and counts in `*counter`.
samples::GraphExec MakeWhileGraph(float* counter, int rounds);

}  // namespace test_kernels
