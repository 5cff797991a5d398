#include "formats/json_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

constexpr int kDeepest = 64;

std::string Position(const std::string& text, std::size_t offset) {
  const std::string_view before = std::string_view(text).substr(0, offset);
  return fmt::format("line {}, column {}", std::count(before.begin(), before.end(), '\n') + 1,
                     before.size() - (before.rfind('\n') + 1) + 1);
}

std::size_t EndOfString(const std::string& text, std::size_t quote) {
  std::size_t at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2U : 1U;
  return at;
}

// Returns the length of the NaN or infinity that starts here, if one does.
std::size_t NonFiniteAt(const char* start) {
  const std::size_t sign = *start == '-' ? 1 : 0;
  for (const char* word : {"infinity", "inf", "nan"}) {
    if (strncasecmp(start + sign, word, std::strlen(word)) == 0) return sign + std::strlen(word);
  }
  return 0;
}

std::string MakeStrict(std::string text) {
  std::string strict;
  std::size_t copied = 0;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') at = EndOfString(text, at);
    if (c == '}' || c == ']') --depth;
    if ((c == '{' || c == '[') && ++depth > kDeepest) {
      throw Error(fmt::format("It is nested over {} deep at {}, which no result is.", kDeepest,
                              Position(text, at)));
    }
    if (c != '-' && c != 'N' && c != 'n' && c != 'I' && c != 'i') continue;
    if (const std::size_t length = NonFiniteAt(&text[at]); length > 0) {
      strict.append(text, copied, at - copied).append("null");
      copied = at + length;
      at = copied - 1;
    }
  }
  if (copied == 0) return text;
  return strict.append(text, copied);
}

std::string WithoutErrorId(const Parsed::exception& error) {
  const std::string text = error.what();
  return text.substr(text.find(']') + 2);
}

// The library's error ends in the type that it found, but does not say where. So each value of that
// type is swapped in turn: the error follows the wrong one to a type that no file has, and does not
// outlast its removal.
std::vector<std::string> KeysOfWrongType(Parsed part, const std::string& error,
                                         const std::function<void(const Parsed&)>& read) {
  const std::size_t last_word = error.rfind(' ') + 1;
  const auto error_with = [&](Parsed& value, Parsed stand_in) {
    std::string found;
    std::swap(value, stand_in);
    try {
      read(part);
    } catch (const Parsed::exception& other) {
      found = WithoutErrorId(other);
    } catch (const Error& other) {
      found = other.what();
    }
    std::swap(value, stand_in);
    return found;
  };
  std::vector<std::string> keys;
  std::vector<std::pair<std::string, Parsed*>> parents = {{"", &part}};
  for (std::size_t next = 0; next < parents.size(); ++next) {
    const auto [path, parent] = parents[next];
    for (const auto& item : parent->items()) {
      Parsed& value = item.value();
      if (value.is_structured()) parents.emplace_back(path + item.key() + "/", &value);
      if (value.type_name() == error.substr(last_word) &&
          error_with(value, Parsed::binary({})) == error.substr(0, last_word) + "binary" &&
          (value.is_null() || error_with(value, nullptr) != error))
        keys.push_back(path + item.key());
    }
  }
  return keys;
}

}  // namespace

void ExplainUnreadable(const Parsed& part, const std::function<void(const Parsed&)>& read) {
  const auto name = part.find("name");
  const std::string row = name != part.end() ? fmt::format("Row {}: ", name->dump()) : "";
  try {
    throw;
  } catch (const Error& error) {
    throw Error(row + error.what());
  } catch (const Parsed::exception& error) {
    const std::string detail = WithoutErrorId(error);
    const std::vector<std::string> keys = KeysOfWrongType(part, detail, read);
    throw Error(fmt::format(
        "{}{} not as a result has it: {}. Write the file again.", row,
        keys.empty() ? "It is" : fmt::format("'{}' is", fmt::join(keys, "' or '")), detail));
  }
}

Parsed ParseJson(std::string text, const Parsed::parser_callback_t& callback) {
  if (Trim(text).empty())
    throw Error("It is empty at line 1. Run what should have written it again.");
  if (StartsWith(text, "\xFF\xFE") || StartsWith(text, "\xFE\xFF")) {
    throw Error("It is saved as UTF-16. Save it as UTF-8.");
  }
  text = MakeStrict(std::move(text));
  try {
    return Parsed::parse(text, callback);
  } catch (const Parsed::parse_error& error) {
    if (error.byte > text.size()) {
      throw Error(
          fmt::format("It is cut off at {}: what wrote it probably crashed. Run that again.",
                      Position(text, text.size())));
    }
    // The parser takes the comma of "1,5" for the end of a value, and then trips over the digits.
    const std::size_t comma = text.rfind(',', error.byte - 1);
    const auto is_digit = [&](std::size_t at) {
      return at < text.size() && text[at] >= '0' && text[at] <= '9';
    };
    if (is_digit(comma - 1) && is_digit(comma + 1) && error.byte - comma < 32) {
      throw Error(
          fmt::format("A number has a comma at {}, as the program that wrote it used a locale's "
                      "format. Run that again with LC_ALL=C.",
                      Position(text, comma)));
    }
    const bool is_encoding = std::strstr(error.what(), "UTF-8") != nullptr;
    throw Error(fmt::format(
        "It is not {} at {}. {}", is_encoding ? "UTF-8" : "JSON", Position(text, error.byte - 1),
        is_encoding ? "Save it as UTF-8." : "Pass a result in JSON, such as --gpu_out writes."));
  }
}

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string AsUtf8(const std::string& text) { return Parsed::parse(Dump(text)); }

}  // namespace kernelgate::internal
