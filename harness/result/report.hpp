#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "result/observation.hpp"

namespace kernelgate::internal {

inline constexpr std::array kVerdictNames = {"pass", "unsure", "skipped", "fail", "invalid"};
const char* Name(Verdict verdict);

/// One limit, judged.
struct Check {
  Check(std::string its_limit, Verdict its_verdict, std::string its_message);

  std::string limit;
  Verdict verdict;
  std::string message;
  std::optional<double> value;
  std::vector<std::string> evidence;  ///< Of a failure: the work or calls that caused it.

  /// The message, with the evidence on lines below it.
  std::string Explanation() const;
};

/// What was checked out where a command ran. Outside a repository it is empty.
struct Commit {
  std::string id;
  std::string date;       ///< In the form of a result's.
  bool is_dirty = false;  ///< A tracked file differed from it.

  /// Such as "3f9c2ab with changes".
  std::string Text() const { return id.substr(0, 7) + (is_dirty ? " with changes" : ""); }
};

/// An observation with the limits that it was held to.
struct Judged {
  Observation observation;
  std::vector<Check> checks = {};
  int process = 0;        ///< Tells apart the runs of `kernelgate run`, and the files of a folder.
  std::string file = {};  ///< With the date, where a stored one came from.
  std::string date = {};
  /// In a baseline, a hash of each command that ran its executable, such as a script.
  std::set<std::string> commands = {};
  Commit commit = {};  ///< Of a stored one.

  /// Its place in a history.
  auto When() const { return std::tie(commit.date.empty() ? date : commit.date, date); }

  const ObservationData* operator->() const { return &*observation; }
  /// The worst of its failure, its messages and its checks.
  Verdict verdict() const;
  /// The failure, the explanation of each check that did not pass, and what is unsure.
  std::vector<std::string> Problems() const;
};

/// Something that differs between a row and its baseline, and can explain its change.
struct Cause {
  std::string topic;    ///< The same in every row that has this cause. Empty for a mere remark.
  std::string summary;  ///< Such as "gemm is 11% slower".
  std::vector<std::string> details = {};
  double weight = 0;                    ///< The share of the row's old time that it explains.
  std::string_view slower_kernel = {};  ///< Its full name, if that is the cause. Not stored.
};

/// The summary with its first detail, and then the other details.
std::vector<std::string> LinesOf(const Cause& cause);

/// One row against its baseline.
struct Change {
  /// From best to worst.
  enum class Kind : std::uint8_t {
    kSame,
    kChanged,  ///< Of machine code.
    kBetter,
    kNew,
    kUnsure,
    kMissing,
    kRegressed,
    kIncomparable
  };
  static constexpr std::array kKindNames = {"same",   "changed", "better",    "new",
                                            "unsure", "missing", "regressed", "incomparable"};

  /// The metric that decided the verdict.
  struct Headline {
    std::string metric;
    double before;
    double after;
  };
  /// A line of the old breakdown beside the new one.
  struct Line {
    std::string name;
    std::uint64_t old_count = 0;
    double old_time = 0;
    std::uint64_t new_count = 0;
    double new_time = 0;
  };

  explicit Change(Kind its_kind) : kind(its_kind) {}

  Kind kind;
  std::string executable;
  std::string name;  ///< The row's label.
  std::string gpu;
  bool accepted = false;
  std::vector<double> old_runs;  ///< The Time column of each process, in seconds.
  std::vector<double> new_runs;
  std::vector<std::string> findings;  ///< What moved, and by how much.
  std::optional<Headline> headline;
  std::vector<Cause> causes;
  std::vector<Line> breakdown;  ///< Where there is a finding.

  // For the reruns, and not stored.
  std::string rerun;     ///< The case whose further runs could settle it, if they could.
  std::size_t runs = 0;  ///< Of the new side, with or without a time.
  bool is_clearly_worse = false;
  bool is_traced_part = false;

  std::vector<std::string> CauseLines() const;
  Verdict verdict() const;
  /// The findings on one line, with the causes on lines below it.
  std::string Explanation() const;
};

const char* Name(Change::Kind kind);

/// A message that is no part of a row's own verdict.
struct Notice {
  /// An error makes the run invalid.
  enum class Level : std::uint8_t { kWarning, kUnsure, kError };
  enum class Topic : std::uint8_t { kRun, kUnusedRule, kEmptyFilter, kUnmatchedRule };

  Level level;
  std::string text;
  Topic topic = Topic::kRun;
  std::string row = {};  ///< The label of the one row that it is about, if any. Not stored.
};

/// By executable and name.
using RowNames = std::set<std::pair<std::string, std::string>>;

/// Everything that a process or a command found.
class Report {
 public:
  std::string executable;
  std::string date;  ///< Of a stored result.
  Commit commit;
  Commit old_commit;  ///< Of what it was compared with.
  Versions versions;
  std::vector<Judged> judged;  ///< In the order in which they were seen. GroupIntoRows makes rows.
  RowNames left_out;           ///< By a filter.
  std::vector<Change> changes;
  bool strict = false;       ///< What is unsure fails.
  bool are_rivals = false;   ///< The user has put these rows together to rank them. Not stored.
  bool gpu_skipped = false;  ///< A row was skipped for want of a GPU or of tracing.

  /// A notice that the report already has is not added again.
  void Add(const Notice& notice);
  void Warn(const std::string& text) { Add({Notice::Level::kWarning, text}); }
  void AddError(const Failure& failure);
  void Forget(Notice::Topic topic);
  const std::vector<Notice>& notices() const { return notices_; }
  std::vector<std::string> Texts(Notice::Level level) const;

  /// Adds the contents of another report, whose processes stay apart from ours.
  void Merge(Report other);

  Verdict Overall() const;

 private:
  std::vector<Notice> notices_;
  std::set<std::pair<Notice::Level, std::string>> noticed_;
  int merged_processes_ = 0;
};

}  // namespace kernelgate::internal
