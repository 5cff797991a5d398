#include "counters/kernel_counts.hpp"

#include <array>
#include <cmath>

namespace kernelgate::internal {
namespace {

struct Source {
  double KernelCounts::*count;
  const char* metric;
};

constexpr std::array<Source, 37> kSources = {{
    {&KernelCounts::seconds, "gpu__time_duration.sum"},
    {&KernelCounts::sm_cycles, "sm__cycles_elapsed.sum"},
    {&KernelCounts::compute, "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::memory, "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::dram, "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::l2, "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::l1, "l1tex__throughput.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::issue, "sm__issue_active.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::fp32, "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::integer, "sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::fp64, "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::tensor, "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::special, "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::load_store, "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::hottest_atomic_unit,
     "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::mean_atomic_unit,
     "lts__d_atomic_input_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::warps, "sm__warps_active.avg.pct_of_peak_sustained_elapsed"},
    {&KernelCounts::waiting_for_loads,
     "smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct"},
    {&KernelCounts::waiting_to_send, "smsp__warp_issue_stalled_lg_throttle_per_warp_active.pct"},
    {&KernelCounts::waiting_at_barriers, "smsp__warp_issue_stalled_barrier_per_warp_active.pct"},
    {&KernelCounts::waiting_for_shared,
     "smsp__warp_issue_stalled_short_scoreboard_per_warp_active.pct"},
    {&KernelCounts::waiting_for_results, "smsp__warp_issue_stalled_wait_per_warp_active.pct"},
    {&KernelCounts::instructions, "smsp__inst_executed.sum"},
    {&KernelCounts::threads_on_path, "smsp__thread_inst_executed_per_inst_executed.ratio"},
    {&KernelCounts::threads_per_instruction,
     "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"},
    {&KernelCounts::dram_bytes, "dram__bytes.sum"},
    {&KernelCounts::load_sectors, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
    {&KernelCounts::load_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"},
    {&KernelCounts::load_efficiency,
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct"},
    {&KernelCounts::store_sectors, "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"},
    {&KernelCounts::store_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"},
    {&KernelCounts::store_efficiency,
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct"},
    {&KernelCounts::local_load_sectors, "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"},
    {&KernelCounts::local_store_sectors, "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"},
    {&KernelCounts::shared_turns, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"},
    {&KernelCounts::bank_conflicts, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"},
    {&KernelCounts::shared_atomic_turns, "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum"},
}};

}  // namespace

std::set<std::string> MetricsForExplaining(const Chip& chip) {
  std::set<std::string> metrics;
  for (const Source& source : kSources) {
    if (chip.Find(source.metric) != nullptr) metrics.insert(source.metric);
  }
  return metrics;
}

std::optional<KernelCounts> KernelCountsFrom(const Values& metrics) {
  KernelCounts counts;
  counts.has_dram = metrics.count("dram__bytes.sum") > 0;
  for (const auto& [count, metric] : kSources) {
    const auto read = metrics.find(metric);
    if (read == metrics.end() && count == &KernelCounts::memory) return std::nullopt;
    if (read == metrics.end()) continue;
    if (!std::isfinite(read->second)) return std::nullopt;
    const Unit unit = UnitOfCounter(metric);
    counts.*count = read->second / (unit == Unit::kPercent   ? 100
                                    : unit == Unit::kSeconds ? 1e9
                                                             : 1);
  }
  return counts;
}

}  // namespace kernelgate::internal
