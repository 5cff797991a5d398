#include "formats/result_reader.hpp"

#include <fstream>
#include <future>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/json_text.hpp"
#include "formats/result_file.hpp"
#include "result/row.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

Report Library(const std::string& rows) {
  return ParseResult(R"({"context": {}, "benchmarks": [)" + rows + "]}");
}

std::string LibraryEntry(const std::string& name, const std::string& time,
                         const std::string& more = "") {
  return R"({"name": ")" + name + R"(", "real_time": )" + time + R"(, "cpu_time": 1)" + more + "}";
}

std::vector<std::pair<std::string, double>> Nanos(const Report& report) {
  std::vector<std::pair<std::string, double>> times;
  for (const Row& row : GroupIntoRows(report.judged)) {
    for (const double time : row.Times()) times.emplace_back(row.label, std::round(time * 1e9));
  }
  return times;
}

using testing::Pair;

TEST(LibraryFile, TakesRepetitionsAsOneProcessAndNamesakesAsTwoRows) {
  EXPECT_THAT(
      Nanos(Library(LibraryEntry("A/manual_time", "1") + "," + LibraryEntry("A/manual_time", "2") +
                    "," + LibraryEntry("A/manual_time", "9") + "," +
                    LibraryEntry("A/manual_time_mean", "4") + "," +
                    LibraryEntry("A/manual_time_stddev", "3") + "," + LibraryEntry("B", "5") + "," +
                    LibraryEntry("B", "6", R"(, "time_unit": "ms")") + "," +
                    LibraryEntry("running_mean", "7"))),
      ElementsAre(Pair("A", 2), Pair("B", 5), Pair("B#2", 6e6), Pair("running_mean", 7)));
}

TEST(LibraryFile, UsesALoneMedianAndDropsFits) {
  const std::string aggregate = R"(, "run_type": "aggregate")";
  EXPECT_THAT(Nanos(Library(LibraryEntry("A_mean", "4", aggregate) + "," +
                            LibraryEntry("A_median", "3", aggregate) + "," +
                            LibraryEntry("A_cv", "NaN", aggregate) +
                            R"(, {"name": "F_BigO"}, {"name": "F_RMS"})")),
              ElementsAre(Pair("A", 3)));
}

TEST(LibraryFile, NeverPassesARowWithoutATime) {
  for (const char* time : {"0", "-1", "NaN", "-nan", "Infinity", "null"}) {
    EXPECT_EQ(Library(LibraryEntry("NaN", time)).Overall(), Verdict::kInvalid) << time;
  }
  EXPECT_EQ(Library(LibraryEntry("A", "5", R"(, "error_occurred": true)")).Overall(),
            Verdict::kInvalid);
  EXPECT_EQ(Library(LibraryEntry("A", "0", R"(, "skipped": true)")).Overall(), Verdict::kSkipped);
  EXPECT_EQ(Library(LibraryEntry("a NaN \\\" inf", "5", R"(, "x": -Infinity)")).judged.at(0)->name,
            "a NaN \" inf");
}

TEST(NvbenchFile, IsTimedByItsColdGpuMean) {
  const Report report = ParseResult(R"({"devices": [{"id": 0, "name": "H100"}], "benchmarks": [
    {"name": "b", "states": [
      {"name": "w=4", "device": 0, "summaries": [
        {"tag": "nv/batch/time/gpu/mean", "data": [{"name": "value", "value": "1e-06"}]},
        {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "3e-06"}]}]},
      {"name": "w=5", "device": 0, "is_skipped": true, "summaries": null}]}]})");
  EXPECT_THAT(Nanos(report), ElementsAre(Pair("b [w=4]", 3000)));
  EXPECT_EQ(report.judged[0]->gpu_name(), "H100");
  EXPECT_EQ(report.Overall(), Verdict::kPass);
}

TEST(NvbenchFile, IsInvalidWhereABenchmarkCrashed) {
  const auto skipped_for = [](const std::string& reason) {
    return ParseResult(
               R"({"devices": [{"id": 0, "name": "H100"}], "benchmarks": [{"name": "b", "states": [
      {"name": "w=5", "device": 0, "is_skipped": true, "summaries": null, "skip_reason": ")" +
               reason + R"("}]}]})")
        .Overall();
  };
  EXPECT_EQ(skipped_for("Not a power of two."), Verdict::kSkipped);
  EXPECT_EQ(skipped_for("Unexpected error: an illegal memory access was encountered"),
            Verdict::kInvalid);
}

TEST(NvbenchFile, IsReadInItsEarliestLayout) {
  const Report report = ParseResult(R"json({"devices": [{"id": 0, "name": "V100"}], "benchmarks": [
    {"name": "b", "states": [{"description": "Device=0 w=4", "device": 0, "summaries": [
      {"name": "Average GPU Time (Cold)", "values": [{"name": "value", "value": 3e-06}]}]}]}]})json");
  EXPECT_THAT(Nanos(report), ElementsAre(Pair("b [Device=0 w=4]", 3000)));
}

