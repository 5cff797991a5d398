#include "command/ctest_batch.hpp"

#include <fmt/format.h>

#include <sstream>
#include <utility>

#include "base/files.hpp"
#include "base/units.hpp"
#include "formats/console.hpp"
#include "formats/console_row.hpp"
#include "formats/json_text.hpp"
#include "formats/result_file.hpp"
#include "result/row.hpp"

namespace kernelgate::internal {
namespace {

std::string OutputOfShare(const Report& share) {
  std::ostringstream out;
  for (const Row& row : GroupIntoRows(share.judged)) {
    const ObservationData& seen = row.Typical();
    if (seen.times && !seen.gpu) {
      out << fmt::format("{}: {} (CPU {})\n", row.label, Format(seen.times->real),
                         Format(seen.times->cpu));
    } else {
      PrintRow({Observation(seen), row.Worst().checks}, out);
    }
  }
  for (const Judged& one : share.judged) {
    if (one.process == 0) PrintMeasurementsForCDash(*one.observation, out);
  }
  PrintSummary(share, out);
  return out.str();
}

}  // namespace

CTestBatch::CTestBatch(std::filesystem::path folder, std::filesystem::path program,
                       std::optional<std::filesystem::path> out)
    : folder_(std::move(folder)),
      program_(std::move(program)),
      build_(BuildOf(program_)),
      out_(std::move(out)) {
  std::istringstream lines(AsUtf8(ReadFile(folder_ / "names")));
  for (std::string name; std::getline(lines, name);) names_.push_back(name);
  if (names_.empty())
    throw Error(fmt::format("'{}' names no benchmark. Run ctest again.", folder_.string()));
}

StoredVerdict CTestBatch::VerdictOf(Report share, const RowNames& all) const {
  StoredVerdict stored{share.Overall(), OutputOfShare(share), program_, build_, "", ""};
  if (!out_) return stored;
  // To `check` and `compare`, the other benchmarks were filtered out, and are not gone.
  share.left_out = all;
  for (const Judged& one : share.judged) share.left_out.erase({one->executable, one->name});
  stored.result_path = ResultPath(*out_, share);
  stored.result = ResultJson(share);
  return stored;
}

void CTestBatch::StoreVerdicts(const Report& whole, BaselineUse baseline) const {
  RowNames all = whole.left_out;
  for (const Judged& one : whole.judged) all.emplace(one->executable, one->name);
  std::size_t place = 0;
  for (Report& share : SplitIntoShares(whole, names_, baseline)) {
    const std::filesystem::path file = folder_ / std::to_string(place++);
    // Under --repeat until-fail, ctest runs every round of the batch before the first test.
    const std::optional<StoredVerdict> earlier = ReadVerdict(file);
    if (!earlier || earlier->verdict <= share.Overall())
      WriteVerdict(file, VerdictOf(std::move(share), all));
  }
}

}  // namespace kernelgate::internal
