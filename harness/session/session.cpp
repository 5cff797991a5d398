#include "kernelgate/detail/session.hpp"

#include <algorithm>
#include <mutex>
#include <sstream>
#include <utility>

#include "base/host.hpp"
#include "base/option_names.hpp"
#include "formats/console.hpp"
#include "formats/console_row.hpp"
#include "formats/result_file.hpp"
#include "gpu/cupti_places.hpp"
#include "gpu/memory_sources.hpp"
#include "gpu/stacks.hpp"
#include "session/ctest_gpu.hpp"
#include "session/judging.hpp"
#include "session/meter.hpp"
#include "session/process.hpp"
#include "session/row_store.hpp"

namespace kernelgate::internal {
namespace {

std::string Printed(const std::function<void(std::ostream&)>& print) {
  std::ostringstream text;
  print(text);
  return text.str();
}

ShownRow Show(const Judged& judged, const Gate& gate) {
  const ObservationData& seen = *judged.observation;
  ShownRow row{seen.name,
               judged.verdict(),
               seen.failure,
               judged.Problems(),
               gate.Limits(seen.name),
               seen.times,
               seen.values,
               OwnCounters(seen),
               "",
               "",
               {}};
  if (!seen.gpu) return row;
  if (seen.times) row.headline = Printed([&](std::ostream& out) { PrintHeadline(seen, out); });
  row.breakdown = Printed([&](std::ostream& out) { PrintBreakdown(seen, out); });
  for (const Message& message : seen.gpu->messages)
    row.messages.push_back(Printed([&](std::ostream& out) { PrintMessage(message, out); }));
  return row;
}

// Whether the argument has the program print something, and run nothing.
bool OnlyAsks(std::string_view argument) {
  return argument == "--help" || argument == "--gtest_list_tests" ||
         argument == "--benchmark_list_tests" || argument == "--benchmark_list_tests=true";
}

Measured Unrecorded(Measurement measurement) {
  auto taken = std::make_shared<Measurement>(std::move(measurement));
  const ObservationData& seen = taken->seen;
  return {taken, seen.failure, seen.times ? std::optional(seen.times->real) : std::nullopt,
          seen.values, taken->rate_share};
}

class CoreSession final : public Session {
 public:
  void Embed(const Embedding& embedding) override {
    ProgramName() = embedding.program;
    PackageFolders() = embedding.package_folders;
    NameCallersBy(embedding.name_caller);
    option_speller = embedding.spell_option;
    Interpreter() = {embedding.follow_cupy, embedding.collect_garbage};
    is_embedded_ = true;
  }

  void NoteOwnMain() override { main_is_ours_ = true; }

  void AddFramework(FlagParser parser) override { frameworks_.push_back(parser); }

  std::optional<Failure> Start(int* argc, char** argv) override {
    // A second call would find no flags.
    return StartWith(std::exchange(frameworks_, {}), argc, argv);
  }

  std::optional<Failure> StartAlone(int* argc, char** argv) override {
    return StartWith({}, argc, argv);
  }

  bool started() const override { return started_; }
  bool supervised() const override { return mailbox_.has_value(); }
  bool quiet() const override { return from_command_.quiet; }
  bool strict() const override { return rows_.strict(); }
  bool wants_every_case() const override { return rows_.HasOutput() || !settings_.gate.empty(); }

  bool HoldsCupti() override {
    const std::lock_guard lock(mutex_);
    return meter_ && meter_->HoldsTracer();
  }

  std::set<std::string> Plan(const Suite& suite) override {
    AwaitTurn([&] {
      // A suite of tests may yet choose its GPUs by a variable.
      if (suite.of == Suite::Of::kTests || !suite.any_on_gpu || CheckGpu()) return;
      for (const GpuInfo& gpu : ProcessGpu().Devices()) ProcessGpu().ListProcesses(gpu.uuid);
    });
    return rows_.Plan(suite);
  }

  std::optional<Failure> CheckGpu() override {
    const auto check = [](Meter& meter) {
      const std::optional<Failure> obstacle = meter.Obstacle();
      return obstacle ? NotMeasured(*obstacle) : Measurement();
    };
    return WithMeter(check).seen.failure;
  }

