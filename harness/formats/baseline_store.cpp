#include "formats/baseline_store.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include "base/files.hpp"
#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

std::string AsFileName(std::string_view name, const char* otherwise) {
  std::string safe(name.empty() ? otherwise : name);
  std::replace_if(
      safe.begin(), safe.end(),
      [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '-'; }, '-');
  return safe;
}

auto KeyOf(const Row& row) {
  return std::tuple(row.executable, std::string(row.gpu_name()), row.name,
                    row.gpu ? row.gpu->cache : CacheMode::kCold);
}

void UpdateFile(const fs::path& file, const std::vector<const Row*>& fresh,
                const std::function<bool(const Row&)>& drop) {
  const fs::path folder = fs::absolute(file).parent_path();
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  RequireWritable(file);
  const FileLock lock(folder);  // The file itself is replaced, and a lock on it would go with it.

  std::set<std::pair<std::string_view, std::string_view>> measured;
  for (const Row* row : fresh) measured.emplace(row->executable, row->gpu_name());
  std::multimap<decltype(KeyOf(Row())), Row> sorted;
  if (fs::exists(file, ignored)) {
    for (Row& row : ReadResults({file}).rows) {
      if (measured.count({row.executable, row.gpu_name()}) == 0 || !drop(row))
        sorted.emplace(KeyOf(row), row);
    }
  }
  for (const Row* row : fresh) sorted.erase(KeyOf(*row));
  for (const Row* row : fresh) sorted.emplace(KeyOf(*row), *row);
  Report baseline;
  for (auto& entry : sorted) baseline.rows.push_back(std::move(entry.second));
  WriteAtomically(file, ResultJson(baseline, Context::kLeftOut));
}

}  // namespace

std::vector<fs::path> UpdateBaseline(const fs::path& path, const std::vector<Row>& rows,
                                     const std::function<bool(const Row&)>& drop) {
  std::map<fs::path, std::vector<const Row*>> by_file;
  for (const Row& row : rows) {
    const fs::path in_folder = path / AsFileName(row.gpu_name(), "no-gpu") /
                               (AsFileName(row.executable, "program") + ".json");
    by_file[path.extension() == ".json" ? path : in_folder].push_back(&row);
  }
  std::vector<fs::path> files;
  for (const auto& [file, fresh] : by_file) {
    UpdateFile(file, fresh, drop);
    files.push_back(file);
  }
  return files;
}

}  // namespace kernelgate::internal
