#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "bench/yardstick/sections.hpp"
#include "bench/yardstick/subjects.hpp"

namespace yardstick {

void CounterCost() {
  using kernelgate::Options;
  using kernelgate::internal::Quantile;
  constexpr int kRounds = 3;
  const Subjects subjects;
  const auto time_of = [](const Subject& subject, const Options& options) {
    return Micro(GpuTime(kernelgate::Measure(subject.launch, options)));
  };
  // All of these first, so that whatever the profiler leaves behind would show.
  std::vector<double> plain;
  for (const Subject& subject : subjects.all()) {
    std::vector<double> times(kRounds);
    for (double& time : times) time = time_of(subject, {});
    plain.push_back(Quantile(times, 0.5));
  }

  const Options counted = Options().Counters({"all"}).Limit("instructions > 0");
  fmt::print("The first measurement with the named counters takes {:.2f} s.\n",
             WallTime([&] { time_of(subjects.all().front(), counted); }).count());
  fmt::print("{:<10}{:>12}{:>12}{:>14}{:>10}\n", "kernel", "without, us", "with, us",
             "instructions", "wall, s");
  bool agree = true;
  Seconds longest{};
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const Subject& subject = subjects.all()[i];
    std::vector<double> times(kRounds);
    double instructions = 0;
    Seconds wall{};
    for (double& time : times) {
      wall = std::max(wall, WallTime([&] {
                        const kernelgate::Result result =
                            kernelgate::Measure(subject.launch, counted);
                        time = Micro(GpuTime(result));
                        instructions = result.Value("instructions");
                      }));
    }
    const double time = Quantile(times, 0.5);
    agree = agree && std::abs(time - plain[i]) <= std::max(0.01 * plain[i], 0.064);
    longest = std::max(longest, wall);
    fmt::print("{:<10}{:>12.3f}{:>12.3f}{:>14.0f}{:>10.3f}\n", subject.name, plain[i], time,
               instructions, wall.count());
  }
  fmt::print("Times with and without within 1% or 64 ns: {}\n", Met(agree));
  fmt::print("At most 0.3 s after the first, timing included: {:.3f} s, {}\n", longest.count(),
             Met(longest <= Seconds(0.3)));
}

}  // namespace yardstick
