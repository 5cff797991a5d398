#include "trace/short_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <set>

#include "base/text.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::size_t kRoom = 88;
constexpr std::string_view kGap = "...";

using Words = std::vector<std::string>;

// Bytes beyond ASCII count as letters, so that no character is cut in two.
bool IsLetter(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte >= 0x80;
}

std::string WithoutNamespaces(std::string_view name) {
  std::string text;
  std::size_t identifier = 0;  // Where the last one starts.
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name.substr(i, 2) == "::" && identifier < text.size()) {
      text.erase(identifier);
      ++i;
      continue;
    }
    text += name[i];
    if (!IsLetter(name[i]) && name[i] != '_') identifier = text.size();
  }
  return text;
}

// Each word keeps the punctuation that follows it: "gemm_", "128x64<", "float, ".
Words Split(const std::string& name) {
  Words words(1);
  for (const char c : name) {
    if (IsLetter(c) && !words.back().empty() && !IsLetter(words.back().back()))
      words.emplace_back();
    words.back() += c;
  }
  return words;
}

std::string Join(const Words& words, const std::set<std::size_t>& kept) {
  std::string text;
  std::size_t next = 0;
  for (const std::size_t place : kept) {
    if (place > next) text += kGap;
    text += words[place];
    next = place + 1;
  }
  if (next < words.size()) text += kGap;
  return text;
}

// The places of words in the order of their worth: the start, what differs from each peer, the
// innermost template, and the words around those.
std::vector<std::size_t> ByWorth(const Words& words, const std::vector<Words>& peers) {
  std::vector<std::size_t> places = {0};
  for (const Words& peer : peers) {
    const auto differs = std::mismatch(words.begin(), words.end(), peer.begin(), peer.end()).first;
    if (differs != words.end()) places.push_back(static_cast<std::size_t>(differs - words.begin()));
  }
  // Libraries wrap what a kernel does, such as MulFunctor, in layers that all their kernels share.
  std::pair<int, std::size_t> innermost = {0, 0};
  int depth = 0;
  for (std::size_t place = 0; place < words.size(); ++place) {
    for (const char c : words[place]) {
      depth += c == '<' ? 1 : c == '>' ? -1 : 0;
      if (depth > innermost.first) innermost = {depth, place};
    }
  }
  places.push_back(innermost.second);
  for (const std::size_t place : std::set(places.begin(), places.end())) {
    if (place > 0) places.push_back(place - 1);
    if (place + 1 < words.size()) places.push_back(place + 1);
  }
  return places;
}

std::string Shorten(std::string_view demangled, const std::string& name,
                    const std::vector<Words>& peers) {
  if (name.size() <= kRoom) return name;
  const std::string tag = fmt::format("#{:06x}", StableHash(demangled) >> 40);
  const Words words = Split(WithoutNamespaces(name));
  std::set<std::size_t> kept;
  const auto keep = [&](std::size_t place) {
    if (!kept.insert(place).second || Join(words, kept).size() + tag.size() <= kRoom) return true;
    kept.erase(place);
    return false;
  };
  for (const std::size_t place : ByWorth(words, peers)) keep(place);
  for (std::size_t place = 0; place < words.size() && keep(place); ++place) {
  }
  // One word may fill the line by itself.
  if (kept.empty()) return words[0].substr(0, kRoom - kGap.size() - tag.size()).append(kGap) + tag;
  return Join(words, kept) + tag;
}

}  // namespace

std::string DisplayName(std::string_view demangled) {
  return Shorten(demangled, PlainKernelName(demangled), {});
}

std::map<std::string, std::string> DisplayNames(const std::vector<Work>& lines) {
  constexpr std::size_t kMostPeers = 32;  // The longest lines come first, and matter most.
  std::map<std::string, int> uses;
  for (const Work& line : lines) ++uses[PlainKernelName(Label(line.key))];
  const auto name_of = [&](const std::string& label) {
    const std::string plain = PlainKernelName(label);
    return uses.at(plain) == 1 ? plain : label;
  };
  std::vector<Words> peers;
  for (std::size_t i = 0; i < std::min(lines.size(), kMostPeers); ++i)
    peers.push_back(Split(WithoutNamespaces(name_of(Label(lines[i].key)))));
  std::map<std::string, std::string> names;
  for (const Work& line : lines) {
    const std::string label = Label(line.key);
    names[label] = Shorten(label, name_of(label), peers);
  }
  return names;
}

}  // namespace kernelgate::internal
