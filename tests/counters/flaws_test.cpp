// Explains real counters. docs/architecture.md says where they are from.

#include "base/text.hpp"
#include "counters/explanation.hpp"
#include "formats/result_reader.hpp"
#include "kernels/gallery.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

enum class Counters : std::uint8_t { kRead, kDenied, kWithoutDram };

Diagnosis DiagnosisOf(const std::string& name, Counters counters = Counters::kRead) {
  static const Report report = ReadResults({SOURCE_DIR "/tests/counters/h200_counts.json"});
  for (const Judged& row : report.judged) {
    if (row->name != name) continue;
    ObservationData seen = *row.observation;
    Values metrics = seen.values;
    metrics.at(kDuration) *= 1e9;  // As CUPTI gives it.
    CountsByKernel counts;
    for (const auto& [metric, value] : seen.values) {
      if (counters == Counters::kWithoutDram && Has(metric, "dram_")) metrics.erase(metric);
    }
    if (counters != Counters::kDenied)
      counts[seen.gpu.value().breakdown.at(0).key.name] = KernelCountsFrom(metrics).value();
    AddExplanation(counts, {}, seen);
    return seen.gpu.value().explanation.at(0);
  }
  throw Error("There is no row " + name);
}

std::vector<std::string> FlawsOf(const std::string& name, Counters counters = Counters::kRead) {
  std::vector<std::string> texts;
  for (const Flaw& flaw : DiagnosisOf(name, counters).flaws) texts.push_back(flaw.Text());
  return texts;
}

TEST(Flaws, OfTheGalleryComeFirstAndGoWithTheirCure) {
  for (const samples::Exhibit& exhibit : samples::Gallery()) {
    const std::string name = exhibit.name;
    const auto is_it = testing::StartsWith(exhibit.flaw);
    EXPECT_THAT(FlawsOf(name + "/flawed").at(0), is_it) << name;
    EXPECT_THAT(FlawsOf(name + "/cured"), Not(Contains(is_it))) << name;
  }
}

TEST(Flaws, AreNotFoundInPlainCopiesOrInCublas) {
  const std::map<std::string, std::string> bounds = {
      {"Copy/kernel/20", "memory (L2)"},          {"Copy/kernel/27", "memory (DRAM)"},
      {"Copy/scalar/22", "memory (L2)"},          {"Copy/scalar/27", "memory (DRAM)"},
      {"Gemm/f32/4096", "arithmetic (the fp32"},  {"Gemm/tf32/4096", "arithmetic (the tensor"},
      {"Gemm/f16/4096", "arithmetic (the tensor"}};
  for (const auto& [name, bound] : bounds) {
    EXPECT_THAT(DiagnosisOf(name).summary, Says("bound by " + bound)) << name;
    EXPECT_THAT(FlawsOf(name), IsEmpty()) << name;
  }
}

// The bounds are those that Nsight Compute gave.
TEST(Flaws, OfPublicGemmsAreThoseThatTheirNextVersionCures) {
  const std::vector<std::tuple<const char*, Bound, const char*>> rows = {
      {"Sgemm/1/1024", Bound::kMemory, "uncoalesced access"},
      {"Sgemm/2/1024", Bound::kMemory, "repeated loads"},
      {"Sgemm/3/1024", Bound::kMemory, "repeated loads"},
      {"Sgemm/6/1024", Bound::kLatency, "too few blocks: 64 blocks for 132 SMs"},
      {"Sgemm/6/4096", Bound::kMemory, "bank conflicts"},
      {"Sgemm/8/4096", Bound::kMemory, "bank conflicts"},
      {"Sgemm/12/4096", Bound::kLatency, "low occupancy: with 196 registers"}};
  for (const auto& [name, bound, flaw] : rows) {
    EXPECT_EQ(DiagnosisOf(name).bound, bound) << name;
    EXPECT_THAT(FlawsOf(name).at(0), testing::StartsWith(flaw)) << name;
  }
}

TEST(Flaws, InTheShapeOfALaunchNeedNoCounters) {
  for (const std::string name : {"FewBlocks", "RaggedWave", "Occupancy", "Spills", "LaunchCost"}) {
    EXPECT_EQ(DiagnosisOf(name + "/flawed", Counters::kDenied).flaws.at(0).kind,
              DiagnosisOf(name + "/flawed").flaws.at(0).kind)
        << name;
    EXPECT_THAT(FlawsOf(name + "/cured", Counters::kDenied), IsEmpty()) << name;
  }
}

TEST(Flaws, SayNothingOfDramOnAChipThatDoesNotCountIt) {
  for (const char* name : {"Copy/kernel/27", "Sgemm/2/1024"}) {
    EXPECT_THAT(DiagnosisOf(name, Counters::kWithoutDram).summary, Says("bound by memory;"));
    EXPECT_THAT(FlawsOf(name, Counters::kWithoutDram), Not(Contains(Says("DRAM"))));
  }
}

}  // namespace
}  // namespace kernelgate::internal
