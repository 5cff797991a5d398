#include "gate/old_baselines.hpp"

#include <charconv>
#include <set>
#include <utility>

namespace kernelgate::internal {

namespace {

// Release 0.1 named a script's row after its interpreter. Once the script has a row of its own,
// such a row is another script's.
void MigrateScript(const Row& script, std::vector<Row>& baseline) {
  const std::string& interpreter = script.Typical().interpreter;
  if (interpreter.empty() || script.Typical().sampling() != Sampling::kProgram) return;
  for (Row& row : baseline) {
    const auto is_own = [&](const Row& other) {
      return other.id.executable == script.id.executable && other.id.name == script.id.name &&
             other.id.gpu == row.id.gpu;
    };
    const bool is_old = row.id.executable == interpreter && row.Typical().interpreter.empty();
    if ((!is_old && row.id.executable != script.id.executable) ||
        (row.id.name != interpreter && row.id.name != script.id.name) ||
        std::any_of(baseline.begin(), baseline.end(), is_own))
      continue;
    row.id.executable = script.id.executable;
    row.id.name = script.id.name;
  }
}

}  // namespace

void MigrateNames(const std::vector<Row>& current, const RowNames& left_out,
                  std::vector<Row>& baseline) {
  for (const Row& row : current) MigrateScript(row, baseline);
  std::set<std::string_view> names;
  for (const Row& row : current) names.insert(row.id.name);
  for (const auto& name : left_out) names.insert(name.second);

  for (Row& row : baseline) {
    const ObservationData& stored = *row.observations.front()->observation;
    RowId& id = row.id;
    if (stored.namesake > 0 || !id.parent.empty()) continue;  // A later release stored it.

    const std::size_t mark = id.name.rfind('#');
    if (mark != std::string::npos && names.count(id.name) == 0 &&
        names.count(id.name.substr(0, mark)) > 0) {
      int namesake = 0;
      const char* const end = id.name.data() + id.name.size();
      if (std::from_chars(&id.name[mark + 1], end, namesake).ptr == end && namesake > 1) {
        id.namesake = namesake;
        id.name.resize(mark);
      }
    }
  }

  // Only tests have rows below them, and each test has a row of its own that is traced once.
  std::set<std::string_view> of_tests;
  for (const std::vector<Row>* rows : {&current, &std::as_const(baseline)}) {
    for (const Row& row : *rows) {
      if (row.Typical().sampling() == Sampling::kOnce) of_tests.insert(row.id.executable);
    }
  }
  for (Row& row : baseline) {
    RowId& id = row.id;
    if (!id.parent.empty() || of_tests.count(id.executable) == 0) continue;
    for (auto slash = id.name.find('/'); slash != std::string::npos;
         slash = id.name.find('/', slash + 1)) {
      if (names.count(id.name.substr(0, slash)) > 0) id.parent = id.name.substr(0, slash);
    }
  }
}

}  // namespace kernelgate::internal