  std::optional<Failure> CheckRequiredGpu() override {
    return settings_.required ? CheckGpu() : std::nullopt;
  }

  void Listen(RowListener listener) override { listener_ = std::move(listener); }

  void BeginCase(const Case& which) override {
    const std::lock_guard lock(mutex_);
    if (which.name != open_case_.name) EnterCase(which);
    if (wants_every_case() && meter_) case_trace_ = meter_->BeginWhole();
  }

  bool DropCaseTrace() override {
    const std::lock_guard lock(mutex_);
    if (!rows_of_traces_.empty()) return false;
    DropTrace(std::exchange(case_trace_, 0));
    return true;
  }

  void EnterCase(const Case& which) override {
    const std::lock_guard lock(mutex_);
    open_case_ = which;
    if (which.name != ended_case_.name || which.repetition != ended_case_.repetition)
      uses_of_names_.clear();
  }

  Result Trace(const Body& body, const Options& options) override {
    return Take(body, options.values(), {}, Origin::kTrace);
  }

  Result Measure(const Body& body, const Options& options, const Annotation& annotation) override {
    return Take(body, options.values(), annotation, Origin::kMeasure);
  }

  int BeginTrace(const Options& options, const Annotation& annotation) override {
    const std::lock_guard lock(mutex_);
    int trace = 0;
    WithMeter([&](Meter& meter) {
      trace = meter.BeginWhole(options.values(), MemoryWatch::Of::kCalls);
      return Measurement();
    });
    rows_of_traces_[trace] = NameRow(options.values(), annotation, Origin::kTrace);
    return trace;
  }

  Result EndTrace(int trace) override {
    const std::lock_guard lock(mutex_);
    const Case row = rows_of_traces_[trace];
    rows_of_traces_.erase(trace);
    return AddRow(WithMeter([&](Meter& meter) { return meter.EndWhole(trace); }), row);
  }

  void DropTrace(int trace) override {
    const std::lock_guard lock(mutex_);
    rows_of_traces_.erase(trace);
    WithMeter([&](Meter& meter) { return meter.EndWhole(trace); });
  }

  int BeginFirstCall(bool of_rival, const Options& options) override {
    const std::lock_guard lock(mutex_);
    int aside = 0;
    WithMeter([&](Meter& meter) {
      aside = meter.BeginFirstCall(of_rival, options.values());
      return Measurement();
    });
    return aside;
  }

  void DropFirstCalls() override {
    const std::lock_guard lock(mutex_);
    if (meter_) meter_->DropFirstCalls();
  }

  int BeginAside() override {
    const std::lock_guard lock(mutex_);
    int aside = 0;
    WithMeter([&](Meter& meter) {
      aside = meter.BeginAside();
      return Measurement();
    });
    return aside;
  }

  Result MeasureWithoutRow(const Body& body, const Options& options) override {
    Measurement taken =
        WithMeter([&](Meter& meter) { return meter.TakeWithoutRow(body, options.values()); });
    Judged judged = JudgeMeasurement(taken, {options.values().name}, {});
    return Result(std::make_shared<ResultData>(ResultData{std::move(taken), std::move(judged)}));
  }

  std::optional<ShownRow> EndCase(const std::optional<Failure>& own) override {
    const std::lock_guard lock(mutex_);
    const Case which = ended_case_ = std::exchange(open_case_, {});
    if (!wants_every_case()) return std::nullopt;
    Measurement whole =
        WithMeter([&](Meter& meter) { return meter.EndWhole(std::exchange(case_trace_, 0)); });
    // A test that failed or skipped did only part of its work, so its trace is dropped. A fault or
    // a missing GPU is kept, as that is probably why the test stopped.
    const bool explains_it =
        whole.Ended(Failure::Kind::kFault) ||
        (whole.Ended(Failure::Kind::kNotTraced) && own && own->kind == Failure::Kind::kSkipped);
    if (own && !explains_it) whole = NotMeasured(*own);
    return Show(Record(whole, which), settings_.gate);
  }

  Measured MeasureCase(const std::string& name, const Body& body,
                       const Options::Values& options) override {
    return Unrecorded(WithMeter([&](Meter& meter) { return meter.Take(body, options, name); }));
  }

