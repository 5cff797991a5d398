#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace kernelgate::internal {

/// Finds the globs that match a text, in a time that does not grow with the globs that do not.
class GlobIndex {
 public:
  explicit GlobIndex(std::vector<std::string> globs);

  /// Their places in `globs`, in ascending order.
  std::vector<std::size_t> Matching(const std::string& text) const;

 private:
  std::vector<std::string> globs_;
  // A text can only match a glob if it holds each of the glob's literal pieces. So every glob is
  // filed under one piece, and the pieces under their length.
  std::map<std::size_t, std::unordered_multimap<std::string, std::size_t>> by_piece_;
};

}  // namespace kernelgate::internal
