#pragma once

#include <algorithm>
#include <vector>

#include "base/statistics.hpp"
#include "kernelgate/options.hpp"

namespace kernelgate::internal {

/// How closely a time is wanted, and so when sampling has gone on long enough.
class Precision {
 public:
  static constexpr double kDefaultPercent = 0.5;

  explicit Precision(double percent = kDefaultPercent) : percent_(percent) {}

  double share() const { return percent_ / 100; }

  /// For one of several errors that add up.
  Precision ForPart() const { return Precision(0.6 * percent_); }

  /// By what factor the work differs from the default's. Half the error takes four times as much.
  double Effort() const { return Fineness() * Fineness(); }

  /// Shortens a time that suits the default precision.
  Seconds Relaxed(Seconds time) const { return time * std::min(1.0, Fineness()); }

  /// Lengthens a cap that suits the default precision.
  Seconds Extended(Seconds cap) const {
    return std::min(cap * std::max(1.0, Effort()), Seconds(10));
  }

  /// An estimate of the error is not trusted on fewer.
  std::size_t FewestSamples() const {
    return static_cast<std::size_t>(std::clamp(20 * Fineness(), 8.0, 20.0));
  }

  /// For times in seconds. The true time is then within the precision in 99 of 100 cases.
  bool IsMetBy(const std::vector<double>& times) const {
    constexpr double kStandardErrors = 2.5;
    const double for_short_work = std::min(10e-9 / Fineness(), 20e-9);
    return StandardError(times) <=
           std::max(share() / kStandardErrors * MiddleMean(times), for_short_work);
  }

 private:
  double Fineness() const { return kDefaultPercent / percent_; }

  double percent_;
};

/// Work that is not the same in every call is sampled for at least this long.
inline constexpr Seconds kTimeFloor = std::chrono::milliseconds(15);

}  // namespace kernelgate::internal
