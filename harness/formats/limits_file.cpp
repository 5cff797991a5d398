#include "formats/limits_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "kernelgate/error.hpp"
#include "result/hardware_counters.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::uintmax_t kLargestLimitsFile = 4 << 20;

// An empty value has no place of its own, so a problem with one is reported at its key.
struct Field {
  YAML::Node value;
  YAML::Mark place;
};

struct Problem : Error {
  Problem(const YAML::Mark& where, const std::string& message) : Error(message), place(where) {}
  YAML::Mark place;
};

// yaml-cpp ignores a repeated key, which would drop limits without a word.
std::map<std::string, Field> Fields(const Field& map, const std::vector<std::string>& keys,
                                    const std::string& shape) {
  if (!map.value.IsMap()) throw Problem(map.place, shape);
  std::map<std::string, Field> fields;
  for (const auto& entry : map.value) {
    const std::string& key = entry.first.Scalar();
    const YAML::Mark place = entry.first.Mark();
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) {
      throw Problem(place, fmt::format("Unknown key '{}'.{} The keys here are: {}.", key,
                                       DidYouMean(key, keys), fmt::join(keys, ", ")));
    }
    if (!fields.emplace(key, Field{entry.second, place}).second) {
      throw Problem(place, fmt::format("The key '{}' is repeated. Merge the two, or start a new "
                                       "rule with '- '.",
                                       key));
    }
  }
  return fields;
}

std::vector<Field> Items(const Field& list, const std::string& key) {
  if (!list.value.IsSequence()) {
    throw Problem(list.place,
                  fmt::format("'{}' must be a list. Start each entry on a line with '- '.", key));
  }
  std::vector<Field> items;
  for (const YAML::Node& item : list.value) {
    items.push_back({item, item.IsNull() ? list.place : item.Mark()});
  }
  return items;
}

std::string Text(const Field& field, std::string_view what, std::string_view example) {
  if (!field.value.IsScalar() || Trim(field.value.Scalar()).empty()) {
    throw Problem(field.place,
                  fmt::format("{} must be text, such as \"{}\" in quotes.", what, example));
  }
  return field.value.Scalar();
}

template <typename Parse>
auto ParseAt(const Field& field, const std::string& text, Parse parse) {
  try {
    return parse(text);
  } catch (const Error& error) {
    throw Problem(field.place, error.what());
  }
}

Rule ParseRule(const Field& entry) {
  const auto fields = Fields(entry, {"match", "gpu", "limits", "tolerance", "compare", "ignore"},
                             "A rule must be a map with the keys 'match' and 'limits'.");
  Rule rule;
  for (const auto& [key, field] : fields) {
    if (key == "match") {
      rule.match = Text(field, "'match'", "VectorAdd/*");
    } else if (key == "gpu") {
      rule.gpu = Text(field, "'gpu'", "*H100*");
    } else if (key == "tolerance") {
      rule.tolerance = ParseAt(field, Text(field, "'tolerance'", "5%"), ParseTolerance);
    } else if (key == "limits") {
      for (const Field& item : Items(field, key)) {
        rule.limits.push_back(ParseAt(item, Text(item, "A limit", "gpu_time <= 4us"), ParseLimit));
      }
    } else {
      for (const Field& item : Items(field, key)) {
        const Metric metric = ParseAt(item, Text(item, "A metric", "host_time"),
                                      [](const std::string& text) { return Metric(text); });
        (key == "ignore" ? rule.ignore : rule.compare).push_back(metric);
      }
    }
  }
  for (const Metric& metric : rule.ignore) {
    for (const Metric& compared : rule.compare) {
      if (compared.text() != metric.text() || metric.text() == kInstructions) continue;
      throw Problem(entry.place, "The rule both compares and ignores " + metric.text() +
                                     ". Remove one of the two.");
    }
  }
  if (rule.match.empty()) {
    throw Problem(entry.place, "The rule has no 'match'. Add one; \"*\" matches every name.");
  }
  if (rule.limits.empty() && !rule.tolerance && rule.compare.empty() && rule.ignore.empty()) {
    throw Problem(entry.place, "The rule demands nothing. Give it 'limits', or remove it.");
  }
  return rule;
}

