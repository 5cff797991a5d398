#include "base/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

struct Suffix {
  std::string_view text;
  Unit unit;
  double scale;
  bool written = true;  // Otherwise it is only read.
};

// Within a unit, the written suffixes ascend.
constexpr std::array<Suffix, 45> kSuffixes = {{
    {"", Unit::kNumber, 1},
    {"k", Unit::kNumber, 1e3, false},
    {"M", Unit::kNumber, 1e6, false},
    {"G", Unit::kNumber, 1e9, false},
    {"T", Unit::kNumber, 1e12, false},
    {"ns", Unit::kSeconds, 1e-9},
    {"us", Unit::kSeconds, 1e-6},
    {"\u00b5s", Unit::kSeconds, 1e-6, false},  // The micro sign.
    {"\u03bcs", Unit::kSeconds, 1e-6, false},  // The Greek letter.
    {"ms", Unit::kSeconds, 1e-3},
    {"s", Unit::kSeconds, 1},
    {"B", Unit::kBytes, 1},
    {"KiB", Unit::kBytes, 0x1p10},
    {"MiB", Unit::kBytes, 0x1p20},
    {"GiB", Unit::kBytes, 0x1p30},
    {"kB", Unit::kBytes, 1e3, false},
    {"KB", Unit::kBytes, 1e3, false},
    {"MB", Unit::kBytes, 1e6, false},
    {"GB", Unit::kBytes, 1e9, false},
    {"%", Unit::kPercent, 1},
    {"Hz", Unit::kHertz, 1},
    {"MHz", Unit::kHertz, 1e6},
    {"GHz", Unit::kHertz, 1e9, false},
    {"/s", Unit::kPerSecond, 1},
    {"k/s", Unit::kPerSecond, 1e3},
    {"M/s", Unit::kPerSecond, 1e6},
    {"G/s", Unit::kPerSecond, 1e9},
    {"T/s", Unit::kPerSecond, 1e12},
    {"B/s", Unit::kBytesPerSecond, 1},
    {"kB/s", Unit::kBytesPerSecond, 1e3},
    {"MB/s", Unit::kBytesPerSecond, 1e6},
    {"GB/s", Unit::kBytesPerSecond, 1e9},
    {"TB/s", Unit::kBytesPerSecond, 1e12},
    {"MiB/s", Unit::kBytesPerSecond, 0x1p20, false},
    {"GiB/s", Unit::kBytesPerSecond, 0x1p30, false},
    {"TiB/s", Unit::kBytesPerSecond, 0x1p40, false},
    {"FLOP/s", Unit::kFlopsPerSecond, 1},
    {"kFLOP/s", Unit::kFlopsPerSecond, 1e3},
    {"MFLOP/s", Unit::kFlopsPerSecond, 1e6},
    {"GFLOP/s", Unit::kFlopsPerSecond, 1e9},
    {"TFLOP/s", Unit::kFlopsPerSecond, 1e12},
    {"PFLOP/s", Unit::kFlopsPerSecond, 1e15},
    {"GFLOPS", Unit::kFlopsPerSecond, 1e9, false},
    {"TFLOPS", Unit::kFlopsPerSecond, 1e12, false},
    {"PFLOPS", Unit::kFlopsPerSecond, 1e15, false},
}};

// Without an exponent or trailing zeros.
std::string WithDigits(double value, int digits) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  const int whole_digits = static_cast<int>(std::floor(std::log10(std::abs(value)))) + 1;
  std::string text = fmt::format("{:.{}f}", value, std::max(0, digits - whole_digits));
  if (text.find('.') != std::string::npos) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
  }
  return text;
}

}  // namespace

Quantity ParseQuantity(std::string_view text) {
  text = Trim(text);
  double number = 0;
  const auto [rest, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (status != std::errc() || !std::isfinite(number)) {
    throw Error(fmt::format("'{}' is not a number. Write a value such as 3, 12us or 4MiB.", text));
  }
  const std::string_view suffix = Trim(text.substr(static_cast<std::size_t>(rest - text.data())));
  if (StartsWith(suffix, ",")) {
    throw Error(fmt::format(
        "'{}' has a comma. Write decimals with a point, and leave out thousands separators.",
        text));
  }
  for (const Suffix& known : kSuffixes) {
    if (known.text == suffix && std::isfinite(number * known.scale)) {
      return {number * known.scale, known.unit};
    }
  }
  throw Error(
      fmt::format("'{}' has the unknown unit '{}'. Use ns, us, ms or s; B, KiB, MiB or GiB; GB/s, "
                  "TFLOP/s, MHz or %.",
                  text, suffix));
}

Seconds ParseDuration(std::string_view text) {
  const Quantity quantity = ParseQuantity(text);
  if (quantity.unit != Unit::kSeconds || quantity.value < 0) {
    throw Error(fmt::format("'{}' is not a duration. Write one with a unit, as in 200ms.", text));
  }
  return Seconds(quantity.value);
}

Quantity ParseTolerance(std::string_view text) {
  const Quantity tolerance = ParseQuantity(text);
  if (tolerance.value < 0 ||
      (tolerance.unit != Unit::kPercent && tolerance.unit != Unit::kSeconds)) {
    throw Error(fmt::format("'{}' is not a tolerance. Write one such as 5% or 2us.", text));
  }
  return tolerance;
}

std::string Format(Quantity quantity, int digits) {
  const Suffix* chosen = &kSuffixes.front();
  for (const Suffix& suffix : kSuffixes) {
    if (suffix.unit != quantity.unit || !suffix.written) continue;
    // The allowance keeps 1e-6 s, computed in any order, from being written as 1000 ns.
    const bool fits = std::abs(quantity.value) >= suffix.scale * (1 - 1e-12);
    if (chosen->unit != quantity.unit || fits) chosen = &suffix;
  }
  const bool attached = quantity.unit == Unit::kNumber || quantity.unit == Unit::kPercent;
  return fmt::format("{}{}{}", WithDigits(quantity.value / chosen->scale, digits),
                     attached ? "" : " ", chosen->text);
}

bool IsWide(Estimate time) { return time.high - time.low > std::max(0.02 * time.value, 0.3e-6); }

std::string Format(Estimate time) {
  std::string value = Format(Seconds(time.value));
  if (!IsWide(time)) return value;
  return fmt::format("{} [{} to {}]", value, Format(Seconds(time.low)), Format(Seconds(time.high)));
}

int DigitsToTellApart(Quantity quantity, double other) {
  int digits = 3;
  while (digits < 12 && quantity.value != other &&
         Format(quantity, digits) == Format({other, quantity.unit}, digits)) {
    ++digits;
  }
  return digits;
}

std::string PercentFrom(double from, double to) {
  if (from <= 0) return "";
  const double change = 100 * (to / from - 1);
  return fmt::format(" ({}{})", change > 0 ? "+" : "", Format({change, Unit::kPercent}, 2));
}

std::string DescribeMove(Quantity now, double before) {
  const int digits = DigitsToTellApart(now, before);
  return fmt::format("{}, was {}{}", Format(now, digits), Format({before, now.unit}, digits),
                     PercentFrom(before, now.value));
}

std::string InPercent(double share) { return Format({100 * share, Unit::kPercent}, 2); }

std::string CountOf(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace kernelgate::internal
