#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "bench/yardstick/sections.hpp"
#include "bench/yardstick/subjects.hpp"

namespace yardstick {
namespace {

using kernelgate::Options;
using kernelgate::internal::Quantile;

struct Timed {
  double microseconds = 0;
  double wall_ms = 0;
};

Timed Time(const Subject& subject, const Options& options = {}) {
  Timed timed;
  timed.wall_ms = Milli(WallTime(
      [&] { timed.microseconds = Micro(GpuTime(kernelgate::Measure(subject.launch, options))); }));
  return timed;
}

void PrintStart(const std::vector<Subject>& all) {
  const double first = Time(all.front()).wall_ms;
  double nine = first;
  for (std::size_t i = 1; i + 1 < all.size(); ++i) nine += Time(all[i]).wall_ms;
  const double extra = first - Time(all.front()).wall_ms;
  fmt::print("The first measurement takes at most 25 ms more: {:.1f} ms, {}\n", extra,
             Met(extra <= 25));
  fmt::print("The nine kernels before tiny, cold, with that start: {:.0f} ms\n", nine);
}

}  // namespace

void Speed() {
  constexpr int kRepeats = 10;
  constexpr double kLongestMicroseconds = 102;
  const Subjects subjects;
  samples::Check(cudaDeviceSynchronize());
  PrintStart(subjects.all());

  std::vector<double> default_walls;
  std::vector<double> coarse_walls;
  std::size_t agreeing = 0;
  fmt::print("\nMedian wall times in ms.\n{:<15}{:>8}{:>14}{:>10}\n", "kernel", "default",
             "Precision(2)", "agreeing");
  for (const Subject& subject : subjects.all()) {
    for (const bool is_hot : {false, true}) {
      const Options plain = is_hot ? Options().HotCache() : Options();
      if (Time(subject, plain).microseconds > kLongestMicroseconds) continue;
      std::vector<double> by_default;
      std::vector<double> coarse;
      std::size_t agree = 0;
      for (int repeat = 0; repeat < kRepeats; ++repeat) {
        const Timed fine = Time(subject, plain);
        const Timed rough = Time(subject, Options(plain).Precision(2));
        by_default.push_back(fine.wall_ms);
        coarse.push_back(rough.wall_ms);
        const double allowed = std::max(0.02 * fine.microseconds, 0.064);
        agree += std::abs(rough.microseconds - fine.microseconds) <= allowed ? 1 : 0;
      }
      fmt::print("{:<9}{:<6}{:>8.1f}{:>14.1f}{:>10}\n", subject.name, is_hot ? "hot" : "cold",
                 Quantile(by_default, 0.5), Quantile(coarse, 0.5), agree);
      default_walls.insert(default_walls.end(), by_default.begin(), by_default.end());
      coarse_walls.insert(coarse_walls.end(), coarse.begin(), coarse.end());
      agreeing += agree;
    }
  }
  const double by_default = Quantile(default_walls, 0.5);
  const double coarse = Quantile(coarse_walls, 0.5);
  fmt::print("\nBy default, at most 5 ms in the median: {:.1f} ms, {}\n", by_default,
             Met(by_default <= 5));
  fmt::print("With Precision(2), at most 3 ms: {:.1f} ms, {}\n", coarse, Met(coarse <= 3));
  fmt::print("Within 2% or 64 ns of the default in 95 of 100: {} of {}, {}\n", agreeing,
             coarse_walls.size(), Met(100 * agreeing >= 95 * coarse_walls.size()));
}

}  // namespace yardstick
