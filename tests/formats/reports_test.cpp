#include "formats/reports.hpp"

#include <regex>
#include <sstream>

#include "base/files.hpp"
#include "formats/chrome_trace.hpp"
#include "formats/console.hpp"
#include "formats/console_row.hpp"
#include "formats/json_text.hpp"
#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"
#include "gate/comparison.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

const std::string kHostile =
    "=1+1 </script><img src=x onerror=alert(1)> a|b `c` \"q\" & \x01\x1b[2J\xFF";

bool IsInstalled(const std::string& tool) {
  return RunProgram({"sh", "-c", "command -v " + tool}).code == 0;
}

class Formats : public FakeMeter {
 protected:
  // One regression under a hostile name, and a family of rows that pass in two files.
  Report Family(int family) {
    const Measurement measurement = Take(
        [&] {
          gpu.ranges = {"step"};
          gpu.Copy(Direction::kHostToDevice, 4096, 10us);
          gpu.Launch("a", 30us, {0, 2});
          gpu.ranges = {};
          gpu.Launch("b", 20us, {0, 1});
        },
        Options().Samples(4));
    Report report;
    const auto add = [&](const std::string& name, int micros, int process) {
      ObservationData seen = measurement.seen;
      seen.executable = "app";
      seen.times.value().real = Seconds(1e-6 * micros);
      report.judged.push_back(
          {Observe(seen, CaseWithCounters(name, {{"bytes_per_second", 1e9 * micros}})),
           {},
           process,
           std::to_string(process)});
    };
    for (int size = 1; size <= family; ++size) {
      for (const int process : {0, 1}) add("Add/" + std::to_string(size), size, process);
    }
    add(kHostile, 2, 2);
    Change& change = report.changes.emplace_back(Change::Kind::kRegressed);
    change.executable = "app";
    change.name = kHostile;
    change.gpu = "Fake H100";
    change.old_runs = {1e-6};
    change.new_runs = {2e-6};
    change.findings = {"gpu_time 2 us, was 1 us"};
    change.causes = {{"", "a: " + kHostile}};
    return report;
  }

  TempFolder folder;
};

