#include "gpu/profiler_api.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <utility>

#include "gpu/counter_reader.hpp"

namespace kernelgate::internal {

ProfilerApi::ProfilerApi() : cupti_(Cupti::Load()) {
  const std::filesystem::path path = cupti_.library.Path();
  if (cupti_.library.Find<void()>("cuptiRangeProfilerEnable") == nullptr) {
    throw NoCounters(fmt::format(
        "{} is too old to read hardware counters. Name the CUPTI of CUDA 12.6 Update 2 or later in "
        "KERNELGATE_CUPTI.",
        path.string()));
  }
  // CUPTI asks for these by their bare names, which works only once they are loaded or on the path.
  for (const char* helper : {"libnvperf_host.so", "libnvperf_target.so"}) {
    if (!SharedLibrary(path.parent_path() / helper).loaded() && !SharedLibrary(helper).loaded()) {
      throw NoCounters(fmt::format(
          "Hardware counters need {} beside {}. Install the toolkit's CUPTI with its development "
          "files.",
          helper, path.string()));
    }
  }
}

void ProfilerApi::Check(const char* function, CUptiResult result) const {
  if (result == CUPTI_SUCCESS) return;
  throw NoCounters(fmt::format("Hardware counters cannot be read ({} from {} of {}). {}",
                               cupti_.Describe(result), function, cupti_.library.Path(),
                               ExplainRefusal(result)));
}

ChipHost::ChipHost(const ProfilerApi& api, std::string chip, const Image* availability)
    : api_(api), chip_(std::move(chip)) {
  auto start = KERNELGATE_PARAMS(CUpti_Profiler_Host_Initialize_Params, pHostObject);
  start.profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER;
  start.pChipName = chip_.c_str();
  start.pCounterAvailabilityImage = availability != nullptr ? availability->data() : nullptr;
  KERNELGATE_CALL(api_, cuptiProfilerHostInitialize, start);
  host_ = start.pHostObject;
}

ChipHost::~ChipHost() {
  auto end = KERNELGATE_PARAMS(CUpti_Profiler_Host_Deinitialize_Params, pHostObject);
  end.pHostObject = host_;
  api_.Try("cuptiProfilerHostDeinitialize", end);
}

ChipMetric ChipHost::DescribeMetric(const char* name, CUpti_MetricType type) const {
  // CUPTI 12 takes no name without a suffix.
  constexpr std::array kOfType = {".sum", ".ratio", ".avg.pct_of_peak_sustained_elapsed"};
  const std::string whole_name = name + std::string(kOfType.at(type));
  auto suffixes = KERNELGATE_PARAMS(CUpti_Profiler_Host_GetSubMetrics_Params, ppSubMetrics);
  suffixes.pHostObject = host_;
  suffixes.metricType = type;
  suffixes.pMetricName = whole_name.c_str();
  KERNELGATE_CALL(api_, cuptiProfilerHostGetSubMetrics, suffixes);
  ChipMetric metric{
      name, "", {suffixes.ppSubMetrics, suffixes.ppSubMetrics + suffixes.numOfSubmetrics}};

  auto properties = KERNELGATE_PARAMS(CUpti_Profiler_Host_GetMetricProperties_Params, metricType);
  properties.pHostObject = host_;
  properties.pMetricName = whole_name.c_str();
  KERNELGATE_CALL(api_, cuptiProfilerHostGetMetricProperties, properties);
  if (properties.pDescription != nullptr) metric.description = properties.pDescription;
  return metric;
}

Chip ChipHost::Describe() const {
  Chip chip{chip_, {}};
  for (const auto type :
       {CUPTI_METRIC_TYPE_COUNTER, CUPTI_METRIC_TYPE_RATIO, CUPTI_METRIC_TYPE_THROUGHPUT}) {
    auto list = KERNELGATE_PARAMS(CUpti_Profiler_Host_GetBaseMetrics_Params, numMetrics);
    list.pHostObject = host_;
    list.metricType = type;
    KERNELGATE_CALL(api_, cuptiProfilerHostGetBaseMetrics, list);
    for (std::size_t i = 0; i < list.numMetrics; ++i)
      chip.metrics.push_back(DescribeMetric(list.ppMetricNames[i], type));
  }
  return chip;
}

Image ChipHost::Schedule(std::vector<const char*>& metrics) const {
  auto add = KERNELGATE_PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, numMetrics);
  add.pHostObject = host_;
  add.ppMetricNames = metrics.data();
  add.numMetrics = metrics.size();
  KERNELGATE_CALL(api_, cuptiProfilerHostConfigAddMetrics, add);

  auto size = KERNELGATE_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, configImageSize);
  size.pHostObject = host_;
  KERNELGATE_CALL(api_, cuptiProfilerHostGetConfigImageSize, size);
  Image image(size.configImageSize);

  auto fill = KERNELGATE_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, pConfigImage);
  fill.pHostObject = host_;
  fill.configImageSize = image.size();
  fill.pConfigImage = image.data();
  KERNELGATE_CALL(api_, cuptiProfilerHostGetConfigImage, fill);
  return image;
}

Values ChipHost::Evaluate(std::vector<const char*>& metrics, const Image& data,
                          std::size_t range) const {
  std::vector<double> values(metrics.size());
  auto evaluate = KERNELGATE_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, pMetricValues);
  evaluate.pHostObject = host_;
  evaluate.pCounterDataImage = data.data();
  evaluate.counterDataImageSize = data.size();
  evaluate.rangeIndex = range;
  evaluate.ppMetricNames = metrics.data();
  evaluate.numMetrics = metrics.size();
  evaluate.pMetricValues = values.data();
  KERNELGATE_CALL(api_, cuptiProfilerHostEvaluateToGpuValues, evaluate);
  Values counters;
  for (std::size_t i = 0; i < metrics.size(); ++i) counters[metrics[i]] = values[i];
  return counters;
}

}  // namespace kernelgate::internal