TEST(LibraryFile, NamesTheLocaleThatWroteADecimalComma) {
  EXPECT_THAT(ErrorOf([] { Library(LibraryEntry("A", "1,5000000000000000e+03")); }),
              Says("locale"));
}

TEST(ResultFile, IsRefusedByNameAndPosition) {
  const TempFolder folder;
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"", "empty at line 1"},
      {"{\n  \"benchmarks\": [{", "cut off at line 2, column 19"},
      {"{\n  benchmarks", "not JSON at line 2, column 3"},
      {"{\"a\": \"\xE9\"}", "not UTF-8"},
      {"\xFF\xFE{", "UTF-16"},
      {"[]", "no list of 'benchmarks'"},
      {R"({"benchmarks": []})", "holds no benchmark"},
      {R"({"benchmarks": [{"name": 3}]})", "not as a result has it"},
      {R"({"kernelgate": {"format_version": 2}, "benchmarks": []})", "version 2"},
      {std::string(100000, '['), "nested over 64 deep"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(ErrorOf([&] { ReadResults({folder.Write("r.json", bad.first)}); }),
                Says("/r.json: ", bad.second));
  }
  std::filesystem::resize_file(folder / "r.json", 3ULL << 30U);
  EXPECT_THAT(ErrorOf([&] { ReadResults({folder / "r.json"}); }), Says("larger than 2048 MiB"));
}

TEST(ResultFile, IsRefusedWhereANumberDoesNotFitItsPlace) {
  const Parsed whole = ParseJson(ReadFile(SOURCE_DIR "/tests/io/format1/result.json"));
  const auto with = [&](const std::string& place, double number) {
    Parsed file = whole;
    file[Parsed::json_pointer("/benchmarks/0" + place)] = number;
    return ErrorOf([&] { ParseResult(file.dump()); });
  };
  for (const char* place : {"/iterations", "/kernelgate/process", "/kernelgate/breakdown/0/count",
                            "/kernelgate/breakdown/0/grid/0", "/kernelgate/timeline/0/2"}) {
    EXPECT_THAT(with(place, 1e308), Says("1e+308 where a count belongs")) << place;
    EXPECT_THAT(with(place, 0.5), Says("0.5 where a count belongs")) << place;
  }
  EXPECT_THAT(with("/kernelgate/breakdown/0/count", -1), Says("where a count belongs"));
  EXPECT_THAT(with("/kernelgate/samples_ns/0", 1e308), Says("where a time belongs"));
  EXPECT_THAT(
      ErrorOf([] { ParseResult(R"({"devices": [{"id": 1e308, "name": ""}], "benchmarks": []})"); }),
      Says("where a count belongs"));
}

TEST(WholeNumber, KeepsEveryDigitOfATimestamp) {
  EXPECT_EQ(Whole<std::int64_t>(ParseJson("1798268832571327055")), 1798268832571327055);
  EXPECT_THAT(ErrorOf([] { Whole<std::int64_t>(ParseJson("9223372036854775807")); }),
              Says("where a count belongs"));
}

TEST(LibraryFile, WithAbsurdTimesIsWrittenSoThatItOpensAgain) {
  const Report report =
      Library(R"({"name": "A", "real_time": 1, "cpu_time": 1e308},)" + LibraryEntry("B", "1e308"));
  const Report again = ParseResult(ResultJson(report));
  EXPECT_EQ(again.judged.size(), 2);
  EXPECT_EQ(again.Overall(), Verdict::kInvalid);
}

TEST(ResultFile, ReadsTheSameWithAMarkCrLfAndAnAccentedPath) {
  const TempFolder folder;
  const std::string text =
      "\xEF\xBB\xBF{\r\n\"benchmarks\": [\r\n" + LibraryEntry("A", "5") + "]}\r\n";
  folder.Write("._junk.json", "junk");
  EXPECT_THAT(Nanos(ReadResults({folder.Write("r\u00e9 sultat.json", text), folder / ""})),
              ElementsAre(Pair("A", 5)));
}

