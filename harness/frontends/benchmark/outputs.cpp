#include "frontends/benchmark/outputs.hpp"

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstring>
#include <iostream>
#include <set>

#include "frontends/exit.hpp"

namespace kernelgate::internal {

using Reporter = ::benchmark::BenchmarkReporter;

/// One format on one stream.
class Output {
 public:
  explicit Output(std::shared_ptr<Reporter> reporter) : reporter_(std::move(reporter)) {}
  virtual ~Output() = default;

  virtual void Add(const Shown& shown, bool with_singles) {
    if (with_singles) Write(shown.runs.singles);
    Write(shown.runs.aggregates);
  }

  virtual void Close() { reporter_->Finalize(); }

  Reporter& reporter() { return *reporter_; }

 protected:
  virtual void Write(const std::vector<Run>& runs) {
    if (!runs.empty()) reporter_->ReportRuns(runs);
  }

 private:
  std::shared_ptr<Reporter> reporter_;
};

namespace {

// The reporters write numbers by the program's locale, and a decimal comma would spoil JSON and
// CSV.
class ClassicLocale {
 public:
  ClassicLocale() = default;
  ClassicLocale(const ClassicLocale&) = delete;
  ClassicLocale& operator=(const ClassicLocale&) = delete;
  ~ClassicLocale() {
    std::cout.imbue(of_cout_);
    std::locale::global(of_cpp_);
    std::setlocale(LC_ALL, of_c_.c_str());
  }

 private:
  std::string of_c_ = std::setlocale(LC_ALL, nullptr);
  std::locale of_cpp_ = std::locale::global(std::locale::classic());
  std::locale of_cout_ = std::cout.imbue(std::locale::classic());
};

// The reporter fixes its columns by the first rows that it is given, so it gets all at once.
class CsvOutput final : public Output {
 public:
  using Output::Output;

  void Close() override {
    Output::Write(runs_);
    Output::Close();
  }

 private:
  void Write(const std::vector<Run>& runs) override {
    runs_.insert(runs_.end(), runs.begin(), runs.end());
  }

  std::vector<Run> runs_;
};

class ConsoleOutput final : public Output {
 public:
  using Output::Output;

  void Add(const Shown& shown, bool with_singles) override {
    if (shown.untouched) return AddAttached(shown.rows, *shown.untouched, with_singles);
    if (!shown.on_gpu) return Output::Add(shown, with_singles);
    const ShownRow& last = shown.rows.back();
    for (std::size_t i = 0; with_singles && i < shown.rows.size(); ++i) {
      const ShownRow& row = shown.rows[i];
      if (row.verdict == Verdict::kSkipped) continue;  // The summary says why, once.
      Run run = Readable(shown.runs.singles[i], row, last);
      if (row.failure)
        Skip::Set(
            run, true,
            row.verdict == Verdict::kFail ? "wrong output; see the end" : "invalid; see the end");
      Write({run});
      reporter().GetOutputStream() << row.headline;
    }
    if (with_singles) PrintAllDetails(shown.rows);
    for (const Run& run : shown.runs.aggregates) Write({Readable(run, last, last)});
    if (!with_singles) PrintAllDetails(shown.rows);
  }

 private:
  void AddAttached(const std::vector<ShownRow>& rows, const Finished& runs, bool with_singles) {
    for (std::size_t i = 0; with_singles && i < rows.size(); ++i) {
      Write({runs.singles[i]});
      reporter().GetOutputStream() << rows[i].headline;
    }
    Write(runs.aggregates);
    if (!with_singles) reporter().GetOutputStream() << rows.back().headline;
    PrintAllDetails(rows);
  }

  // Keeps the benchmark's own counters, shows the samples as its iterations, and picks a unit where
  // none was chosen.
  static Run Readable(Run run, const ShownRow& like, const ShownRow& last) {
    const bool is_single = run.run_type == Run::RT_Iteration;
    for (const auto& [name, value] : like.values) {
      if (like.own_counters.count(name) == 0 && (is_single || name != "bytes_per_second"))
        run.counters.erase(name);
    }
    // The library divides the times by the iterations.
    if (const auto samples = like.values.find("samples");
        is_single && samples != like.values.end()) {
      run.iterations = static_cast<::benchmark::IterationCount>(samples->second);
      run.real_accumulated_time *= samples->second;
      run.cpu_accumulated_time *= samples->second;
    }
    const bool has_default_unit =
        run.time_unit == ::benchmark::kNanosecond && ::benchmark::FLAGS_benchmark_time_unit.empty();
    if (last.times && has_default_unit && !run.report_big_o && !run.report_rms) {
      const bool is_long = last.times->real >= std::chrono::milliseconds(10);
      run.time_unit = is_long ? ::benchmark::kMillisecond : ::benchmark::kMicrosecond;
    }
    return run;
  }

