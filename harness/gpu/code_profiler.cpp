#include "gpu/code_profiler.hpp"

#include <cupti_pcsampling.h>
#include <cupti_sass_metrics.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "gpu/line_table.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

struct SassMetric {
  const char* name;
  double CodeCost::*part;
  double weight = 1;
};

constexpr std::array<SassMetric, 15> kSassMetrics = {{
    {"inst_executed", &CodeCost::instructions},
    {"thread_inst_executed_pred_on", &CodeCost::thread_instructions},
    {"sectors_mem_global", &CodeCost::sectors},
    {"sectors_mem_global_ideal", &CodeCost::ideal_sectors},
    {"l1tex_pipe_lsu_wavefronts_mem_shared", &CodeCost::wavefronts},
    {"l1tex_pipe_lsu_wavefronts_mem_shared_ideal", &CodeCost::ideal_wavefronts},
    {"sectors_mem_local", &CodeCost::local_sectors},
    {"inst_executed_op_atom", &CodeCost::atomics},
    {"inst_executed_op_global_red", &CodeCost::atomics},
    {"inst_executed_op_global_ld", &CodeCost::loads},
    {"inst_executed_op_memory_8b", &CodeCost::load_bits, 8},
    {"inst_executed_op_memory_16b", &CodeCost::load_bits, 16},
    {"inst_executed_op_memory_32b", &CodeCost::load_bits, 32},
    {"inst_executed_op_memory_64b", &CodeCost::load_bits, 64},
    {"inst_executed_op_memory_128b", &CodeCost::load_bits, 128},
}};

// By the checksum of a cubin, a function's symbol, and an offset within it.
using InstructionCosts = std::map<std::tuple<std::uint32_t, std::string, std::uint64_t>, CodeCost>;

template <typename Action>
class AtScopeEnd {
 public:
  explicit AtScopeEnd(Action action) : action_(std::move(action)) {}
  AtScopeEnd(const AtScopeEnd&) = delete;
  AtScopeEnd& operator=(const AtScopeEnd&) = delete;
  ~AtScopeEnd() { action_(); }

 private:
  Action action_;
};

class PcSampler {
 public:
  PcSampler(const ProfilerApi& api, CUcontext context) : api_(api), context_(context) {
    auto enable = Params<CUpti_PCSamplingEnableParams>();
    KERNELGATE_CALL(api_, cuptiPCSamplingEnable, enable);
  }
  PcSampler(const PcSampler&) = delete;
  PcSampler& operator=(const PcSampler&) = delete;
  ~PcSampler() {
    auto disable = Params<CUpti_PCSamplingDisableParams>();
    api_.Try("cuptiPCSamplingDisable", disable);
  }

  // It takes a sample on each multiprocessor every 2^period cycles.
  void Sample(std::uint32_t period, const Body& calls, InstructionCosts& costs) {
    Configure(period);
    auto start = Params<CUpti_PCSamplingStartParams>();
    KERNELGATE_CALL(api_, cuptiPCSamplingStart, start);
    {
      auto stop = Params<CUpti_PCSamplingStopParams>();
      const AtScopeEnd stopping([&] { api_.Try("cuptiPCSamplingStop", stop); });
      calls();
    }
    // Stopping has filled the buffer already.
    Take(costs);
    auto more = Params<CUpti_PCSamplingGetDataParams>();
    more.pcSamplingData = &data_;
    do {
      KERNELGATE_CALL(api_, cuptiPCSamplingGetData, more);
    } while (Take(costs) > 0);
  }

 private:
  template <typename Type>
  Type Params() const {
    Type params{};
    params.size = sizeof(Type);
    params.ctx = context_;
    return params;
  }

  void FindReasons() {
    auto count = Params<CUpti_PCSamplingGetNumStallReasonsParams>();
    count.numStallReasons = &reason_count_;
    KERNELGATE_CALL(api_, cuptiPCSamplingGetNumStallReasons, count);
    std::vector<std::uint32_t> indices(reason_count_);
    std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(reason_count_);
    std::vector<char*> names;
    names.reserve(texts.size());
    for (auto& text : texts) names.push_back(text.data());
    auto list = Params<CUpti_PCSamplingGetStallReasonsParams>();
    list.numStallReasons = reason_count_;
    list.stallReasonIndex = indices.data();
    list.stallReasons = names.data();
    KERNELGATE_CALL(api_, cuptiPCSamplingGetStallReasons, list);
    for (std::size_t i = 0; i < reason_count_; ++i) {
      // Each sample has one of these. The others count some of them again, or have no address.
      if (Has(names[i], "_issue_stalled_") && !Has(names[i], "_not_issued"))
        counted_reasons_.push_back(indices[i]);
    }
  }

