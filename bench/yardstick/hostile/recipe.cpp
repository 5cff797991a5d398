#include "bench/yardstick/hostile/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

namespace yardstick::hostile {
namespace {

using Kind = Step::Kind;

constexpr std::array kStepNames = {"kernels",   "wide",  "copy",    "read back", "memset",
                                   "stall",     "wait",  "threads", "graph",     "while",
                                   "dependent", "cycle", "rare",    "child",     "device graph"};

// The engine's numbers are the same in every C++ library, but those of its distributions are not.
unsigned Below(unsigned bound, std::mt19937& random) {
  return static_cast<unsigned>(random() % bound);
}

Kind DrawKind(std::mt19937& random) {
  // One launch from the device spoils a whole body, so those are drawn less often.
  const bool on_device = Below(40, random) == 0;
  constexpr auto kOnHost = static_cast<unsigned>(Kind::kChild);
  return static_cast<Kind>(on_device ? kOnHost + Below(2, random) : Below(kOnHost, random));
}

}  // namespace

BodyId BodyId::Parse(const std::string& text) {
  BodyId id{static_cast<unsigned>(std::stoul(text))};
  if (const std::size_t colon = text.find(':'); colon != std::string::npos)
    id.kept = static_cast<unsigned>(std::stoul(text.substr(colon + 1)));
  return id;
}

std::string BodyId::Text() const { return fmt::format("{}:{}", seed, kept); }

Recipe::Recipe(BodyId id) {
  constexpr std::array<unsigned, 5> kCounts = {1, 1, 2, 5, 30};
  constexpr std::array<unsigned, 5> kLengths = {2, 5, 20, 60, 200};
  std::mt19937 random(id.seed);
  hot_cache = Below(2, random) == 0;
  const unsigned streams = Below(2, random) == 0 ? 1 : kStreams;
  const unsigned first_stream = Below(kStreams, random);
  const unsigned count = 1 + Below(6, random);
  for (unsigned i = 0; i < count; ++i) {
    Step step{DrawKind(random), (first_stream + Below(streams, random)) % kStreams,
              kCounts.at(Below(kCounts.size(), random)),
              kLengths.at(Below(kLengths.size(), random))};
    step.microseconds = std::min(step.microseconds, 600 / step.count);
    if ((id.kept >> i & 1U) != 0) steps.push_back(step);
  }
  if (Counts()["kernel_count"] == 0) steps.push_back({Kind::kKernels, first_stream, 1, 10});
}

bool Recipe::Has(Kind kind) const {
  return std::any_of(steps.begin(), steps.end(),
                     [&](const Step& step) { return step.kind == kind; });
}

int Recipe::CycleLength() const {
  unsigned length = 1;
  for (const Step& step : steps) length = std::lcm(length, step.period());
  return static_cast<int>(length);
}

bool Recipe::LaunchesOnDevice() const { return Has(Kind::kChild) || Has(Kind::kDeviceGraph); }

bool Recipe::UsesSeveralStreams() const {
  return Has(Kind::kThreads) || std::any_of(steps.begin(), steps.end(), [&](const Step& step) {
           return step.stream != steps[0].stream ||
                  (step.kind == Kind::kReadBack && step.stream != 0);
         });
}

std::map<std::string, double> Recipe::Counts() const {
  std::map<std::string, double> counts;
  double& kernels = counts["kernel_count"];
  double& copies = counts["memcpy_count"];
  double& memsets = counts["memset_count"];
  double& waits = counts["sync_count"];
  for (const Step& step : steps) {
    switch (step.kind) {
      case Kind::kKernels:
      case Kind::kDependent:
        kernels += step.count;
        break;
      case Kind::kThreads:
        kernels += kThreads * step.count;
        break;
      case Kind::kGraph:
        kernels += step.count;
        ++copies;
        break;
      case Kind::kWhile:
        kernels += 2 * step.count;
        copies += step.count;
        memsets += step.count;
        break;
      case Kind::kWide:
      case Kind::kCycle:
      case Kind::kRare:
        ++kernels;
        break;
      case Kind::kChild:
      case Kind::kDeviceGraph:
        kernels += 2;
        break;
      case Kind::kCopy:
        ++copies;
        break;
      case Kind::kReadBack:
        ++copies;
        ++waits;
        break;
      case Kind::kMemset:
        ++memsets;
        break;
      case Kind::kWait:
        ++waits;
        break;
      case Kind::kStall:
        break;
    }
  }
  return counts;
}

std::string Recipe::Describe() const {
  std::string text = hot_cache ? "hot" : "cold";
  for (const Step& step : steps) {
    text += fmt::format("; {} ({}, {} us, stream {})",
                        kStepNames.at(static_cast<std::size_t>(step.kind)), step.count,
                        step.microseconds, step.stream);
  }
  return text;
}

}  // namespace yardstick::hostile
