#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "command/report_shares.hpp"
#include "command/stored_verdict.hpp"

namespace kernelgate::internal {

/// The fixture of kernelgate_discover_benchmarks(BATCH). Its folder, which is new for each run of
/// ctest, has the file "names" with a benchmark on each line. Their verdicts become the files "0",
/// "1" and so on. Both functions throw Error.
class CTestBatch {
 public:
  /// Make it before the program runs. `out` is where the tests are to write their results.
  CTestBatch(std::filesystem::path folder, std::filesystem::path program,
             std::optional<std::filesystem::path> out);

  void StoreVerdicts(const Report& whole, BaselineUse baseline) const;

 private:
  StoredVerdict VerdictOf(Report share, const RowNames& all) const;

  std::filesystem::path folder_;
  std::filesystem::path program_;
  std::string build_;
  std::optional<std::filesystem::path> out_;
  std::vector<std::string> names_;
};

}  // namespace kernelgate::internal