  std::optional<Measured> MeasureLoop(const std::string& name, const Loop& loop) override {
    Measurement taken = WithMeter([&](Meter& meter) { return meter.TakeLoop(loop, name); });
    if (taken.seen.values.empty() && !taken.seen.failure) return std::nullopt;
    return Unrecorded(std::move(taken));
  }

  ShownRow RecordCase(const Case& which, bool on_gpu, const CaseOutcome& outcome) override {
    if (const auto* const measured = std::get_if<Measured>(&outcome))
      return Show(Record(*measured->measurement, which), settings_.gate);
    Measurement plain;
    plain.seen.timer = on_gpu ? Timer::kCupti : Timer::kBenchmark;
    if (const auto* const failure = std::get_if<Failure>(&outcome)) {
      const bool is_skipped = failure->kind == Failure::Kind::kSkipped;
      plain.seen.failure = is_skipped ? CheckRequiredGpu().value_or(*failure) : *failure;
    } else {
      plain.seen.times = std::get<Times>(outcome);
    }
    return Show(Record(plain, which), settings_.gate);
  }

  void SendRows(std::function<void(const std::string&)> send) override {
    rows_.SendRows(std::move(send));
  }

  void ReceiveRow(const std::string& sent) override { rows_.Receive(sent); }

  void SetCompanions(const std::vector<unsigned>& processes) override {
    if (meter_) meter_->SetCompanions(processes);
  }

  void AwaitGpu() override { ProcessGpu().AwaitStartedWork(); }
  void KeepRows() override { rows_.KeepAll(); }
  void PrintRows(std::ostream& out) const override { PrintRowTable(rows_.report(), out); }

  void AddFailure(const Failure& failure) override { rows_.AddFailure(failure); }
  std::optional<Failure> failure() const override { return rows_.failure(); }
  void AskForRestart() override { rows_.AskForRestart(); }

  Verdict Finish(std::ostream& summary) override {
    const std::lock_guard lock(mutex_);
    const Report& report = rows_.Finish(ProcessGpu().versions());
    if (!supervised()) PrintSummary(report, summary);
    return report.Overall();
  }

  std::optional<Failure> FinishAtExit() override {
    // Under `kernelgate run`, the command reports a suite that ends early. A death test's child has
    // a listener but no plan, and must not overwrite its parent's files.
    const bool is_due =
        rows_.planned() ? !supervised() : !rows_.report().judged.empty() && !listener_;
    if (!is_due || rows_.finished()) return std::nullopt;
    rows_.Finish(ProcessGpu().versions());
    return rows_.failure();
  }

 private:
  std::optional<Failure> StartWith(const std::vector<FlagParser>& frameworks, int* argc,
                                   char** argv) {
    const bool is_first = !std::exchange(started_, true);
    try {
      const std::vector<std::string> flags = TakeGpuFlags(argc, argv);
      // First, as a framework may exit on its own flags.
      if (is_first && std::none_of(argv, argv + *argc, OnlyAsks))
        SupersedeFiles(flags, std::nullopt);
      for (const FlagParser parse : frameworks) parse(argc, argv);
      if (!is_first) return std::nullopt;
      Configure(flags);
    } catch (const std::exception&) {
      return CaughtFailure();
    }
    if (settings_.trace && !is_embedded_) ProcessGpu().Attach();
    // What a program does next, such as writing files, may clash with another run of it.
    if (!is_embedded_ && !main_is_ours_) AwaitTurn();
    // The program's own set-up must already be on the chosen device.
    if (settings_.device) CheckGpu();
    return std::nullopt;
  }

  // However this process ends, the files of an earlier one must not pass for its own.
  void SupersedeFiles(std::vector<std::string> flags, const std::optional<Failure>& refusal) const {
    const ChildOptions options = mailbox_ ? mailbox_->ReadOptions() : ChildOptions();
    if (options.quiet) return;
    flags.insert(flags.end(), options.flags.begin(), options.flags.end());
    Report report = UnfinishedReport(ProgramName());
    if (refusal) report.AddError(*refusal);
    SupersedeOutputs(FilesNamedBy(flags), report, refusal.has_value());
  }

