#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "result/source_lines.hpp"

namespace kernelgate::internal {

/// The source line of each instruction in a cubin that was built with line information.
class LineTable {
 public:
  /// Any other image gives an empty table.
  explicit LineTable(std::string_view cubin);

  bool empty() const { return functions_.empty(); }

  /// Null where there is none. An inlined helper counts toward the line that calls it, unless it is
  /// in the kernel's own file, or in a file of the user's that gives the kernel more lines.
  const SourcePlace* Find(std::string_view function, std::uint64_t offset) const;

 private:
  std::map<std::string, std::map<std::uint64_t, SourcePlace>, std::less<>> functions_;
};

}  // namespace kernelgate::internal
