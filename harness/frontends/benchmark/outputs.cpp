#include "frontends/benchmark/outputs.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <iostream>
#include <set>

#include "formats/console.hpp"
#include "formats/terminal.hpp"
#include "kernelgate/error.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {

using Reporter = ::benchmark::BenchmarkReporter;

/// One format on one stream.
class Output {
 public:
  explicit Output(std::unique_ptr<Reporter> reporter) : reporter_(std::move(reporter)) {}
  virtual ~Output() = default;

  virtual void Add(const Judged& judged, bool with_singles) {
    if (with_singles) Write(judged.runs.singles);
    Write(judged.runs.aggregates);
  }

  virtual void Close() { reporter_->Finalize(); }

  Reporter& reporter() { return *reporter_; }

 protected:
  virtual void Write(const std::vector<Run>& runs) {
    if (!runs.empty()) reporter_->ReportRuns(runs);
  }

 private:
  std::unique_ptr<Reporter> reporter_;
};

namespace {

// The reporter fixes its columns by the first rows that it is given, so it gets all at once.
class CsvOutput final : public Output {
 public:
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  CsvOutput() : Output(std::make_unique<::benchmark::CSVReporter>()) {}
#pragma GCC diagnostic pop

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
  explicit ConsoleOutput(bool colour) : Output(MakeReporter(colour)) {}

  void Add(const Judged& judged, bool with_singles) override {
    if (!judged.on_gpu) return Output::Add(judged, with_singles);
    const Row& last = judged.rows.back();
    for (std::size_t i = 0; with_singles && i < judged.rows.size(); ++i) {
      const Row& row = judged.rows[i];
      if (row.verdict == Verdict::kSkipped) continue;  // The summary says why, once.
      Run run = Readable(judged.runs.singles[i], last);
      if (!row.times) Skip::Set(run, true, "invalid; see the end");
      Write({run});
      if (row.times) PrintWrapped("  " + Headline(row), reporter().GetOutputStream());
    }
    if (with_singles) PrintAllDetails(judged.rows);
    for (const Run& run : judged.runs.aggregates) Write({Readable(run, last)});
    if (!with_singles) PrintAllDetails(judged.rows);
  }

 private:
  static std::unique_ptr<Reporter> MakeReporter(bool colour) {
    using Console = ::benchmark::ConsoleReporter;
    const bool tabular = ::benchmark::FLAGS_benchmark_counters_tabular;
    return std::make_unique<Console>(static_cast<Console::OutputOptions>(
        (colour ? Console::OO_Color : 0) | (tabular ? Console::OO_Tabular : 0)));
  }

  // Keeps the benchmark's own counters, and picks a unit where none was chosen.
  static Run Readable(Run run, const Row& like) {
    for (const std::string& name : Metric::Names()) run.counters.erase(name);
    for (const auto& counter : like.counters) {
      if (IsRawCounter(counter.first)) run.counters.erase(counter.first);
    }
    run.counters.erase("bandwidth_pct");
    if (run.run_type == Run::RT_Iteration) run.counters.erase("bytes_per_second");
    const bool has_default_unit =
        run.time_unit == ::benchmark::kNanosecond && ::benchmark::FLAGS_benchmark_time_unit.empty();
    if (like.times && has_default_unit && !run.report_big_o && !run.report_rms) {
      const bool is_long = like.times->real >= std::chrono::milliseconds(10);
      run.time_unit = is_long ? ::benchmark::kMillisecond : ::benchmark::kMicrosecond;
    }
    return run;
  }

  // The last repetition's breakdown, and the warnings of all.
  void PrintAllDetails(const std::vector<Row>& rows) {
    Row shown = rows.back();
    if (!shown.gpu) return;
    std::set<std::string> warnings;
    for (const Row& row : rows) {
      if (row.gpu) warnings.insert(row.gpu->warnings.begin(), row.gpu->warnings.end());
    }
    shown.gpu->warnings.assign(warnings.begin(), warnings.end());
    PrintDetails(shown, reporter().GetOutputStream());
  }
};

std::unique_ptr<Output> MakeOutput(const std::string& format, bool colour) {
  if (format == "csv") return std::make_unique<CsvOutput>();
  if (format == "json")
    return std::make_unique<Output>(std::make_unique<::benchmark::JSONReporter>());
  return std::make_unique<ConsoleOutput>(colour);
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

Outputs::Outputs(const std::vector<Registered>& benchmarks, bool quiet)
    : path_(::benchmark::FLAGS_benchmark_out) {
  if (quiet) return;
  display_ = MakeOutput(::benchmark::FLAGS_benchmark_format, ColourIsOn());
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
    file_ = MakeOutput(::benchmark::FLAGS_benchmark_out_format, false);
    file_->reporter().SetOutputStream(&stream_);
    file_->reporter().SetErrorStream(&stream_);
    file_->reporter().ReportContext(context);
  }
  display_->reporter().ReportContext(context);
}

Outputs::~Outputs() = default;

void Outputs::Add(const Judged& judged) {
  if (display_) display_->Add(judged, judged.runs.singles_on_display);
  if (file_) file_->Add(judged, judged.runs.singles_in_file);
  std::cout.flush();
  stream_.flush();
}

void Outputs::Close() {
  if (display_) display_->Close();
  std::cout.flush();
  if (!file_) return;
  file_->Close();
  stream_.close();
  if (!stream_) CannotWrite(path_);
}

std::ostream& Outputs::SummaryStream() {
  return ::benchmark::FLAGS_benchmark_format == "console" ? std::cout : std::cerr;
}

}  // namespace kernelgate::internal
