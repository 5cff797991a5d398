#include "command/commit_gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <sstream>

#include "base/text.hpp"
#include "command/git.hpp"
#include "command/old_side.hpp"
#include "command/supervisor.hpp"
#include "command/working_tree.hpp"
#include "formats/terminal.hpp"

namespace kernelgate::internal {
namespace {

// For the Python package, which refuses modules that come from another commit.
constexpr const char* kBuildsVariable = "KERNELGATE_BUILDS";

// Python may come from anywhere, and its package checks where the modules came from.
void RequireOwnProgram(const BuiltCommit& commit, const RunRequest& request) {
  const std::filesystem::path program = request.command.at(0);
  for (std::size_t i = 1; i < request.command.size(); ++i) {
    const std::string& argument = request.command[i];
    commit.RefuseUsersCopy(StartsWith(argument, "/") ? argument
                                                     : argument.substr(argument.find('=') + 1));
  }
  if (IsPython(program)) return;
  if (!program.has_parent_path())
    throw Error(
        fmt::format("Both sides would run the same '{}'. Name a program or script of the project, "
                    "as in ./bench.",
                    program.string()));
  commit.Counterpart(program);
}

double RiseOf(const Change& change) {
  return change.headline ? change.headline->after - change.headline->before : 0;
}

struct RowSearch {
  Change* change;
  std::string case_name;
  std::string bad;
  std::vector<std::string> good;
  std::set<std::string> skipped = {};
  double rise = RiseOf(*change);  // At `bad`.

  // The commits that may be its first bad one, apart from `bad`; those that halve them best first.
  // One that forked before the good end may only lack a later gain, so it waits for EnterBranch.
  std::vector<std::string> Suspects() const {
    const std::string descendants =
        Git(".", {"rev-list", "--ancestry-path", good.front() + ".." + bad});
    std::vector<std::string> arguments = {"rev-list", "--bisect-all", bad, "--not"};
    arguments.insert(arguments.end(), good.begin(), good.end());
    std::istringstream lines(Git(".", arguments));
    std::vector<std::string> ids;
    for (std::string line; std::getline(lines, line);) {
      const std::string id = line.substr(0, line.find(' '));
      if (id != bad && Has(descendants, id)) ids.push_back(id);
    }
    return ids;
  }

  std::vector<std::string> Untried() const {
    std::vector<std::string> ids = Suspects();
    ids.erase(
        std::remove_if(ids.begin(), ids.end(), [&](auto& id) { return skipped.count(id) > 0; }),
        ids.end());
    return ids;
  }

  const Change* ChangeIn(const Report& report) const {
    const auto found =
        std::find_if(report.changes.begin(), report.changes.end(), [&](const Change& one) {
          return one.name == change->name && one.executable == change->executable;
        });
    return found != report.changes.end() ? &*found : nullptr;
  }
};

class Bisection {
 public:
  Bisection(GatedRun run, std::optional<std::string> build, Gpu& gpu, const Settings& settings)
      : run_(std::move(run)), build_(std::move(build)), gpu_(gpu), settings_(settings) {}

  Report Run(const Commit& good, const Commit& bad) {
    const BuiltCommit kept(good.id, build_);  // Every step needs it.
    Report report = Compare(good.id, bad.id, {}, true);
    report.commit = bad;
    report.old_commit = good;
    std::map<std::string, std::string> cases;  // By label.
    for (const Row& row : GroupIntoRows(report.judged)) {
      cases[row.label] = row.id.case_name();
      all_cases_.insert(row.id.case_name());
    }
    std::vector<RowSearch> searches;
    for (Change& change : report.changes) {
      if (change.verdict() != Verdict::kFail) continue;
      searches.push_back(
          {&change, cases.try_emplace(change.name, change.name).first->second, bad.id, {good.id}});
    }
    if (searches.empty() && report.Overall() != Verdict::kInvalid && !report.gpu_skipped)
      report.Warn("No row regressed between the two commits, so there is nothing to bisect.");
    for (RowSearch& search : searches) {
      do {
        for (auto ids = search.Untried(); !ids.empty(); ids = search.Untried())
          Try(search.good.front(), ids.front(), searches);
      } while (EnterBranch(search));
    }
    std::map<std::string, std::vector<RowSearch*>> by_culprit;
    for (RowSearch& search : searches) by_culprit[search.bad].push_back(&search);
    for (const auto& [culprit, its_searches] : by_culprit) Blame(culprit, its_searches);
    return report;
  }

 private:
  Report Compare(const std::string& old_id, const std::string& id,
                 const std::vector<RowSearch*>& searches, bool explains) {
    const BuiltCommit before(old_id, build_);
    const BuiltCommit after(id, build_);
    RequireOwnProgram(before, run_.request);
    RequireOwnProgram(after, run_.request);
    GatedRun run = run_;
    run.against = before.folder();
    run.checkout = after.folder();
    run.explains_regressions = run.explains_regressions && explains;
    run.request.leave_out.insert(all_cases_.begin(), all_cases_.end());
    for (const RowSearch* search : searches) run.request.leave_out.erase(search->case_name);
    PrintLine(fmt::format("Comparing {} with {}", DescribeCommit(id), old_id.substr(0, 7)),
              std::cerr);
    return RunGated(run, gpu_, settings_);
  }

  // Empty where a commit does not build.
  Report CompareIfBuilt(const std::string& old_id, const std::string& id,
                        const std::vector<RowSearch*>& searches, bool explains) {
    Report report;
    try {
      report = Compare(old_id, id, searches, explains);
    } catch (const BuildError& error) {
      PrintLine(std::string(error.what()) + " It is skipped.", std::cerr);
    }
    if (WasInterrupted())
      throw Error("The bisection was interrupted. Run it again; its last builds are kept.");
    return report;
  }

