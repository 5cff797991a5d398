#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "result/source_lines.hpp"

namespace kernelgate::internal {

/// What keeps a piece of work from being faster. Without hardware counters it is often unknown.
enum class Bound : std::uint8_t { kUnknown, kMemory, kArithmetic, kLatency, kLaunching, kLink };
inline constexpr std::array kBoundNames = {"unknown", "memory",    "arithmetic",
                                           "latency", "launching", "link"};

/// One finding of Options::Explain.
struct Flaw {
  enum class Kind : std::uint8_t {
    kReloads,
    kSlowPipe,
    kLatency,
    kFewBlocks,
    kRaggedWave,
    kOccupancy,
    kUncoalesced,
    kBankConflicts,
    kDivergence,
    kSpills,
    kDoublePrecision,
    kAtomics,
    kLaunchCost,
    kPageable,
  };
  static constexpr std::array kKindNames = {"repeated loads",
                                            "slow pipe",
                                            "latency",
                                            "too few blocks",
                                            "ragged last wave",
                                            "low occupancy",
                                            "uncoalesced access",
                                            "bank conflicts",
                                            "divergence",
                                            "spills",
                                            "double precision",
                                            "contended atomics",
                                            "launch cost",
                                            "pageable memory"};

  Kind kind;
  std::string evidence;    ///< With its number.
  std::string advice;      ///< Empty where there is none that its author could follow.
  std::string place = {};  ///< Of the source line that has most of it, if one is known.

  std::string Text() const {
    return kKindNames.at(static_cast<std::size_t>(kind)) + (": " + evidence) +
           (place.empty() ? "" : ", at " + place) + (advice.empty() ? "." : ". " + advice);
  }
};

/// What Options::Explain says of one kernel, kind of copy or group of short kernels.
struct Diagnosis {
  std::string subject;  ///< The Label of its line of the breakdown, if it has one.
  Bound bound;
  std::string summary;           ///< The bound, and how close the work is to it.
  std::vector<Flaw> flaws = {};  ///< What to try first comes first.
  CodeCost cost = {};
  std::vector<SourceLine> lines = {};  ///< In the order of the source.
  bool lacks_line_info = false;        ///< And its user could add that.

  /// A line's share of the time or, without samples, of the instructions.
  double ShareOf(const SourceLine& line) const {
    return cost.samples > 0        ? line.cost.samples / cost.samples
           : cost.instructions > 0 ? line.cost.instructions / cost.instructions
                                   : 0;
  }
  const char* ShareName() const { return cost.samples > 0 ? "time" : "instructions"; }
};

}  // namespace kernelgate::internal
