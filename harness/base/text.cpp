#include "base/text.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <numeric>

namespace kernelgate::internal {
namespace {

std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string ShortBenchmarkName(std::string name) {
  name += '/';
  for (const std::string_view part : {"/manual_time/", "/iterations:1/"}) {
    if (const std::size_t at = name.rfind(part); at != std::string::npos)
      name.erase(at, part.size() - 1);
  }
  name.pop_back();
  return name;
}

bool MatchesGlob(std::string_view glob, std::string_view text) {
  if (glob == "*") return true;
  std::string pattern;
  for (const char c : glob) {
    if (c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

std::string DidYouMean(std::string_view text, const std::vector<std::string>& candidates) {
  std::string hint;
  std::size_t least = std::max<std::size_t>(2, text.size() / 2) + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = EditDistance(Lower(text), Lower(candidate));
    if (distance < least) hint = fmt::format(" Did you mean '{}'?", candidate);
    least = std::min(least, distance);
  }
  return hint;
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::uint64_t StableHash(std::string_view text) {
  constexpr std::uint64_t kSeed = 0xc70f6907;
  constexpr std::uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto fold = [](std::uint64_t value) { return value ^ (value >> 47); };
  std::uint64_t hash = kSeed ^ (text.size() * kFactor);
  for (std::size_t at = 0; at < text.size(); at += 8) {
    const std::string_view bytes = text.substr(at, 8);
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i)
      word |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
    hash = (hash ^ (bytes.size() == 8 ? fold(word * kFactor) * kFactor : word)) * kFactor;
  }
  return fold(fold(hash) * kFactor);
}

std::string ListOfFew(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNames = 3;
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), kMostNames); ++i)
    list += (i == 0 ? "" : i + 1 == names.size() ? " and " : ", ") + names[i];
  return names.size() > kMostNames
             ? list + " and " + std::to_string(names.size() - kMostNames) + " more"
             : list;
}

}  // namespace kernelgate::internal