  void Configure(std::uint32_t period) {
    FindReasons();
    reasons_.resize(places_.size() * reason_count_);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      places_[i].size = sizeof(CUpti_PCSamplingPCData);
      places_[i].stallReason = reasons_.data() + i * reason_count_;
    }
    data_.size = sizeof(data_);
    data_.collectNumPcs = places_.size();
    data_.pPcData = places_.data();

    std::vector<CUpti_PCSamplingConfigurationInfo> all;
    const auto set = [&](CUpti_PCSamplingConfigurationAttributeType type) {
      all.emplace_back().attributeType = type;
      return &all.back().attributeData;
    };
    set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)->samplingPeriodData = {period};
    set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON)->stallReasonData = {
        counted_reasons_.size(), counted_reasons_.data()};
    set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE)->hardwareBufferSizeData = {
        64U << 20U};
    set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE)->collectionModeData = {
        CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS};
    set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL)
        ->enableStartStopControlData = {1};
    set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)->samplingDataBufferData = {
        &data_};
    set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_WORKER_THREAD_PERIODIC_SLEEP_SPAN)
        ->workerThreadPeriodicSleepSpanData = {5};
    auto configure = Params<CUpti_PCSamplingConfigurationInfoParams>();
    configure.numAttributes = all.size();
    configure.pPCSamplingConfigurationInfo = all.data();
    KERNELGATE_CALL(api_, cuptiPCSamplingSetConfigurationAttribute, configure);
  }

  std::size_t Take(InstructionCosts& costs) {
    for (std::size_t i = 0; i < data_.totalNumPcs; ++i) {
      const CUpti_PCSamplingPCData& place = places_.at(i);
      for (std::size_t k = 0; place.functionName != nullptr && k < place.stallReasonCount; ++k) {
        const std::uint32_t reason = place.stallReason[k].pcSamplingStallReasonIndex;
        if (std::count(counted_reasons_.begin(), counted_reasons_.end(), reason) == 0) continue;
        costs[{static_cast<std::uint32_t>(place.cubinCrc), std::string(place.functionName),
               std::uint64_t{place.pcOffset}}]
            .samples += place.stallReason[k].samples;
      }
    }
    const std::size_t taken = data_.totalNumPcs;
    data_.totalNumPcs = 0;
    return taken;
  }

  const ProfilerApi& api_;
  CUcontext context_;
  std::size_t reason_count_ = 0;
  std::vector<std::uint32_t> counted_reasons_;
  std::vector<CUpti_PCSamplingPCData> places_ = std::vector<CUpti_PCSamplingPCData>(4096);
  std::vector<CUpti_PCSamplingStallReason> reasons_;
  CUpti_PCSamplingData data_{};
};

// Enough for half a million samples, which CUPTI decodes in 20 ms. Longer calls get rarer samples.
void SampleCalls(const ProfilerApi& api, CUcontext context, Seconds call_time, const Body& prepare,
                 const Body& call, InstructionCosts& costs) {
  constexpr Seconds kSampledTime = 2ms;
  constexpr double kShortestPeriod = 10;  // With 5, the hardware drops samples.
  const int calls = static_cast<int>(std::clamp(kSampledTime / call_time, 1.0, 32.0));
  const double period = kShortestPeriod + std::log2(std::max(1.0, call_time / kSampledTime));
  const auto run = [&] {
    for (int i = 0; i < calls; ++i) {
      prepare();
      call();
    }
  };
  PcSampler(api, context).Sample(static_cast<std::uint32_t>(period), run, costs);
}

