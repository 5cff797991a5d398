#include <map>
#include <optional>

#include "gpu/code_profiler.hpp"
#include "gpu/counter_reader.hpp"
#include "gpu/profiler_api.hpp"

namespace kernelgate::internal {
namespace {

// The profiler, switched on in the current context. It is off again before anything is timed.
class Session {
 public:
  Session(const ProfilerApi& api, CUcontext context) : api_(api) {
    auto enable = KERNELGATE_PARAMS(CUpti_RangeProfiler_Enable_Params, pRangeProfilerObject);
    enable.ctx = context;
    KERNELGATE_CALL(api_, cuptiRangeProfilerEnable, enable);
    profiler_ = enable.pRangeProfilerObject;
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  ~Session() {
    auto pop = Mine(KERNELGATE_PARAMS(CUpti_RangeProfiler_PopRange_Params, pRangeProfilerObject));
    auto stop = Mine(KERNELGATE_PARAMS(CUpti_RangeProfiler_Stop_Params, isAllPassSubmitted));
    auto disable =
        Mine(KERNELGATE_PARAMS(CUpti_RangeProfiler_Disable_Params, pRangeProfilerObject));
    if (in_range_) api_.Try("cuptiRangeProfilerPopRange", pop);
    if (in_pass_) api_.Try("cuptiRangeProfilerStop", stop);
    api_.Try("cuptiRangeProfilerDisable", disable);
  }

  // With `each_kernel`, it makes a range of each of up to so many kernels. Without, one of the
  // call.
  void Configure(std::vector<const char*>& metrics, Image schedule,
                 std::optional<std::size_t> each_kernel) {
    of_call_ = !each_kernel;
    const auto ranges = static_cast<std::uint32_t>(each_kernel.value_or(1));
    auto size =
        Mine(KERNELGATE_PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, counterDataSize));
    size.pMetricNames = metrics.data();
    size.numMetrics = metrics.size();
    size.maxNumOfRanges = size.maxNumRangeTreeNodes = ranges;
    KERNELGATE_CALL(api_, cuptiRangeProfilerGetCounterDataSize, size);
    data_.resize(size.counterDataSize);

    auto clear = Mine(
        KERNELGATE_PARAMS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, pCounterData));
    clear.counterDataSize = data_.size();
    clear.pCounterData = data_.data();
    KERNELGATE_CALL(api_, cuptiRangeProfilerCounterDataImageInitialize, clear);

    schedule_ = std::move(schedule);
    auto config = Mine(KERNELGATE_PARAMS(CUpti_RangeProfiler_SetConfig_Params, targetNestingLevel));
    config.configSize = schedule_.size();
    config.pConfig = schedule_.data();
    config.counterDataImageSize = data_.size();
    config.pCounterDataImage = data_.data();
    config.range = of_call_ ? CUPTI_UserRange : CUPTI_AutoRange;
    config.replayMode = CUPTI_UserReplay;
    config.maxRangesPerPass = ranges;
    config.numNestingLevels = config.minNestingLevel = config.targetNestingLevel = 1;
    KERNELGATE_CALL(api_, cuptiRangeProfilerSetConfig, config);
  }

  // Returns whether it was the last.
  bool RunPass(const Body& prepare, const Body& call) {
    if (!of_call_) prepare();  // Later, its kernels would get ranges too.
    auto start = Mine(KERNELGATE_PARAMS(CUpti_RangeProfiler_Start_Params, pRangeProfilerObject));
    KERNELGATE_CALL(api_, cuptiRangeProfilerStart, start);
    in_pass_ = true;
    if (of_call_) prepare();  // After the start, which does work of its own on the device.
    RunInRange(call);         // CUPTI 12 makes the kernels' ranges only within one of ours.
    in_pass_ = false;
    auto stop = Mine(KERNELGATE_PARAMS(CUpti_RangeProfiler_Stop_Params, isAllPassSubmitted));
    KERNELGATE_CALL(api_, cuptiRangeProfilerStop, stop);
    return stop.isAllPassSubmitted != 0;
  }

  const Image& data() const { return data_; }

  // Returns the number of ranges.
  std::size_t Decode() {
    auto decode = Mine(KERNELGATE_PARAMS(CUpti_RangeProfiler_DecodeData_Params, numOfRangeDropped));
    KERNELGATE_CALL(api_, cuptiRangeProfilerDecodeData, decode);
    auto found = KERNELGATE_PARAMS(CUpti_RangeProfiler_GetCounterDataInfo_Params, numTotalRanges);
    found.pCounterDataImage = data_.data();
    found.counterDataImageSize = data_.size();
    KERNELGATE_CALL(api_, cuptiRangeProfilerGetCounterDataInfo, found);
    if (decode.numOfRangeDropped > 0 || (of_call_ && found.numTotalRanges != 1))
      throw NoCounters(
          "CUPTI lost the counters of a pass. Stop any other profiler, and run again.");
    return found.numTotalRanges;
  }

