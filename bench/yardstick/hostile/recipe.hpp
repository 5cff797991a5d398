#pragma once

// What a hostile body does, and what follows from that without running it.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace yardstick::hostile {

struct Step {
  enum class Kind : std::uint8_t {
    kKernels,
    kWide,
    kCopy,
    kReadBack,  ///< A blocking copy to the host.
    kMemset,
    kStall,
    kWait,
    kThreads,
    kGraph,
    kWhile,
    kDependent,
    kCycle,  ///< Half of its calls take twice as long.
    kRare,   ///< One of its calls in some takes twenty times as long.
    kChild,
    kDeviceGraph,
  };

  Kind kind;
  unsigned stream;  ///< 0 is the default stream.
  unsigned count;
  unsigned microseconds;

  /// After how many calls it repeats itself.
  unsigned period() const {
    return kind == Kind::kCycle ? 2 * (1 + count % 3) : kind == Kind::kRare ? 9 + count % 7 : 1;
  }
};

inline constexpr unsigned kStreams = 3;
inline constexpr unsigned kThreads = 3;

/// A seed, and which of its steps are kept. Written as "17:255".
struct BodyId {
  unsigned seed = 0;
  unsigned kept = UINT8_MAX;

  static BodyId Parse(const std::string& text);
  std::string Text() const;
};

struct Recipe {
  explicit Recipe(BodyId id);

  bool Has(Step::Kind kind) const;
  int CycleLength() const;
  bool IsSteady() const { return CycleLength() == 1; }
  bool LaunchesOnDevice() const;
  bool UsesSeveralStreams() const;
  /// By metric, for one call.
  std::map<std::string, double> Counts() const;
  std::string Describe() const;

  std::vector<Step> steps;
  bool hot_cache;
};

}  // namespace yardstick::hostile