  // It serves every row for which the commit is still a suspect.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): it may be one of a search's, which grow.
  void Try(std::string good, const std::string& id, std::vector<RowSearch>& searches) {
    std::vector<RowSearch*> open;
    for (RowSearch& search : searches) {
      const std::vector<std::string> ids = search.Untried();
      if (search.good.front() == good && std::count(ids.begin(), ids.end(), id) > 0)
        open.push_back(&search);
    }
    const Report report = CompareIfBuilt(good, id, open, false);
    for (RowSearch* search : open) {
      const Change* const change = search->ChangeIn(report);
      // A row that is gone for a while tells nothing of its time.
      if (change != nullptr && change->kind == search->change->kind) {
        search->bad = id;
        search->rise = RiseOf(*change);
      } else if (change != nullptr && change->kind <= Change::Kind::kUnsure &&
                 !change->is_clearly_worse) {
        search->good.push_back(id);
      } else {
        search->skipped.insert(id);
      }
    }
  }

  // Where a merge is the first bad commit, a branch that it brings in may be slower than its fork.
  bool EnterBranch(RowSearch& search) {
    if (!search.Suspects().empty()) return false;
    std::istringstream parents(Git(".", {"rev-parse", search.bad + "^@"}));
    for (std::string parent; parents >> parent;) {
      const std::string fork = Git(".", {"merge-base", search.good.front(), parent});
      if (fork == search.good.front() || fork == parent) continue;
      const Report report = CompareIfBuilt(fork, parent, {&search}, false);
      const Change* const change = search.ChangeIn(report);
      if (change == nullptr || change->kind != search.change->kind) continue;
      search = {search.change, search.case_name, parent, {fork}, {}, RiseOf(*change)};
      return true;
    }
    return false;
  }

  // The comparison with the last good commit gives the causes of this one alone.
  void Blame(const std::string& culprit, const std::vector<RowSearch*>& searches) {
    const bool is_known = std::all_of(searches.begin(), searches.end(),
                                      [](const RowSearch* one) { return one->Suspects().empty(); });
    const Report step =
        is_known ? CompareIfBuilt(FindCommit(culprit + "^").id, culprit, searches, true) : Report();
    for (const RowSearch* search : searches) {
      std::vector<std::string> suspects = search->Suspects();
      std::transform(suspects.begin(), suspects.end(), suspects.begin(), DescribeCommit);
      Cause cause = {culprit, DescribeCommit(culprit) + " is the first bad commit", {}, 1e9};
      const Change* const own = search->ChangeIn(step);
      std::vector<Cause>& causes = search->change->causes;
      if (!suspects.empty()) {
        cause.summary += " that could be judged";
        cause.details = {"it may also be " + ListOfFew(suspects)};
      } else if (own != nullptr && own->kind == search->change->kind) {
        causes = own->causes;
      } else {
        causes = {
            {"",
             "against its parent alone it is not confirmed, so earlier commits may share in it"}};
      }
      if (search->rise < RiseOf(*search->change) * 0.75)
        causes.push_back({"", fmt::format("other commits add to that, so also bisect from {}",
                                          culprit.substr(0, 7))});
      for (Cause& one : causes) {
        if (!one.topic.empty()) one.topic += culprit;
      }
      causes.insert(causes.begin(), cause);
    }
  }

  GatedRun run_;
  std::optional<std::string> build_;
  Gpu& gpu_;
  const Settings& settings_;
  std::set<std::string> all_cases_;
};

}  // namespace

Report CompareWithRef(const std::filesystem::path& program, const std::string& ref,
                      const std::optional<std::string>& build,
                      const std::function<Report(const BuiltCommit&)>& compare) {
  CatchInterrupts();  // So that backdated files get their dates back.
  const Commit commit = FindCommit(ref);
  const BuiltCommit old(commit.id, build);
  // Last, so that what both builds install is left as the working tree's.
  if (build) BuildWorkingTree(*build, program, old);
  Report report = compare(old);
  report.old_commit = commit;
  return report;
}

Report RunAgainstRef(GatedRun run, const std::string& ref, const std::optional<std::string>& build,
                     Gpu& gpu, const Settings& settings) {
  run.request.variables[kBuildsVariable] = FolderOfBuilds();
  return CompareWithRef(run.request.command.at(0), ref, build, [&](const BuiltCommit& old) {
    RequireOwnProgram(old, run.request);
    run.against = old.folder();
    return RunGated(run, gpu, settings);
  });
}

Report Bisect(GatedRun run, const std::string& good, const std::string& bad,
              const std::optional<std::string>& build, Gpu& gpu, const Settings& settings) {
  const Commit first = FindCommit(good);
  const Commit last = FindCommit(bad);
  if (first.id == last.id) {
    throw Error(
        fmt::format("'{0}' and '{1}' are the same commit. Name an earlier one as GOOD, or gate "
                    "changes that are not committed with run --against-ref {0}.",
                    good, bad));
  }
  if (!Git(".", {"rev-list", "-1", first.id, "--not", last.id}).empty()) {
    throw Error(
        fmt::format("'{0}' is no ancestor of '{1}'. Start from what 'git merge-base {0} {1}' "
                    "prints; in a shallow clone, first run 'git fetch --unshallow'.",
                    good, bad));
  }
  run.request.variables[kBuildsVariable] = FolderOfBuilds();
  Report report = Bisection(std::move(run), build, gpu, settings).Run(first, last);
  if (const Commit here = CurrentCommit(); here.id == last.id && here.is_dirty)
    report.Warn(
        "Changes that are not committed were left out. Gate them with run --against-ref HEAD.");
  return report;
}

}  // namespace kernelgate::internal
