#include "result/change.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "kernelgate/error.hpp"

namespace kernelgate::internal {

Verdict Change::verdict() const {
  if (kind == Kind::kIncomparable) return Verdict::kInvalid;
  if (accepted || kind < Kind::kUnsure) return Verdict::kPass;
  return kind == Kind::kUnsure ? Verdict::kUnsure : Verdict::kFail;
}

std::string Change::Explanation() const {
  std::string text = fmt::to_string(fmt::join(findings, "; "));
  for (const std::string& cause : causes) text += "\n          " + cause;
  return text;
}

constexpr std::array kKinds = {"same",    "better",    "new",         "unsure",
                               "missing", "regressed", "incomparable"};

std::string_view Name(Change::Kind kind) { return kKinds.at(static_cast<std::size_t>(kind)); }

Change::Kind ParseChangeKind(std::string_view name) {
  const auto* const found = std::find(kKinds.begin(), kKinds.end(), name);
  if (found == kKinds.end()) throw Error("'" + std::string(name) + "' is not a kind of change");
  return static_cast<Change::Kind>(found - kKinds.begin());
}

}  // namespace kernelgate::internal
