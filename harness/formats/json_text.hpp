#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>

#include "kernelgate/error.hpp"
#include "trace/kernel_names.hpp"

/// Our views are of interned names. One into the parsed text would not outlive it.
template <>
struct nlohmann::adl_serializer<std::string_view> {
  // NOLINTBEGIN(readability-identifier-naming)
  template <typename AnyJson>
  static void to_json(AnyJson& to, std::string_view name) {
    to = std::string(name);
  }
  static void from_json(const json& from, std::string_view& name) {
    name = kernelgate::internal::InternKernelName(from.get_ref<const std::string&>());
  }
  // NOLINTEND(readability-identifier-naming)
};

namespace kernelgate::internal {

/// For writing, as it keeps the order of keys; and for reading, as it is quicker.
using Json = nlohmann::ordered_json;
using Parsed = nlohmann::json;

/// Also takes the bare NaN and Infinity that Google Benchmark writes, as null. Throws an Error that
/// gives the position.
Parsed ParseJson(std::string text, const Parsed::parser_callback_t& callback = nullptr);

/// One line. Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& json);

/// The text as it comes back from a file.
std::string AsUtf8(const std::string& text);

/// Call it while handling what `read` threw for `part`. Throws an Error that names the row, if the
/// part is one, and the key of a value of the wrong type.
[[noreturn]] void ExplainUnreadable(const Parsed& part,
                                    const std::function<void(const Parsed&)>& read);

/// Returns read(part), whose errors get their place. `read` may be called again to find that.
template <typename Read>
auto ReadPart(const Parsed& part, const Read& read) {
  try {
    return read(part);
  } catch (...) {
    ExplainUnreadable(part, read);
  }
}

template <typename Value>
void SetUnlessEmpty(Json& object, const char* key, const Value& value) {
  if (value != Value()) object[key] = value;
}

/// Throws Error for a fraction or a number that does not fit, which get() would cut without a word.
template <typename Integer>
Integer Whole(const Parsed& value) {
  // CUPTI's timestamps need 61 bits, which a double would round. The sum of two must still fit.
  static_assert(std::numeric_limits<long double>::digits >= 64);
  constexpr long double kTooLarge = 0x1p62L;
  const auto number = value.get<long double>();
  if (number != std::floor(number) || std::abs(number) >= kTooLarge ||
      number < static_cast<long double>(std::numeric_limits<Integer>::min()) ||
      number > static_cast<long double>(std::numeric_limits<Integer>::max())) {
    throw Error("It has " + value.dump() + " where a count belongs. Write the file again.");
  }
  return static_cast<Integer>(number);
}

template <typename Integer>
Integer WholeAt(const Parsed& object, const char* key, Integer otherwise) {
  const auto found = object.find(key);
  return found != object.end() ? Whole<Integer>(*found) : otherwise;
}

}  // namespace kernelgate::internal