// Finds what follows the first document. LoadAll would never return from a stray comma.
class LaterDocuments final : public YAML::EventHandler {
 public:
  void Refuse(const std::string& yaml) {
    constexpr int kMostEmpty = 16;
    std::istringstream stream(yaml);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(*this)) {
      if (documents_ > kMostEmpty) throw YAML::ParserException(start_, "a stray character");
    }
  }

 private:
  using Text = const std::string&;
  using Place = const YAML::Mark&;

  void OnContent(Place place) const {
    if (documents_ > 1)
      throw Problem(place, "A second YAML document starts here. Remove the '---'.");
  }
  void OnDocumentStart(Place place) override {
    ++documents_;
    start_ = place;
  }
  void OnScalar(Place place, Text, YAML::anchor_t, Text) override { OnContent(place); }
  void OnSequenceStart(Place place, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {
    OnContent(place);
  }
  void OnMapStart(Place place, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {
    OnContent(place);
  }
  void OnDocumentEnd() override {}
  void OnNull(Place, YAML::anchor_t) override {}
  void OnAlias(Place, YAML::anchor_t) override {}
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}

  int documents_ = 0;
  YAML::Mark start_;
};

// An alias repeats what it names, so a small file can stand for an enormous one.
void RefuseExpansion(const std::vector<Field>& rules) {
  constexpr std::size_t kMostBytes = 64 << 20;
  constexpr std::size_t kBytesForEachValue = 32;
  std::size_t bytes = 0;
  const auto spend = [&](const YAML::Node& value, const Field& rule) {
    bytes += kBytesForEachValue + value.Scalar().size();
    if (bytes <= kMostBytes) return;
    throw Problem(rule.place,
                  "Its aliases expand to over a million values, or 64 MiB. Give rows that share "
                  "limits one rule, with a glob.");
  };
  for (const Field& rule : rules) {
    if (!rule.value.IsMap()) continue;
    for (const auto& entry : rule.value) {
      spend(entry.second, rule);
      if (!entry.second.IsSequence()) continue;
      for (const YAML::Node& item : entry.second) spend(item, rule);
    }
  }
}

std::vector<Rule> ParseDocument(const std::string& yaml) {
  const std::string shape = "The file must start with 'rules:', followed by a list of rules.";
  LaterDocuments().Refuse(yaml);
  const YAML::Node root = YAML::Load(yaml);
  if (root.IsNull())
    throw Problem({}, "There is nothing in it, or its lines end in a bare CR. " + shape);
  const auto fields = Fields({root, root.Mark()}, {"rules"}, shape);
  if (fields.empty()) throw Problem(root.Mark(), shape);
  std::vector<Rule> rules;
  const std::vector<Field> entries = Items(fields.at("rules"), "rules");
  RefuseExpansion(entries);
  rules.reserve(entries.size());
  std::set<std::string> compared;
  for (const Field& entry : entries) {
    const Rule& rule = rules.emplace_back(ParseRule(entry));
    for (const Metric& metric : rule.compare) compared.insert(metric.text());
    // A counter of the benchmark's own is only ever held where an earlier rule asks for it.
    for (const Metric& metric : rule.ignore) {
      if (metric.kind() == Metric::Kind::kOwnCounter && compared.count(metric.text()) == 0)
        throw Problem(entry.place, ExplainUnknownMetric(metric.text()));
    }
  }
  return rules;
}

}  // namespace

std::vector<Rule> ParseRules(const std::string& yaml, const std::string& source) {
  try {
    return ParseDocument(yaml);
  } catch (const Problem& problem) {
    throw Error(fmt::format("{}:{}: {}", source, problem.place.line + 1, problem.what()));
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format(
        "{}:{}: This is not valid YAML: {}. Indent with spaces, and quote text that starts with *. "
        "Lines must not end in a bare CR.",
        source, error.mark.line + 1, error.msg));
  }
}

std::vector<Rule> ReadLimitsFile(const std::filesystem::path& path) {
  return ParseRules(ReadFile(path, kLargestLimitsFile), path.string());
}

}  // namespace kernelgate::internal
