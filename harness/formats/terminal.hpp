#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include "kernelgate/detail/text.hpp"
#include "kernelgate/verdict.hpp"

namespace kernelgate::internal {

/// Prints text within 100 columns; only a longer word runs over. Control characters other than line
/// breaks become '?'.
void PrintWrapped(std::string_view text, std::ostream& out);
/// The same, for a line of a table, which is not wrapped.
void PrintLine(std::string_view text, std::ostream& out);

/// The same after a tag of 8 columns, which is coloured on a terminal unless NO_COLOR is set.
void PrintTagged(std::string_view tag, Verdict colour, std::string_view text, std::ostream& out);

}  // namespace kernelgate::internal