  // The last repetition's breakdown, and the messages of all.
  void PrintAllDetails(const std::vector<ShownRow>& rows) {
    std::set<std::string> messages;
    for (const ShownRow& row : rows) messages.insert(row.messages.begin(), row.messages.end());
    reporter().GetOutputStream() << rows.back().breakdown;
    for (const std::string& message : messages) reporter().GetOutputStream() << message;
  }
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
std::shared_ptr<Reporter> MakeCsvReporter() { return std::make_shared<::benchmark::CSVReporter>(); }
bool IsCsv(Reporter& reporter) {
  return dynamic_cast<::benchmark::CSVReporter*>(&reporter) != nullptr;
}
#pragma GCC diagnostic pop

std::shared_ptr<Reporter> MakeReporter(const std::string& format, bool colour) {
  using Console = ::benchmark::ConsoleReporter;
  if (format == "csv") return MakeCsvReporter();
  if (format == "json") return std::make_shared<::benchmark::JSONReporter>();
  const bool tabular = ::benchmark::FLAGS_benchmark_counters_tabular;
  return std::make_shared<Console>(static_cast<Console::OutputOptions>(
      (colour ? Console::OO_Color : 0) | (tabular ? Console::OO_Tabular : 0)));
}

// `own` stays the program's.
std::unique_ptr<Output> MakeOutput(Reporter* own, const std::string& format, bool colour) {
  const std::shared_ptr<Reporter> reporter = own != nullptr
                                                 ? std::shared_ptr<Reporter>(own, [](Reporter*) {})
                                                 : MakeReporter(format, colour);
  if (IsCsv(*reporter)) return std::make_unique<CsvOutput>(reporter);
  if (dynamic_cast<::benchmark::ConsoleReporter*>(reporter.get()) != nullptr)
    return std::make_unique<ConsoleOutput>(reporter);
  return std::make_unique<Output>(reporter);
}

bool ColourIsOn() {
  const std::string& flag = ::benchmark::FLAGS_benchmark_color;
  if (flag == "auto") return WantsColour(std::cout);
  return flag != "false" && flag != "no" && flag != "off" && flag != "0";
}

[[noreturn]] void CannotWrite(const std::string& path) {
  throw Error("Cannot write '" + path + "': " + std::strerror(errno) +
              ". Give --benchmark_out a file in a folder that exists, is writable and has room.");
}

}  // namespace

Outputs::Outputs(const std::vector<Registered>& benchmarks, bool quiet, const OwnReporters& own)
    : path_(::benchmark::FLAGS_benchmark_out) {
  if (quiet && own.display == nullptr) return;
  const ClassicLocale classic;
  stream_.imbue(std::locale::classic());
  display_ = MakeOutput(own.display, ::benchmark::FLAGS_benchmark_format, ColourIsOn());
  if (quiet) {  // The program may count on what its own reporter gathers.
    static auto& nowhere = *new std::ostream(nullptr);
    display_->reporter().SetOutputStream(&nowhere);
    display_->reporter().SetErrorStream(&nowhere);
    path_.clear();
  }
  Reporter::Context context;
  context.name_field_width = std::string_view("Benchmark").size();
  for (const Registered& registered : benchmarks) {
    const bool repeats = ::benchmark::FLAGS_benchmark_repetitions > 1 ||
                         registered.name.find("/repeats:") != std::string::npos;
    const std::size_t width = (registered.on_gpu ? registered.name : registered.full_name).size() +
                              (repeats ? std::strlen("_median") : 0);
    context.name_field_width = std::max(context.name_field_width, width);
  }
  if (!path_.empty()) {
    stream_.open(path_);
    if (!stream_) CannotWrite(path_);
    file_ = MakeOutput(own.file, ::benchmark::FLAGS_benchmark_out_format, false);
    file_->reporter().SetOutputStream(&stream_);
    file_->reporter().SetErrorStream(&stream_);
    file_->reporter().ReportContext(context);
  }
  display_->reporter().ReportContext(context);
}

Outputs::~Outputs() = default;

void Outputs::Add(const Shown& shown) {
  const ClassicLocale classic;
  if (display_) display_->Add(shown, shown.runs.singles_on_display);
  if (file_) file_->Add(shown, shown.runs.singles_in_file);
  std::cout.flush();
  stream_.flush();
}

void Outputs::Close() {
  const ClassicLocale classic;
  if (display_) display_->Close();
  if (file_) {
    file_->Close();
    stream_.close();
    if (!stream_) CannotWrite(path_);
  }
  FlushStandardOutput();
}

std::ostream& Outputs::SummaryStream() {
  return ::benchmark::FLAGS_benchmark_format == "console" ? std::cout : std::cerr;
}

}  // namespace kernelgate::internal
