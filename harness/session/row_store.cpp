#include "session/row_store.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <iostream>

#include "base/files.hpp"
#include "base/host.hpp"
#include "formats/chrome_trace.hpp"
#include "formats/console.hpp"
#include "formats/json_text.hpp"
#include "formats/observation_json.hpp"
#include "formats/result_file.hpp"
#include "gate/unused_rules.hpp"

namespace kernelgate::internal {

std::set<std::string> RowStore::Plan(const Suite& suite) {
  const std::string& executable = ProgramName();
  Suite whole = suite;
  if (suite_) {
    whole.all.insert(whole.all.end(), suite_->all.begin(), suite_->all.end());
    whole.any_on_gpu = whole.any_on_gpu || suite_->any_on_gpu;
  }
  suite_ = std::move(whole);
  std::set<std::string> left_out(suite.all.begin(), suite.all.end());
  std::vector<std::string> wanted;
  for (const std::string& name : suite.chosen) {
    left_out.erase(name);
    const std::string text = AsUtf8(name);
    if (from_command_.leave_out.count({executable, text}) +
            from_command_.leave_out.count({"", text}) ==
        0)
      wanted.push_back(name);
  }
  for (const std::string& name : left_out) report_.left_out.emplace(executable, name);
  if (mailbox_ && !send_)
    Attempt([&] { mailbox_->Plan(executable, wanted, {left_out.begin(), left_out.end()}); });
  // A suite that crashes must fail the folder that it shares with others.
  if (settings_.out && !result_path_ && !from_command_.quiet && !send_) {
    const Report unfinished = UnfinishedReport(executable);
    result_path_ = ResultPath(*settings_.out, unfinished);
    Supersede(*result_path_, ResultJson(unfinished));
  }
  without_row_ = {wanted.begin(), wanted.end()};
  return without_row_;
}

std::size_t RowStore::MostSpans() const {
  if (settings_.timeline || from_command_.whole_timeline) return SIZE_MAX;
  return HasOutput() ? kMostStoredSpans : 0;
}

void RowStore::Keep(const Judged& judged) {
  if (send_) return send_(Dump({{"row", JudgedToJson(judged)}, {"head", HeadToJson(report_)}}));
  if (!planned() && !HasOutput() && !keeps_all_) return;  // The program alone looks at it.
  without_row_.erase(judged->name);
  if (judged->failure && judged->failure->kind == Failure::Kind::kNotTraced)
    report_.gpu_skipped = true;
  if (judged->failure && judged->failure->kind == Failure::Kind::kExhausted)
    AddFailure(*judged->failure);
  if (!from_command_.quiet) PrintMeasurementsForCDash(*judged.observation, std::cerr);
  if (mailbox_) Attempt([&] { mailbox_->Post(judged); });
  report_.judged.push_back(judged);
  if (settings_.out) return;
  // The samples are most of a row's memory, and only the result file would need them again.
  ObservationData lean = *judged.observation;
  lean.calls.clear();
  if (lean.gpu) lean.gpu->kernel_calls.clear();
  report_.judged.back().observation = Observation(std::move(lean));
}

void RowStore::Receive(const std::string& sent) {
  Attempt([&] {
    const Parsed message = Parsed::parse(sent);
    Report sender;
    ReadHead(message.at("head"), sender);
    NoteVersions(sender.versions);
    Keep(JudgedFromJson(message.at("row")));
  });
}

void RowStore::NoteVersions(const Versions& versions) {
  if (!versions.driver.empty()) report_.versions = versions;
}

void RowStore::AskForRestart() {
  if (mailbox_) Attempt([&] { mailbox_->AskForRestart(); });
}

void RowStore::AddFailure(const Failure& failure) {
  report_.AddError(failure);
  if (!failure_ || failure.kind == Failure::Kind::kExhausted) failure_ = failure;
}

void RowStore::Attempt(const Body& write) {
  try {
    write();
  } catch (const std::exception&) {
    AddFailure(CaughtFailure());
  }
}

void RowStore::Account(const Suite& suite) {
  // The command does this for itself, as it can run the rest in a fresh process.
  if (!mailbox_ && !without_row_.empty()) {
    AddFailure(Invalid(fmt::format(
        "{} listed but did not run to the end, such as {}. Look above for why, and remove any call "
        "of exit.",
        without_row_.size() == 1 ? "A case was" : fmt::format("{} cases were", without_row_.size()),
        *without_row_.begin())));
  }
  const bool of_tests = suite.of == Suite::Of::kTests;
  Catalogue catalogue{of_tests ? Catalogue::Of::kTests : Catalogue::Of::kBenchmarks,
                      suite.any_on_gpu, suite.all};
  if (suite.is_attached) {
    std::set<std::string> may_use_gpu(suite.all.begin(), suite.all.end());
    for (const Judged& one : report_.judged) {
      if (one->values.count("suite_time") == 0 && one->timer != Timer::kCupti && !one->failure)
        may_use_gpu.erase(one->name);
    }
    catalogue.any_on_gpu = catalogue.any_on_gpu || !may_use_gpu.empty();
  }
  if (of_tests) {
    std::set<std::string> unfinished(suite.all.begin(), suite.all.end());
    for (const Judged& one : report_.judged) {
      if (!one->failure) unfinished.erase(one->name);
    }
    catalogue.possible_parents.assign(unfinished.begin(), unfinished.end());
  }
  ReportUnusedRules(settings_.gate, catalogue, report_);
}

const Report& RowStore::Finish(const Versions& versions) {
  finished_ = true;
  report_.executable =
      ProgramName() == program_invocation_short_name ? program_invocation_name : ProgramName();
  NoteVersions(versions);
  report_.strict = strict();
  if (suite_) {
    Account(*suite_);
  } else {
    ReportUnusedRules(settings_.gate, {Catalogue::Of::kProgram, true}, report_);
  }
  // The test frameworks take their exit code from this, and no test has failed for the rule.
  for (const Notice& notice : report_.notices()) {
    if (strict() && !failure_ && notice.topic == Notice::Topic::kUnmatchedRule)
      failure_ = Failure(Failure::Kind::kFailed, notice.text);
  }
  if (settings_.timeline && !from_command_.quiet)
    Attempt([&] { WriteAtomically(*settings_.timeline, ChromeTrace(report_)); });
  if (settings_.out && !from_command_.quiet)
    Attempt([&] { WriteResultFile(result_path_.value_or(*settings_.out), report_); });
  if (mailbox_) Attempt([&] { mailbox_->End(report_); });
  return report_;
}

}  // namespace kernelgate::internal