TEST_F(Formats, MarkdownLeadsWithTheRegressionAndStaysSmall) {
  Report report = Family(10'000);
  const std::string text = MarkdownReport(report);
  EXPECT_LT(text.size(), 65'000);
  EXPECT_THAT(text.substr(0, 500), Says("## kernelgate: fail", "- **fail** ` =1+1 </script>",
                                        "a|b 'c'", "was 1 us", "<details>"));
  EXPECT_THAT(text, Says("Left out for size: 0 rows with findings and 8", "</details>"));
  report.changes.clear();
  report.judged.erase(report.judged.begin(), report.judged.end() - 1);
  EXPECT_THAT(MarkdownReport(report), Says("a\\|b"));
}

TEST_F(Formats, JunitIsWellFormedWithACaseForEachRow) {
  Report report = Family(2);
  report.AddError(Invalid(kHostile));
  const std::string text = JunitReport(report);
  EXPECT_THAT(text, Says(R"(tests="4" failures="1" errors="1" skipped="0")",
                         "<failure message=\"gpu_time 2 us"));
  if (!IsInstalled("xmllint")) GTEST_SKIP() << "xmllint is missing.";
  EXPECT_THAT(
      RunProgram(
          {"xmllint", "--xpath", "string(//testcase[failure]/@name)", folder.Write("r.xml", text)}),
      ExitsWith(0, "=1+1 </script><img src=x onerror=alert(1)> a|b `c` \"q\" & ??[2J\uFFFD"));
}

TEST_F(Formats, CsvHasFixedColumnsAndNoFormula) {
  const std::string text = CsvReport(Family(1));
  EXPECT_THAT(text, testing::StartsWith(CsvReport({})));
  EXPECT_THAT(text, Says("\r\n\"'=1+1 ", "\"\"q\"\"", ",fail,1,2e-06,1e-06,100,",
                         "\"Add/1\",\"app\",\"Fake H100\",pass,2,1e-06,,,"));
}

TEST_F(Formats, ConsoleFitsAHundredColumnsAndPassesNoControlCharacter) {
  Report report = Family(1);
  report.AddError(Invalid(kHostile + kHostile + kHostile));
  std::stringstream out;
  PrintRow(report.judged.back(), out);
  PrintSummary(report, out);
  EXPECT_THAT(out.str(), Not(HasSubstr("\x1b")));
  for (std::string line; std::getline(out, line);) EXPECT_LE(line.size(), 100) << line;
}

TEST(Console, HasColourOnlyOnATerminalThatWantsIt) {
  const auto on_terminal = [](const std::string& no_colour) {
    return RunProgram({"script", "-qec", "\"$CASES\" --benchmark_filter=Last", "/dev/null"},
                      {"CASES=" FAKE_CASES, "NO_COLOR=" + no_colour})
        .out;
  };
  EXPECT_THAT(on_terminal(""), Says("\x1b[1;32mkernelgate: pass."));
  EXPECT_THAT(on_terminal("1"), AllOf(HasSubstr("kernelgate: pass."), Not(HasSubstr("\x1b"))));
}

TEST_F(Formats, TimelineHasATrackForEachStreamAndTheRanges) {
  const Parsed trace = ParseJson(ChromeTrace(Family(0)));
  std::map<int, std::string> tracks;
  std::vector<std::string> slices;
  for (const Parsed& event : trace["traceEvents"]) {
    if (event["name"] == "thread_name") tracks[event["tid"]] = event["args"]["name"];
    if (event["ph"] != "X") continue;
    slices.push_back(
        tracks[event["tid"]] +
        Parsed{event["name"], event["ts"], event["dur"], event["args"].value("bytes", 0)}.dump());
  }
  EXPECT_THAT(slices, testing::UnorderedElementsAre(R"(stream 1["[memcpy H2D]",0.0,10.0,4096])",
                                                    R"(stream 2["a",4.0,30.0,0])",
                                                    R"(stream 1["b",10.0,20.0,0])",
                                                    R"(NVTX 1["step",0.0,34.0,0])"));
}

TEST_F(Formats, AreWrittenByTheCommandAndTheHarness) {
  const std::string timeline = folder / "t.json";
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--timeline", timeline, "--report", folder / "r.md",
                          "--", FAKE_PROGRAM, "start", "range", "launch", "fail"}),
              ExitsWith(2));
  EXPECT_THAT(ReadFile(timeline), Says("\"work\"", "\"step\""));
  EXPECT_THAT(ReadFile(folder / "r.md"), Says("**invalid**", "exited with code 3"));
  EXPECT_THAT(RunProgram({FAKE_CASES, "--benchmark_filter=^Add/8", "--gpu_timeline=" + timeline}),
              ExitsWith(0));
  EXPECT_THAT(ReadFile(timeline), Says("\"Add/8\"", "\"dur\":8.0"));
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--report", "r.pdf", "--", "true"}),
              ExitsWith(2, "format is unknown"));
}

TEST_F(Formats, HtmlWorksInABrowserWithFiveThousandRows) {
  if (!IsInstalled("chromium")) GTEST_SKIP() << "chromium is missing.";
  std::string page = HtmlReport(Family(5000));
  page.insert(page.find("<noscript>"),
              "<script>" + ReadFile(SOURCE_DIR "/tests/formats/drive_page.js") + "</script>");
  const Exited browser = RunProgram(
      {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
       "--user-data-dir=" + folder / "profile", "--virtual-time-budget=2000", "--dump-dom",
       "file://" + folder.Write("r.html", page)});
  const std::size_t start = browser.out.find("<title>{");
  ASSERT_NE(start, std::string::npos) << browser.err;
  EXPECT_EQ(ParseJson(browser.out.substr(start + 7, browser.out.find("</title>") - start - 7)),
            ParseJson(R"({
    "problems": [], "requests": 0, "shown": 200, "more": 1200, "worst": "=1+", "fastest": "Add/1",
    "slowest": "Add/5000", "filtered": 11, "markup": 1,
    "figures": ["Breakdown", "4", "One", "Time", "Bandwidth", "History"]})"));
}

TEST_F(Formats, MarkdownHoldsAllButPlainWordsInCodeSpans) {
  const std::string marked =
      "[MARK](x) *MARK* `MARK`\n#MARK @MARK :MARK: www.MARK.com <MARK> MARK-1";
  Report report = Family(1);
  for (Judged& one : report.judged) {
    ObservationData seen = *one.observation;
    seen.gpu.value().device.name = seen.executable = marked;
    seen.name += marked;
    seen.values[marked] = 1;
    one.observation = Observation(seen);
  }
  report.changes.at(0).findings = {marked};
  report.changes.at(0).causes = {{"topic", marked, {marked}}, {"", marked}};
  report.Warn(marked);
  report.AddError(Invalid(marked));
  const std::string text = MarkdownReport(report);
  EXPECT_THAT(text, Says("checked on ` [MARK](x) *MARK*"));
  EXPECT_THAT(std::regex_replace(text, std::regex("`[^`\n]*`"), ""), Not(HasSubstr("MARK")));
}