  // Throws Error.
  void Configure(std::vector<std::string> flags) {
    StopTracingProgram();
    ClaimCTestGpu();
    if (mailbox_) from_command_ = mailbox_->ReadOptions();
    flags.insert(flags.end(), from_command_.flags.begin(), from_command_.flags.end());
    try {
      settings_ = ParseSettings(flags);
    } catch (const Error&) {
      SupersedeFiles(flags, CaughtFailure());
      throw;
    }
    if (!from_command_.unjudged.empty())
      settings_.unjudged = ParseSettings(from_command_.unjudged).gate;
    settings_.is_compared = from_command_.is_compared;
    if (!meter_) meter_.emplace(ProcessGpu(), settings_);
    if (is_embedded_) meter_->ShareTracer();
  }

  // Without Start, the first use reads the environment.
  Measurement WithMeter(const std::function<Measurement(Meter&)>& use) {
    AwaitTurn();
    try {
      const std::lock_guard lock(mutex_);
      if (!meter_ && !started_) SupersedeFiles({}, std::nullopt);
      if (!meter_) Configure({});
    } catch (const std::exception&) {
      return NotMeasured(CaughtFailure());
    }
    Measurement measurement =
        use(*meter_);  // NOLINT(bugprone-unchecked-optional-access): it is set above.
    if (std::optional<GpuDetails>& gpu = measurement.seen.gpu;
        gpu && gpu->timeline.size() > rows_.MostSpans()) {
      gpu->timeline.resize(rows_.MostSpans());
      gpu->timeline.shrink_to_fit();
    }
    return measurement;
  }

  // "Suite.Test/measure", and "Suite.Test/measure#2" for the next.
  Case NameRow(const Options::Values& options, const Annotation& annotation, Origin origin) {
    const char* const unnamed = origin == Origin::kTrace ? "trace" : "measure";
    std::string name = options.name.empty() ? unnamed : options.name;
    if (!annotation.params.empty()) name += "/" + TextOf(annotation.params);
    const std::lock_guard lock(mutex_);
    Case row = open_case_;
    row.params = annotation.params;
    row.counters = annotation.counters;
    if (row.parent.empty()) row.parent = open_case_.name;
    row.name = open_case_.name.empty() ? name : open_case_.name + "/" + name;
    const int use = listener_ ? ++uses_of_names_[name] : 1;
    if (use > 1) row.name += "#" + std::to_string(use);
    return row;
  }

  Result Take(const Body& body, const Options::Values& options, const Annotation& annotation,
              Origin origin) {
    const Case row = NameRow(options, annotation, origin);
    return AddRow(
        WithMeter([&](Meter& meter) { return meter.Take(body, options, row.name, origin); }), row);
  }

  Result AddRow(Measurement taken, const Case& row) {
    Judged judged = Record(taken, row);
    if (listener_) listener_(Show(judged, settings_.gate));
    return Result(std::make_shared<ResultData>(ResultData{std::move(taken), std::move(judged)}));
  }

  Judged Record(const Measurement& measurement, const Case& which) {
    Judged judged = JudgeMeasurement(measurement, which, settings_.gate);
    const std::lock_guard lock(mutex_);
    if (is_embedded_) rows_.NoteVersions(ProcessGpu().versions());
    rows_.Keep(judged);
    return judged;
  }

  std::vector<FlagParser> frameworks_;
  bool started_ = false;
  bool is_embedded_ = false;
  bool main_is_ours_ = false;
  const std::optional<Mailbox> mailbox_ = Mailbox::FromEnvironment();
  ChildOptions from_command_;
  Settings settings_;
  std::optional<Meter> meter_;
  RowStore rows_{settings_, from_command_, mailbox_};
  RowListener listener_;
  std::recursive_mutex mutex_;  // Trace and Measure may be called on any thread.
  Case open_case_;              // Without a name where none is open.
  Case ended_case_;             // It may be entered again, for its clean-up.
  int case_trace_ = 0;
  std::map<int, Case> rows_of_traces_;
  std::map<std::string, int> uses_of_names_;
};

}  // namespace

Session& Session::Get() {
  static auto& session = *new CoreSession;
  return session;
}

}  // namespace kernelgate::internal
