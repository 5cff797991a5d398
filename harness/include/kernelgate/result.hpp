#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernelgate/activity.hpp"
#include "kernelgate/error.hpp"
#include "kernelgate/estimate.hpp"
#include "kernelgate/verdict.hpp"

namespace kernelgate {

namespace internal {
struct ResultData;
}

/// One limit, judged.
struct Judgement {
  Verdict verdict = Verdict::kInvalid;
  std::string explanation;  ///< The value against the limit and, for a failure, the evidence.
};

/// What the GPU did in one call of a body. Copies are cheap.
class Result {
 public:
  explicit Result(std::shared_ptr<const internal::ResultData> data);

  /// The value of a metric such as "gpu_time" (in seconds) or "kernel_count[*radix*]".
  /// Throws Error where the metric is unknown, was not measured or cannot be trusted.
  double Value(std::string_view metric) const;

  /// The same, with the interval that holds the truth.
  Estimate Read(std::string_view metric) const;

  /// Judges a limit such as "sync_count == 0". A malformed one is invalid.
  Judgement Judge(std::string_view limit) const;

  /// The kernels, copies and memsets in the order in which they started; of a repeated body, those
  /// of its fullest call. Throws Error where they were not measured, or number over 100,000.
  std::vector<Activity> activities() const;

  /// Judges the measurement and the limits from Options, flags and the limits file.
  Verdict verdict() const;

  /// Why the verdict is not a pass, an entry for each reason.
  std::vector<std::string> problems() const;

  /// The notes, and what is unsure: drift, throttling, counts that vary and the like.
  const std::vector<std::string>& warnings() const;

  /// Prints the times, the breakdown table, the warnings and the problems.
  friend std::ostream& operator<<(std::ostream& out, const Result& result);

 private:
  friend struct internal::ResultData;

  std::shared_ptr<const internal::ResultData> data_;
};

}  // namespace kernelgate