 private:
  void RunInRange(const Body& call) {
    auto push = Mine(KERNELGATE_PARAMS(CUpti_RangeProfiler_PushRange_Params, pRangeName));
    push.pRangeName = "body";
    KERNELGATE_CALL(api_, cuptiRangeProfilerPushRange, push);
    in_range_ = true;
    call();
    in_range_ = false;
    auto pop = Mine(KERNELGATE_PARAMS(CUpti_RangeProfiler_PopRange_Params, pRangeProfilerObject));
    KERNELGATE_CALL(api_, cuptiRangeProfilerPopRange, pop);
  }

  template <typename Params>
  Params Mine(Params params) const {
    params.pRangeProfilerObject = profiler_;
    return params;
  }

  const ProfilerApi& api_;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  Image schedule_;
  Image data_;
  bool of_call_ = true;
  bool in_pass_ = false;
  bool in_range_ = false;
};

class RangeProfiler final : public CounterReader {
 public:
  RangeProfiler(CudaDevice* device, std::function<CuptiTracer&()> tracer)
      : device_(device), tracer_(std::move(tracer)) {}

  std::vector<std::string> Chips() override {
    auto list = KERNELGATE_PARAMS(CUpti_Profiler_Host_GetSupportedChips_Params, ppChipNames);
    KERNELGATE_CALL(api_, cuptiProfilerHostGetSupportedChips, list);
    return {list.ppChipNames, list.ppChipNames + list.numChips};
  }

  std::string CurrentChip() override {
    const ContextScope scope = device_->EnterHome();
    if (!initialized_) {
      auto start = KERNELGATE_PARAMS(CUpti_Profiler_Initialize_Params, pPriv);
      KERNELGATE_CALL(api_, cuptiProfilerInitialize, start);
      initialized_ = true;
    }
    auto name = KERNELGATE_PARAMS(CUpti_Device_GetChipName_Params, pChipName);
    name.deviceIndex = static_cast<std::size_t>(device_->ordinal());
    KERNELGATE_CALL(api_, cuptiDeviceGetChipName, name);
    return name.pChipName;
  }

  const Chip& Describe(const std::string& chip) override {
    if (chips_.count(chip) == 0) chips_.emplace(chip, ChipHost(api_, chip, nullptr).Describe());
    return chips_.at(chip);
  }

  Values Read(const std::vector<std::string>& metrics, const Body& prepare,
              const Body& call) override {
    return ReadRanges(metrics, std::nullopt, prepare, call).front();
  }

  std::vector<Values> ReadEachKernel(const std::vector<std::string>& metrics,
                                     std::size_t most_kernels, const Body& prepare,
                                     const Body& call) override {
    return ReadRanges(metrics, most_kernels, prepare, call);
  }

  void IntroduceKernels(const Body& call) override {
    const ContextScope scope = device_->EnterHome();
    HomeCodeProfiler().Introduce(device_->Home(), call);
  }

  KernelProfiles ProfileKernels(Seconds call_time, const Body& prepare, const Body& call) override {
    const ContextScope scope = device_->EnterHome();
    return HomeCodeProfiler().Profile(device_->Home(), tracer_(), call_time, prepare, call);
  }

 private:
  const CodeProfiler& HomeCodeProfiler() {
    const CUdevice device = device_->ordinal();
    return code_profilers_.try_emplace(device, api_, device, CurrentChip()).first->second;
  }

  std::vector<Values> ReadRanges(const std::vector<std::string>& metrics,
                                 std::optional<std::size_t> each_kernel, const Body& prepare,
                                 const Body& call) {
    const ContextScope scope = device_->EnterHome();
    std::vector<const char*> names;
    names.reserve(metrics.size());
    for (const std::string& metric : metrics) names.push_back(metric.c_str());
    const std::string chip = CurrentChip();
    const ChipHost host(api_, chip, &Availability());
    Session session(api_, device_->Home());
    session.Configure(names, host.Schedule(names), each_kernel);
    for (bool done = false; !done;) done = session.RunPass(prepare, call);
    std::vector<Values> ranges(session.Decode());
    for (std::size_t i = 0; i < ranges.size(); ++i)
      ranges[i] = host.Evaluate(names, session.data(), i);
    return ranges;
  }

  // Asking takes half a second.
  const Image& Availability() {
    if (availability_.count(device_->ordinal()) == 0) {
      auto ask = KERNELGATE_PARAMS(CUpti_Profiler_GetCounterAvailability_Params,
                                   pCounterAvailabilityImage);
      ask.ctx = device_->Home();
      KERNELGATE_CALL(api_, cuptiProfilerGetCounterAvailability, ask);
      Image image(ask.counterAvailabilityImageSize);
      ask.pCounterAvailabilityImage = image.data();
      KERNELGATE_CALL(api_, cuptiProfilerGetCounterAvailability, ask);
      availability_.emplace(device_->ordinal(), std::move(image));
    }
    return availability_.at(device_->ordinal());
  }

  const ProfilerApi api_;
  CudaDevice* device_;
  std::function<CuptiTracer&()> tracer_;
  std::map<CUdevice, CodeProfiler> code_profilers_;
  bool initialized_ = false;
  std::map<std::string, Chip> chips_;
  std::map<CUdevice, Image> availability_;
};

}  // namespace

std::unique_ptr<CounterReader> MakeCounterReader(CudaDevice* device,
                                                 const std::function<CuptiTracer&()>& tracer) {
  return std::make_unique<RangeProfiler>(device, tracer);
}

}  // namespace kernelgate::internal
