#include "bench/yardstick/hostile/truth.hpp"

#include <algorithm>
#include <chrono>
#include <istream>
#include <numeric>
#include <ostream>

#include "base/statistics.hpp"

namespace yardstick::hostile {
namespace {

std::vector<Log::Stamp> TakeStamps(Log* log) {
  unsigned used = 0;
  samples::Check(cudaMemcpy(&used, &log->used, sizeof(used), cudaMemcpyDeviceToHost));
  std::vector<Log::Stamp> stamps(std::min(used, Log::kSize));
  samples::Check(cudaMemcpy(stamps.data(), log->stamps, stamps.size() * sizeof(Log::Stamp),
                            cudaMemcpyDeviceToHost));
  samples::Check(cudaMemset(&log->used, 0, sizeof(used)));
  samples::Check(cudaDeviceSynchronize());
  std::sort(stamps.begin(), stamps.end(),
            [](Log::Stamp a, Log::Stamp b) { return a.nanoseconds < b.nanoseconds; });
  return stamps;
}

double Between(Log::Stamp from, Log::Stamp to) {
  return static_cast<double>(to.nanoseconds - from.nanoseconds) / 1e3;
}

double BusyTime(const std::vector<Log::Stamp>& stamps) {
  double busy = 0;
  int running = 0;
  for (std::size_t i = 0; i < stamps.size(); ++i) {
    if (running > 0) busy += Between(stamps[i - 1], stamps[i]);
    running += stamps[i].is_start ? 1 : -1;
  }
  return busy;
}

Range MiddleHalf(const std::vector<double>& values) {
  return {kernelgate::internal::Quantile(values, 0.25),
          kernelgate::internal::Quantile(values, 0.75)};
}

// The calls are a whole number of cycles.
Range Mean(const std::vector<double>& values) {
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  return {mean, mean};
}

}  // namespace

Truth FindTruth(BodyId id, const Bench& bench) {
  constexpr int kWarmUp = 3;
  const Recipe recipe(id);
  const int cycle = recipe.CycleLength();
  const int calls = (24 + cycle - 1) / cycle * cycle;
  Body body(recipe, bench);
  std::vector<double> busy;
  std::vector<double> span;
  std::vector<double> wall;
  for (int call = -kWarmUp; call < calls; ++call) {
    const auto start = std::chrono::steady_clock::now();
    body();
    samples::Check(cudaDeviceSynchronize());
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    const std::vector<Log::Stamp> stamps = TakeStamps(bench.log());
    if (static_cast<double>(stamps.size()) != 2 * recipe.Counts().at("kernel_count"))
      throw std::runtime_error("the kernels of body " + id.Text() + " are not those of its recipe");
    if (call < 0) continue;
    busy.push_back(BusyTime(stamps));
    span.push_back(Between(stamps.front(), stamps.back()));
    wall.push_back(time.count());
  }
  const auto range_of = recipe.IsSteady() ? MiddleHalf : Mean;
  return {id, range_of(busy), range_of(span), range_of(wall)};
}

std::ostream& operator<<(std::ostream& out, const Truth& truth) {
  out << truth.id.seed << ' ' << truth.id.kept;
  for (const Range range : {truth.busy, truth.span, truth.wall})
    out << ' ' << range.low << ' ' << range.high;
  return out;
}

std::istream& operator>>(std::istream& in, Truth& truth) {
  in >> truth.id.seed >> truth.id.kept;
  for (Range* range : {&truth.busy, &truth.span, &truth.wall}) in >> range->low >> range->high;
  return in;
}

}  // namespace yardstick::hostile
