#include "trace/sample_means.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace kernelgate::internal {
namespace {

constexpr std::array kTimes = {&Sample::gpu_time, &Sample::span_time, &Sample::host_time,
                               &Sample::busiest_stream};
constexpr std::array kIdleTimes = {&IdleTime::queueing, &IdleTime::accounted, &IdleTime::tail,
                                   &IdleTime::stalled};
constexpr std::array kCounts = {&Sample::waits, &Sample::allocations, &Sample::allocated_bytes};
constexpr std::array kCountsOfWork = {&Work::count, &Work::bytes, &Work::on_default_stream};

Sample MeanOf(Sample total, std::int64_t iterations, double (*round)(double)) {
  const auto parts = static_cast<double>(iterations);
  const auto divide = [&](std::uint64_t& count) {
    count = static_cast<std::uint64_t>(round(static_cast<double>(count) / parts));
  };
  for (const auto time : kTimes) total.*time /= parts;
  for (const auto time : kIdleTimes) total.idle.*time /= parts;
  for (const auto count : kCounts) divide(total.*count);
  for (auto& gap : total.gaps) gap.second /= parts;
  for (auto& [name, range] : total.ranges) range = {range.busy / parts, {}};
  for (Work& work : total.work) {
    for (const auto count : kCountsOfWork) divide(work.*count);
    work.time /= parts;
    work.blocks /= parts;
  }
  return total;
}

template <typename Amount>
void TakeOff(Amount& whole, Amount part) {
  whole -= std::min(whole, part);
}

// An empty line where the sample has none.
Work LineOf(const Sample& sample, const WorkKey& key) {
  const auto found = std::find_if(sample.work.begin(), sample.work.end(),
                                  [&](const Work& line) { return line.key.Tie() == key.Tie(); });
  return found != sample.work.end() ? *found : Work();
}

}  // namespace

std::vector<Sample> MeansOf(const Sample& total, std::int64_t iterations) {
  return {MeanOf(total, iterations, std::floor), MeanOf(total, iterations, std::ceil)};
}

Sample Without(Sample total, const Sample& part) {
  for (const auto time : kTimes) TakeOff(total.*time, part.*time);
  for (const auto time : kIdleTimes) TakeOff(total.idle.*time, part.idle.*time);
  for (const auto count : kCounts) TakeOff(total.*count, part.*count);
  for (const auto& [place, time] : part.gaps) TakeOff(total.gaps[place], time);
  for (const auto& [name, range] : part.ranges) TakeOff(total.ranges[name].busy, range.busy);
  for (Work& work : total.work) {
    const Work line = LineOf(part, work.key);
    for (const auto count : kCountsOfWork) TakeOff(work.*count, line.*count);
    TakeOff(work.time, line.time);
    TakeOff(work.blocks, line.blocks);
  }
  total.work.erase(std::remove_if(total.work.begin(), total.work.end(),
                                  [](const Work& work) { return work.count == 0; }),
                   total.work.end());
  // The two were timed in different runs. The GPU was busy for at least its longest line's share.
  for (const Work& work : total.work)
    total.gpu_time = std::max(total.gpu_time, work.time / static_cast<double>(work.count));
  total.span_time = std::max(total.span_time, total.gpu_time);
  total.host_time = std::max(total.host_time, total.span_time);
  return total;
}

bool DoesMore(const Sample& one, const Sample& other) {
  return one.waits > other.waits || one.allocations > other.allocations ||
         std::any_of(one.work.begin(), one.work.end(),
                     [&](const Work& line) { return line.count > LineOf(other, line.key).count; });
}

}  // namespace kernelgate::internal
