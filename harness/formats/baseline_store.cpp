#include "formats/baseline_store.hpp"

#include <algorithm>
#include <cctype>
#include <map>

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

void UpdateFile(const fs::path& file, const std::vector<Judged>& fresh,
                const BaselineMerge& merge) {
  const fs::path folder = fs::absolute(file).parent_path();
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  RequireWritable(file);
  const FileLock lock(folder);  // The file itself is replaced, and a lock on it would go with it.
  Report baseline;
  baseline.judged =
      merge(fs::exists(file, ignored) ? ReadResults({file}).judged : std::vector<Judged>(), fresh);
  WriteAtomically(file, ResultJson(baseline, Context::kLeftOut));
}

}  // namespace

std::vector<fs::path> UpdateBaseline(const fs::path& path, const std::vector<Judged>& rows,
                                     const BaselineMerge& merge) {
  std::map<fs::path, std::vector<Judged>> by_file;
  for (const Judged& row : rows) {
    const fs::path in_folder = path / AsFileName(row->gpu_name(), "no-gpu") /
                               (AsFileName(row->executable, "program") + ".json");
    by_file[path.extension() == ".json" ? path : in_folder].push_back(row);
  }
  std::vector<fs::path> files;
  for (const auto& [file, fresh] : by_file) {
    UpdateFile(file, fresh, merge);
    files.push_back(file);
  }
  return files;
}

}  // namespace kernelgate::internal
