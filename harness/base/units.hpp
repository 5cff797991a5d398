#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernelgate/estimate.hpp"
#include "kernelgate/options.hpp"

namespace kernelgate::internal {

enum class Unit : std::uint8_t {
  kNumber,
  kSeconds,
  kBytes,
  kPercent,
  kHertz,
  kPerSecond,
  kBytesPerSecond,
  kFlopsPerSecond,
};

struct Quantity {
  double value = 0;  ///< In seconds, bytes and so on, without a prefix.
  Unit unit = Unit::kNumber;
};

/// Reads text such as "12us", "1.5 ms", "4MiB", "80%" or "2 TB/s". Throws Error.
Quantity ParseQuantity(std::string_view text);

/// Reads a time that is not negative. Throws Error.
Seconds ParseDuration(std::string_view text);

/// Reads a percentage or a time. Throws Error.
Quantity ParseTolerance(std::string_view text);

/// Writes text such as "5.1 us" that ParseQuantity reads back. Whole numbers keep every digit.
std::string Format(Quantity quantity, int digits = 3);

inline std::string Format(Seconds time) { return Format({time.count(), Unit::kSeconds}); }

/// Whether a time's interval is wider than 2%, and than the 0.3 us to which any time is known.
bool IsWide(Estimate time);

/// A time, followed by its interval where that is wide: "149 us [106 us to 152 us]".
std::string Format(Estimate time);

/// Enough digits, from 3 up, for Format to show that the two values differ.
int DigitsToTellApart(Quantity quantity, double other);

/// " (+27%)", or an empty string where `from` is not positive.
std::string PercentFrom(double from, double to);

/// "5.1 us, was 4 us (+27%)".
std::string DescribeMove(Quantity now, double before);

/// "27%" for 0.27.
std::string InPercent(double share);

/// "1 kernel" or "2 kernels".
std::string CountOf(std::uint64_t count, std::string_view noun);

}  // namespace kernelgate::internal
