#include "trace/sample_means.hpp"

#include <algorithm>
#include <cmath>

namespace kernelgate::internal {
namespace {

Sample MeanOf(Sample total, std::int64_t iterations, double (*round)(double)) {
  const auto parts = static_cast<double>(iterations);
  const auto divide = [&](std::uint64_t& count) {
    count = static_cast<std::uint64_t>(round(static_cast<double>(count) / parts));
  };
  for (Seconds* time :
       {&total.gpu_time, &total.span_time, &total.host_time, &total.busiest_stream,
        &total.idle.queueing, &total.idle.accounted, &total.idle.tail, &total.idle.stalled})
    *time /= parts;
  for (std::uint64_t* count : {&total.waits, &total.allocations, &total.allocated_bytes})
    divide(*count);
  for (auto& gap : total.gaps) gap.second /= parts;
  for (auto& [name, range] : total.ranges) range = {range.busy / parts, {}};
  for (Work& work : total.work) {
    for (std::uint64_t* count : {&work.count, &work.bytes, &work.on_default_stream}) divide(*count);
    work.time /= parts;
    work.blocks /= parts;
  }
  return total;
}

std::uint64_t CountInLine(const WorkKey& key, const Sample& sample) {
  const auto found = std::find_if(sample.work.begin(), sample.work.end(),
                                  [&](const Work& line) { return line.key.Tie() == key.Tie(); });
  return found != sample.work.end() ? found->count : 0;
}

}  // namespace

std::vector<Sample> MeansOf(const Sample& total, std::int64_t iterations) {
  return {MeanOf(total, iterations, std::floor), MeanOf(total, iterations, std::ceil)};
}

bool DoesMore(const Sample& one, const Sample& other) {
  return one.waits > other.waits || one.allocations > other.allocations ||
         std::any_of(one.work.begin(), one.work.end(),
                     [&](const Work& line) { return line.count > CountInLine(line.key, other); });
}

}  // namespace kernelgate::internal