TEST(RealFiles, GiveTheValuesThatTheirListStates) {
  const std::string folder = SOURCE_DIR "/../shared/data/results/";
  std::ifstream list(folder + "SOURCES.tsv");
  std::string line;
  if (!std::getline(list, line)) GTEST_SKIP() << "The files are not here.";
  // Of the rest, the list counts every entry.
  const std::map<std::string, std::size_t> without_aggregates = {
      {"gb_2018_cuda_memcpy_reps_suffix_only.json", 130}};
  while (std::getline(list, line)) {
    std::vector<std::string> cells;
    std::istringstream row(line);
    for (std::string cell; std::getline(row, cell, '\t');) cells.push_back(cell);
    const std::string& file = cells.at(0);
    std::string text = ReadFile(folder + file);
    if (cells.at(6) == "0") {
      EXPECT_THAT(ErrorOf([&] { ParseResult(text); }), Says("holds no benchmark"));
      continue;
    }
    if (cells.at(5).find("INVALID JSON") != std::string::npos) {
      EXPECT_THAT(ErrorOf([&] { ParseResult(text); }), Says("cut off at line"));
      text += "]}";
    }
    const Report report = ParseResult(text);
    const auto found =
        std::find_if(report.judged.begin(), report.judged.end(),
                     [&](const Judged& r) { return r->name == ShortBenchmarkName(cells.at(7)); });
    ASSERT_NE(found, report.judged.end()) << file;
    const ObservationData& first = *found->observation;
    EXPECT_EQ(report.judged.size(), without_aggregates.count(file) > 0 ? without_aggregates.at(file)
                                                                       : std::stoul(cells[6]))
        << file;
    EXPECT_NEAR(first.times ? first.times->real.count() * 1e9 : 0, std::stod(cells.at(8)), 1)
        << file;
  }
}

// Threads share a process id, as jobs in two containers do.
TEST(ResultFile, StaysWholeBesideAnotherWriterWithTheSameProcessId) {
  const TempFolder folder;
  const auto count_spoilt = [&](const std::string& name) {
    const std::string text(100'000, name.front());
    int spoilt = 0;
    for (int round = 0; round < 300; ++round) {
      WriteAtomically(folder / name, text);
      if (ReadFile(folder / name) != text) ++spoilt;
    }
    return spoilt;
  };
  std::future<int> other = std::async(std::launch::async, count_spoilt, "a.json");
  EXPECT_EQ(count_spoilt("b.json"), 0);
  EXPECT_EQ(other.get(), 0);
}

TEST(PytestBenchmarkFile, IsTimedByItsMeanAndKeepsNamesakesOfTwoModulesApart) {
  const Report report = ParseResult(R"({"machine_info": {}, "datetime": "2027-01-02T10:00:00",
    "benchmarks": [
      {"name": "test_x", "fullname": "a.py::test_x", "stats": {"min": 1e-6, "mean": 3e-6}},
      {"name": "test_x", "fullname": "b.py::test_x", "stats": {"min": 2e-6, "mean": 5e-6}}]})");
  EXPECT_THAT(Nanos(report), ElementsAre(Pair("a.py::test_x", 3000), Pair("b.py::test_x", 5000)));
  EXPECT_EQ(report.date, "2027-01-02T10:00:00");
  EXPECT_EQ(report.Overall(), Verdict::kPass);
  EXPECT_FALSE(Metric("cpu_time").TryRead(*report.judged.at(0).observation));
}

TEST(LibraryFile, IsRefusedAsCsv) {
  const std::string csv = "name,iterations,real_time,cpu_time,time_unit\n\"A\",1,5,5,ns\n";
  for (const char* context : {"", "2027-01-02T10:00:00+00:00\nRunning ./bench\n"})
    EXPECT_THAT(ErrorOf([&] { ParseResult(context + csv); }), Says("CSV is not read, use JSON"));
}

TEST(ResultFile, NamesTheRowAndKeyOfAWrongType) {
  const Parsed whole = ParseJson(ReadFile(SOURCE_DIR "/tests/io/format1/result.json"));
  const std::string row = "Row " + whole["benchmarks"][0]["name"].dump();
  const std::vector<std::pair<std::string, Parsed>> cases = {
      {"real_time", "5"},           {"iterations", "many"},
      {"kernelgate/verdict", true}, {"kernelgate/gpu/name", 7},
      {"kernelgate/gpu", "H100"},   {"kernelgate/breakdown/0/grid/1", Parsed::array()}};
  for (const auto& [key, value] : cases) {
    Parsed file = whole;
    file[Parsed::json_pointer("/benchmarks/0/" + key)] = value;
    EXPECT_THAT(ErrorOf([&] { ParseResult(file.dump()); }), Says(row, ": '" + key + "' is not"));
  }
  EXPECT_THAT(ErrorOf([] { Library(LibraryEntry("A", "1") + "," + LibraryEntry("B", R"("2")")); }),
              Says(R"(Row "B": 'real_time' is not)", "must be number, but is string"));
  EXPECT_THAT(ErrorOf([] { ParseResult(R"({"context": {"date": 5}, "benchmarks": []})"); }),
              Says("'context/date' is not"));
}

}  // namespace
}  // namespace kernelgate::internal
