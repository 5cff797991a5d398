#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/yardstick/sections.hpp"
#include "bench/yardstick/subjects.hpp"

namespace yardstick {

void ExplainCost() {
  const Subjects subjects;
  const auto explain = [](const Subject& subject) {
    return WallTime([&] {
      kernelgate::Measure(subject.launch, kernelgate::Options().Explain()).Value("compute_pct");
    });
  };
  fmt::print("The first explained measurement takes {:.2f} s.\n",
             explain(subjects.all().front()).count());
  Seconds longest{};
  for (const Subject& subject : subjects.all()) {
    const Seconds wall = explain(subject);
    longest = std::max(longest, wall);
    fmt::print("{:<10}{:>8.3f} s\n", subject.name, wall.count());
  }
  fmt::print("At most 1 s after the first, timing included: {:.3f} s, {}\n", longest.count(),
             Met(longest <= Seconds(1)));
}

void VersusItself() {
  constexpr int kRuns = 100;
  const Subjects subjects;
  fmt::print("{:<10}{:>12}{:>10}{:>10}{:>12}\n", "kernel", "time, us", "least", "most",
             "within 1%");
  bool all_within = true;
  for (const Subject& subject : subjects.all()) {
    const double time = Micro(GpuTime(kernelgate::Measure(subject.launch)));
    if (time < 10) continue;
    std::vector<double> speedups(kRuns);
    for (double& speedup : speedups) {
      speedup = kernelgate::Measure(subject.launch,
                                    kernelgate::Options().Versus("itself", subject.launch))
                    .Value("speedup");
    }
    const auto within = std::count_if(speedups.begin(), speedups.end(),
                                      [](double speedup) { return std::abs(speedup - 1) <= 0.01; });
    const auto [least, most] = std::minmax_element(speedups.begin(), speedups.end());
    fmt::print("{:<10}{:>12.3f}{:>10.4f}{:>10.4f}{:>12}\n", subject.name, time, *least, *most,
               within);
    all_within = all_within && within == kRuns;
  }
  fmt::print("Within 1% of 1 in {0} of {0} runs, from 10 us up: {1}\n", kRuns, Met(all_within));
}

}  // namespace yardstick
