#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "result/hardware_counters.hpp"
#include "result/source_lines.hpp"

namespace kernelgate::internal {

/// What the hardware counted in all launches of one kernel. Shares run from 0 to 1. What a chip
/// does not count is 0.
struct KernelCounts {
  bool has_dram = true;  ///< A chip that shares the CPU's memory counts nothing there.
  double seconds = 0;    ///< As the profiler reads them, with the start and end of each launch.
  double sm_cycles = 0;  ///< Of all SMs together.

  // How busy each unit was, as a share of its peak.
  double compute = 0;  ///< The busiest of the SMs' units.
  double memory = 0;   ///< The busiest of the next three.
  double dram = 0;
  double l2 = 0;  ///< With the link between its halves, which `memory` leaves out.
  double l1 = 0;
  double issue = 0;
  double fp32 = 0;
  double integer = 0;
  double fp64 = 0;
  double tensor = 0;
  double special = 0;  ///< Functions such as exp, and conversions.
  double load_store = 0;
  double hottest_atomic_unit = 0;
  double mean_atomic_unit = 0;
  double warps = 0;  ///< Resident, as a share of the most that fit.

  // The shares of their time in which warps waited.
  double waiting_for_loads = 0;
  double waiting_to_send = 0;  ///< For room in the queue to global memory.
  double waiting_at_barriers = 0;
  double waiting_for_shared = 0;
  double waiting_for_results = 0;  ///< Of arithmetic.

  double instructions = 0;
  double threads_on_path = 0;          ///< Of a warp, in the branch of the average instruction.
  double threads_per_instruction = 0;  ///< Those of them that no predicate switched off.
  double dram_bytes = 0;

  // Global and local memory move in sectors of 32 bytes. A request is one warp's instruction.
  double load_sectors = 0;
  double load_requests = 0;
  double load_efficiency = 0;
  double store_sectors = 0;
  double store_requests = 0;
  double store_efficiency = 0;
  double local_load_sectors = 0;
  double local_store_sectors = 0;

  // Shared memory serves a request in turns, one in each cycle.
  double shared_turns = 0;
  double bank_conflicts = 0;
  double shared_atomic_turns = 0;

  KernelProfile code;
};

using CountsByKernel = std::map<std::string_view, KernelCounts>;

/// CUPTI's names for those that the chip has.
std::set<std::string> MetricsForExplaining(const Chip& chip);

/// Nothing where the GPU gave no numbers, as under MIG, or cannot tell how busy its memory is.
std::optional<KernelCounts> KernelCountsFrom(const Values& metrics);

}  // namespace kernelgate::internal
