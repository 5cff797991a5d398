#include "base/glob_index.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

// The texts between the wildcards. There is always one, though it may be empty.
std::vector<std::string> PiecesOf(const std::string& glob) {
  std::vector<std::string> pieces(1);
  for (const char c : glob) {
    if (c == '*' || c == '?') {
      pieces.emplace_back();
    } else {
      pieces.back() += c;
    }
  }
  return pieces;
}

}  // namespace

GlobIndex::GlobIndex(std::vector<std::string> globs) : globs_(std::move(globs)) {
  std::unordered_map<std::string, std::size_t> uses;
  for (const std::string& glob : globs_) {
    for (const std::string& piece : PiecesOf(glob)) ++uses[piece];
  }
  uses[""] = SIZE_MAX;
  for (std::size_t place = 0; place < globs_.size(); ++place) {
    const std::vector<std::string> pieces = PiecesOf(globs_[place]);
    const std::string& rarest =
        *std::min_element(pieces.begin(), pieces.end(), [&](const auto& a, const auto& b) {
          return std::pair(uses[a], b.size()) < std::pair(uses[b], a.size());
        });
    by_piece_[rarest.size()].emplace(rarest, place);
  }
}

std::vector<std::size_t> GlobIndex::Matching(const std::string& text) const {
  std::set<std::size_t> places;
  for (const auto& [length, pieces] : by_piece_) {
    for (std::size_t start = 0; start + length <= (length == 0 ? 0 : text.size()); ++start) {
      for (auto [at, end] = pieces.equal_range(text.substr(start, length)); at != end; ++at) {
        if (MatchesGlob(globs_[at->second], text)) places.insert(at->second);
      }
    }
  }
  return {places.begin(), places.end()};
}

}  // namespace kernelgate::internal
