#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/policy.hpp"
#include "gate/sides.hpp"

namespace kernelgate::internal {

/// One metric of a row against its baseline.
struct Finding {
  enum class Aspect : std::uint8_t {
    kTime,      ///< The Time column.
    kHostTime,  ///< Wherever it is not the Time column.
    kKernel,    ///< The time of one.
    kWork,      ///< A count of which more is fine if the row gets faster.
    kStalls,    ///< A count of waits, allocations or pageable copies.
    kMemory,
    kOther,
  };

  Change::Kind kind;
  std::string text = {};  ///< Empty where nothing moved.
  Aspect aspect = Aspect::kOther;
  std::string metric = {};
  Shift shift = {};  ///< As it was judged: mirrored for a metric of which less is worse.
  bool is_mirrored = false;
};

/// Words a shift of a metric, which `name` stands for.
std::string DescribeShift(const std::string& name, Unit unit, const Shift& shift,
                          const Sides& sides, const std::vector<std::string>& reasons = {});

/// A finding for each metric that the terms compare, each judged by itself.
std::vector<Finding> CompareMetrics(const Sides& sides, const Terms& terms);

}  // namespace kernelgate::internal
