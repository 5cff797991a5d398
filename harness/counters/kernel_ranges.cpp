#include "counters/kernel_ranges.hpp"

#include <algorithm>
#include <optional>

namespace kernelgate::internal {
namespace {

constexpr const char* kBlocksLaunched = "sm__ctas_launched.sum";

// For each launch, the first range after that of the one before which has as many blocks.
template <typename Launches, typename Ranges>
std::optional<std::vector<const Values*>> Align(Launches launch, const Launches& end, Ranges range,
                                                const Ranges& no_range) {
  std::vector<const Values*> found;
  for (; launch != end; ++launch, ++range) {
    const double blocks = WorkOf(**launch).blocks;
    range = std::find_if(range, no_range,
                         [&](const Values& one) { return one.at(kBlocksLaunched) == blocks; });
    if (range == no_range) return std::nullopt;
    found.push_back(&*range);
  }
  return found;
}

// A range has no name, and a copy or memset may add some. So the ranges are matched to the launches
// by their blocks, from the front and from the back, and both ways must agree.
void SortByKernel(const CallLog& log, KernelRanges& ranges) {
  std::vector<const DeviceRecord*> launches;
  for (const Step& step : log.steps) {
    if (step.record.kind == ActivityKind::kKernel) launches.push_back(&step.record);
  }
  const std::vector<Values>& all = ranges.all;
  const auto forwards = Align(launches.begin(), launches.end(), all.begin(), all.end());
  const auto backwards = Align(launches.rbegin(), launches.rend(), all.rbegin(), all.rend());
  if (!forwards || !backwards ||
      !std::equal(forwards->begin(), forwards->end(), backwards->rbegin()))
    return;
  for (std::size_t i = 0; i < launches.size(); ++i)
    ranges.by_kernel[launches[i]->name].push_back(*(*forwards)[i]);
}

}  // namespace

KernelRanges ReadKernelRanges(std::set<std::string> metrics, CounterReader& reader,
                              CallRunner& runner, const Evidence& evidence) {
  const Sample& call = evidence.samples.front();
  const bool has_one_line = call.work.size() == 1;
  metrics.insert(kDuration);
  if (!has_one_line) metrics.insert(kBlocksLaunched);
  std::size_t launches = 0;
  for (const Work& work : call.work)
    launches += work.key.kind == ActivityKind::kKernel ? work.count : 0;
  // The driver may do a copy or memset with several kernels. Room for a range takes 2 ms to make.
  const std::size_t room = launches + 3 * (call.activities() - launches) + 4;
  KernelRanges ranges = {runner.CountEachKernel(reader, {metrics.begin(), metrics.end()}, room),
                         {}};
  std::vector<Values>& all = ranges.all;
  if (all.size() < launches)
    throw NoCounters(
        "CUPTI left out some kernels, and gives no cause. Run again, or name another release of it "
        "in KERNELGATE_CUPTI.");

  // The ranges of our own work come first.
  const std::size_t others = all.size() - launches;
  const std::size_t flushes = evidence.cache == CacheMode::kCold ? 1 : 0;
  const std::size_t ours = launches == call.activities() ? others : std::min(others, flushes);
  all.erase(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(ours));
  if (!has_one_line) {
    const auto is_alike = [&](const Sample& other) {
      return other.kernel_order == call.kernel_order;
    };
    if (std::all_of(evidence.samples.begin(), evidence.samples.end(), is_alike))
      SortByKernel(evidence.log, ranges);
  } else if (launches > 0) {
    ranges.by_kernel[call.work.front().key.name] = all;
  }
  return ranges;
}

Values Combined(const std::vector<Values>& ranges) {
  Values combined = ranges.empty() ? Values() : ranges.front();
  for (auto& [metric, value] : combined) value = OverKernels(metric, ranges);
  return combined;
}

}  // namespace kernelgate::internal
