#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/entries.hpp"

namespace kernelgate::internal {

/// How a variant did at one size.
struct Standing {
  enum class Kind : std::uint8_t { kWinner, kTied, kBehind, kAlone, kWrong, kInvalid };

  Kind kind;
  Seconds time{};
  double ratio = 0;  ///< To the winner's time.
  double peak_bytes = 0;
  const Entry* entry = nullptr;

  /// "12 us *", "12.1 us =", "30 us 2.5x, 8 MiB", "wrong" or "invalid".
  std::string Text() const;
};

inline constexpr const char* kRankingLegend = "* fastest, = tied with it, 2x takes twice as long";

/// A table of variant by size.
struct Ranking {
  struct Variant {
    std::string name;
    std::map<std::string, Standing> by_size;
  };

  std::string title;
  std::string metric;
  std::vector<std::string> sizes;
  std::vector<Variant> variants;  ///< The quickest first.
};

/// They point into the entries.
std::vector<Ranking> RankVariants(const std::vector<Entry>& entries, bool are_rivals = false);

}  // namespace kernelgate::internal
