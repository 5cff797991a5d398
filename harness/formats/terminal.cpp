#include "formats/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <sstream>

namespace kernelgate::internal {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kTagWidth = 8;

std::string ForTerminal(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; },
      '?');
  return text;
}

std::string Wrap(const std::string& text) {
  std::string wrapped;
  std::istringstream lines(ForTerminal(text));
  for (std::string line; std::getline(lines, line);) {
    // A line that is already indented, such as an offender, wraps with a further indent.
    const std::size_t indent = line.find_first_not_of(' ') > kTagWidth ? kTagWidth + 4 : kTagWidth;
    while (line.size() > kWidth) {
      std::size_t cut = line.rfind(' ', kWidth);
      if (cut == std::string::npos || cut <= indent) cut = line.find(' ', kWidth);
      if (cut == std::string::npos) break;
      wrapped.append(line, 0, cut).append("\n");
      line.replace(0, cut + 1, indent, ' ');
    }
    wrapped.append(line).append("\n");
  }
  return wrapped;
}

}  // namespace

void PrintWrapped(std::string_view text, std::ostream& out) { out << Wrap(std::string(text)); }

void PrintLine(std::string_view text, std::ostream& out) {
  out << ForTerminal(std::string(text)) << '\n';
}

void PrintTagged(std::string_view tag, Verdict colour, std::string_view text, std::ostream& out) {
  constexpr std::array kColours = {32, 33, 33, 31, 31};  // By verdict.
  std::string lines = Wrap(fmt::format("{:<{}}{}", tag, kTagWidth, text));
  if (WantsColour(out)) {
    lines.replace(
        0, tag.size(),
        fmt::format("\x1b[1;{}m{}\x1b[0m", kColours.at(static_cast<std::size_t>(colour)), tag));
  }
  out << lines;
}

bool WantsColour(const std::ostream& out) {
  const char* const refused = std::getenv("NO_COLOR");
  const int file = &out == &std::cout ? STDOUT_FILENO : &out == &std::cerr ? STDERR_FILENO : -1;
  return isatty(file) != 0 && (refused == nullptr || *refused == '\0');
}

}  // namespace kernelgate::internal
