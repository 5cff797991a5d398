#include "result/peaks.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"

namespace kernelgate::internal {
namespace {

std::optional<Message> CheckBytes(double rate, Seconds time, const GpuDetails& gpu) {
  constexpr double kL2BytesPerCycle = 64;  // That one multiprocessor can fetch.
  const GpuInfo& device = gpu.device;
  const double peak = device.peak_bytes_per_second;
  if (peak <= 0 || device.l2_bytes <= 0 || rate <= peak) return std::nullopt;
  const std::string over =
      fmt::format("{} is over the memory's peak of {}", Format({rate, Unit::kBytesPerSecond}),
                  Format({peak, Unit::kBytesPerSecond}));

  // Each launch may find L2 full of its data, or leave it so.
  double room = 0;
  for (const Work& work : gpu.breakdown) room += static_cast<double>(work.count) * device.l2_bytes;
  if ((rate - peak) * time.count() > room ||
      rate > kL2BytesPerCycle * device.multiprocessors * device.peak_hertz)
    return Say(MessageKind::kRateOverPeak, gpu.origin, {over, "L2"});
  return Say(MessageKind::kRateFromCache, gpu.origin,
             {over, gpu.cache == CacheMode::kHot ? "data" : "writes and reused data",
              Format({1.0 * device.l2_bytes, Unit::kBytes})});
}

// The quickest that tensor cores can be, on sparse data of their narrowest type, over fp32.
double MostTensorGain(const std::string& capability) {
  if (StartsWith(capability, "7.")) return 32;
  if (StartsWith(capability, "9.")) return 64;
  return StartsWith(capability, "8.") ? 128 : 256;
}

std::optional<Message> CheckFlops(double rate, const GpuDetails& gpu) {
  const GpuInfo& device = gpu.device;
  const double peak = PeakFlopsPerSecond(device);
  if (peak <= 0 || rate <= PeakOfTensorCores(device)) return std::nullopt;
  const std::string over = fmt::format("{} is over the tensor cores' fp16 peak of {}",
                                       Format({rate, Unit::kFlopsPerSecond}),
                                       Format({PeakOfTensorCores(device), Unit::kFlopsPerSecond}));
  if (rate > MostTensorGain(device.compute_capability) * peak)
    return Say(MessageKind::kRateOverPeak, gpu.origin, {over, "tensor cores"});
  return Say(MessageKind::kRateOfTensorCores, gpu.origin, {over});
}

}  // namespace

double PeakFlopsPerSecond(const GpuInfo& gpu) {
  const bool is_narrow =
      StartsWith(gpu.compute_capability, "7.") || gpu.compute_capability == "8.0";
  const double multiply_adds_per_cycle = is_narrow ? 64 : 128;
  return 2 * multiply_adds_per_cycle * gpu.multiprocessors * gpu.peak_hertz;
}

double PeakOfTensorCores(const GpuInfo& gpu) {
  const std::string& model = gpu.compute_capability;
  const double multiply_adds_per_cycle = model == "8.0"            ? 1024
                                         : StartsWith(model, "9.") ? 2048
                                         : StartsWith(model, "10.") || StartsWith(model, "11.")
                                             ? 4096
                                             : 512;
  return 2 * multiply_adds_per_cycle * gpu.multiprocessors * gpu.peak_hertz;
}

std::optional<Message> FindRateOverPeak(const std::string& metric, const ObservationData& seen) {
  const bool of_bytes = metric == "bytes_per_second" || metric == "bandwidth_pct";
  if (!seen.gpu || !seen.times || (!of_bytes && metric != "flops_per_second")) return std::nullopt;
  const auto rate = seen.values.find(of_bytes ? "bytes_per_second" : metric);
  if (rate == seen.values.end() || seen.shadowed.count(metric) > 0) return std::nullopt;
  return of_bytes ? CheckBytes(rate->second, seen.times->real, *seen.gpu)
                  : CheckFlops(rate->second, *seen.gpu);
}

}  // namespace kernelgate::internal
