#include "command/account.hpp"

#include <deque>
#include <set>

namespace kernelgate::internal {
namespace {

// In the order in which they were to run.
std::deque<std::string> CasesWithoutRow(const Journal& journal) {
  std::set<std::string> seen;
  for (const Judged& one : journal.report.judged) seen.insert(one->name);
  std::deque<std::string> rest;
  for (const std::string& name : journal.planned) {
    if (seen.insert(name).second) rest.push_back(name);
  }
  return rest;
}

Judged InvalidRow(const Journal& journal, const std::string& name, const std::string& reason) {
  ObservationData seen;
  seen.executable = journal.executable;
  seen.name = name;
  seen.failure = Invalid(reason);
  return {Observation(std::move(seen))};
}

// GoogleTest exits with 1 for an invalid row too.
bool IsCodeOf(Verdict verdict, const ExitStatus& status) {
  return status.kind == ExitStatus::Kind::kExited &&
         (status.code == 0 || status.code == ExitCode(verdict) ||
          (status.code == 1 && verdict == Verdict::kInvalid));
}

}  // namespace

Account Settle(const Journal& journal, const ExitStatus& status) {
  Account account{journal.report, false, IsCodeOf(journal.report.Overall(), status)};
  std::deque<std::string> rest = CasesWithoutRow(journal);

  // A process that broke off did so in the first case that has no row.
  const bool broke_off = !journal.ended && !journal.wants_restart;
  if (broke_off && !rest.empty()) {
    account.report.judged.push_back(InvalidRow(
        journal, rest.front(),
        status.succeeded() ? "The program ended in the middle of it. Remove any call of exit."
                           : status.Describe()));
    account.explains_exit = true;
    rest.pop_front();
  } else if (broke_off && !journal.planned.empty() && status.succeeded()) {
    account.report.AddError(
        Invalid("The program ended before its report. Remove any call of exit."));
  }

  // Each fresh process must have less to do than the last, or they would never end.
  const bool got_further =
      rest.size() < std::set(journal.planned.begin(), journal.planned.end()).size();
  if ((broke_off || journal.wants_restart) && got_further &&
      status.kind != ExitStatus::Kind::kInterrupted) {
    account.cases_remain = !rest.empty();
    return account;
  }
  for (const std::string& name : rest)
    account.report.judged.push_back(
        InvalidRow(journal, name, "Not run, as the program stopped early. Run it again."));
  return account;
}

}  // namespace kernelgate::internal