void CountInstructions(const ProfilerApi& api, CUcontext context,
                       const std::map<std::uint64_t, std::size_t>& metrics, const Body& call,
                       InstructionCosts& costs) {
  auto enable = KERNELGATE_PARAMS(CUpti_SassMetricsEnable_Params, enableLazyPatching);
  auto disable = KERNELGATE_PARAMS(CUpti_SassMetricsDisable_Params, numOfDroppedRecords);
  auto size = KERNELGATE_PARAMS(CUpti_SassMetricsGetDataProperties_Params, numOfInstances);
  auto flush = KERNELGATE_PARAMS(CUpti_SassMetricsFlushData_Params, numOfInstances);
  enable.ctx = disable.ctx = size.ctx = flush.ctx = context;
  enable.enableLazyPatching = 1;
  KERNELGATE_CALL(api, cuptiSassMetricsEnable, enable);
  const AtScopeEnd disabling([&] { api.Try("cuptiSassMetricsDisable", disable); });
  call();
  KERNELGATE_CALL(api, cuptiSassMetricsGetDataProperties, size);
  std::vector<CUpti_SassMetrics_Data> records(size.numOfPatchedInstructionRecords);
  std::vector<CUpti_SassMetrics_InstanceValue> values(records.size() * size.numOfInstances);
  if (values.empty()) return;
  for (std::size_t i = 0; i < records.size(); ++i) {
    records[i].structSize = sizeof(CUpti_SassMetrics_Data);
    records[i].pInstanceValues = &values[i * size.numOfInstances];
  }
  flush.numOfPatchedInstructionRecords = records.size();
  flush.numOfInstances = size.numOfInstances;
  flush.pMetricsData = records.data();
  KERNELGATE_CALL(api, cuptiSassMetricsFlushData, flush);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const CUpti_SassMetrics_Data& record = records[i / size.numOfInstances];
    const auto place = metrics.find(values[i].metricId);
    if (place == metrics.end() || record.functionName == nullptr) continue;
    const SassMetric& metric = kSassMetrics.at(place->second);
    costs[{record.cubinCrc, record.functionName, record.pcOffset}].*metric.part +=
        metric.weight * static_cast<double>(values[i].value);
  }
}

}  // namespace

// CUPTI takes a configuration once for each device, and refuses a second even after an unset.
CodeProfiler::CodeProfiler(const ProfilerApi& api, CUdevice device, const std::string& chip)
    : api_(api) {
  std::vector<CUpti_SassMetrics_Config> configs;
  for (std::size_t i = 0; i < kSassMetrics.size(); ++i) {
    const std::string name = std::string("smsp__sass_") + kSassMetrics[i].name;
    auto find = KERNELGATE_PARAMS(CUpti_SassMetrics_GetProperties_Params, metric);
    find.pChipName = chip.c_str();
    find.pMetricName = name.c_str();
    if (api_.Try("cuptiSassMetricsGetProperties", find) != CUPTI_SUCCESS) continue;
    configs.push_back({find.metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
    metrics_[find.metric.metricId] = i;
  }
  auto configure = KERNELGATE_PARAMS(CUpti_SassMetricsSetConfig_Params, deviceIndex);
  configure.numOfMetricConfig = configs.size();
  configure.pConfigs = configs.data();
  configure.deviceIndex = static_cast<std::uint32_t>(device);
  KERNELGATE_CALL(api_, cuptiSassMetricsSetConfig, configure);
}

void CodeProfiler::Introduce(CUcontext context, const Body& call) const {
  const PcSampler enabled(api_, context);
  call();
}

KernelProfiles CodeProfiler::Profile(CUcontext context, CuptiTracer& tracer, Seconds call_time,
                                     const Body& prepare, const Body& call) const {
  std::map<std::uint32_t, LineTable> tables;
  InstructionCosts costs;
  prepare();
  {
    tracer.WatchLaunchedModules([&](std::uint32_t checksum, std::string_view cubin) {
      if (LineTable table(cubin); !table.empty()) tables.emplace(checksum, std::move(table));
    });
    const AtScopeEnd unwatching([&] { tracer.WatchLaunchedModules(nullptr); });
    CountInstructions(api_, context, metrics_, call, costs);
  }
  if (!tables.empty()) SampleCalls(api_, context, call_time, prepare, call, costs);

  KernelProfiles profiles;
  for (auto& [instruction, cost] : costs) {
    const auto& [checksum, symbol, offset] = instruction;
    if (cost.loads == 0) cost.load_bits = 0;  // Every access to memory has a width.
    KernelProfile& profile = profiles[InternKernelName(symbol)];
    profile.total += cost;
    const auto table = tables.find(checksum);
    if (table == tables.end()) continue;
    if (const SourcePlace* const place = table->second.Find(symbol, offset))
      profile.lines[*place] += cost;
  }
  return profiles;
}

}  // namespace kernelgate::internal