TEST_F(Formats, ShowTheNewestOfAHistoryButTheMedianOfComparedRuns) {
  std::filesystem::create_directory(folder / "all");
  const auto store = [&](const std::string& name, const std::string& day, const std::string& time) {
    return folder.Write("all/" + name, R"({"context": {"date": "2027-01-)" + day +
                                           R"(T00:00:00+00:00"},
        "benchmarks": [{"name": "A", "time_unit": "us", "real_time": )" +
                                           time + "}]}");
  };
  const std::string first = store("b.json", "01", "100");
  store("c.json", "02", "101");
  store("a.json", "03", "250");
  EXPECT_THAT(MarkdownReport(ReadResults({folder / "all"})), Says("| pass |  | 250 us |"));
  ASSERT_THAT(
      RunProgram({KERNELGATE_CLI, "compare", first, folder / "all", "--report", folder / "r.csv"}),
      ExitsWith(1, "150 us, was 100 us"));
  EXPECT_THAT(ReadFile(folder / "r.csv"), Says(",3,0.000101,0.0001,"));
}

TEST_F(Formats, AllSayWhatIsUnsureAndGiveAWideInterval) {
  bool sorted = false;
  const Body sort = [&] { gpu.Launch("sort", std::exchange(sorted, true) ? 20us : 1ms); };
  const Report unsure =
      ParseResult(ResultJson(ReportOf({JudgeMeasurement(Take(sort), {"A"}, {})})));
  const Report wide = ReportOf({JudgeMeasurement(TraceOnce(Kernel(200us, {0.5})), {"B"}, {})});
  for (const auto write : {MarkdownReport, JunitReport, CsvReport, HtmlReport}) {
    EXPECT_THAT(write(unsure), Says("unsure", "The first call took 1 ms"));
    EXPECT_THAT(write(wide),
                Says(write == CsvReport ? ",0.00012,0.0003" : "300 us [120 us to 300 us]"));
  }
  std::ostringstream console;
  PrintSummary(unsure, console);
  EXPECT_THAT(console.str(), Says("UNSURE  A: The first call took"));
}

TEST_F(Formats, TellEachCauseOnceWithItsRowsAndShowTheMetricThatFailed) {
  const auto runs = [&](bool is_new) {
    const auto tile = [&] {
      gpu.Launch("tile", is_new ? 30us : 10us, {0, 1, false, {32, is_new ? 64U : 0U, 0}});
    };
    const std::map<std::string, Body> bodies = {{"Small", tile},
                                                {"Large",
                                                 [&] {
                                                   tile();
                                                   gpu.Launch("rest", 50us);
                                                 }},
                                                {"Stall", [&] {
                                                   gpu.Sleep(is_new ? 100us : 0us);
                                                   gpu.Launch("rest", 500us);
                                                 }}};
    Report report;
    for (const int run : {0, 1, 2}) {
      for (const auto& [name, body] : bodies)
        report.judged.emplace_back(JudgeMeasurement(Take(body), {name}, {})).process = run;
    }
    return report;
  };
  Report live = runs(true);
  CompareWithBaseline(runs(false), {}, {Scope::Of::kAllExecutables}, live);
  const Report report = ParseResult(ResultJson(live));
  std::ostringstream console;
  PrintSummary(report, console);
  EXPECT_THAT(console.str(), Says("FAIL    tile is 200% slower, in Small and Large\n",
                                  "Large: gpu_time 80 us, was 60 us"));
  EXPECT_THAT(MarkdownReport(report),
              Says("- **fail** tile is 200% slower, in ` Small ` and ` Large `\n"
                   "  - local memory 64 B, was 0 B\n"));
  for (const std::string& text : {console.str(), MarkdownReport(report), HtmlReport(report)}) {
    EXPECT_EQ(text.find("local memory 64"), text.rfind("local memory 64"));
    EXPECT_LT(text.find("tile is 200% slower"), text.find("the GPU idles"));
  }
  EXPECT_THAT(HtmlReport(report), Says(R"("metric":"host_time","old":"509 us","new":"609 us")",
                                       R"("side_by_side":[["tile",1,)"));
}

}  // namespace
}  // namespace kernelgate::internal
