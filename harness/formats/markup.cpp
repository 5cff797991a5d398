#include "formats/markup.hpp"

#include <algorithm>

#include "formats/json_text.hpp"

namespace kernelgate::internal {

std::string Printable(const std::string& text) {
  std::string printable = AsUtf8(text);
  std::replace_if(
      printable.begin(), printable.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; },
      '?');
  // XML forbids these two.
  for (const char* other : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) {
    for (auto at = printable.find(other); at != std::string::npos; at = printable.find(other))
      printable.replace(at, 3, "?");
  }
  return printable;
}

std::string EscapeMarkup(const std::string& text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    const bool is_special = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    escaped += is_special ? "&#" + std::to_string(c) + ";" : std::string(1, c);
  }
  return escaped;
}

}  // namespace kernelgate::internal
