#include "trace/long_symbols.hpp"

#include <random>

#include "tests/support/fake_meter.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array kSymbols = {
    "_ZN3lib4gemmINS_8SlowPathE4TileILi64ELin64EE7LayoutsIJS2_ILi1ELi2EEPKfEEEEvjT0_",
    "_ZN12_GLOBAL__N_16reduceIZ4mainEUlfE0_Lb1ELj7ESt5arrayIPcLm2EEEEvT_PT2_",
    "_Z5applyIPFviERA4_iLN3lib4ModeE2EJEEvT_T0_",
    "_Z4eachIZZN2at3addERNS0_8IteratorEENKUlvE_clEvEUlffE_EviT_"};

// lib::gemm<lib::SlowPath, Extent<1000>, Extent<1001>, ...>, with any further argument.
std::string LongSymbol(int extents, const std::string& more = "") {
  std::string symbol = "_ZN3lib4gemmIJNS_8SlowPathE6ExtentILi1000EE";
  for (int i = 1; i < extents; ++i) symbol += "S2_ILi" + std::to_string(1000 + i) + "EE";
  return symbol + more + "EEEvj";
}

TEST(LongSymbols, AreSpeltAsTheLibrarySpellsShortOnes) {
  for (const char* symbol : kSymbols)
    EXPECT_EQ(DemangleLong(symbol), DemangleShort(symbol).value());
  EXPECT_EQ(DemangleLong(LongSymbol(3)), DemangleShort(LongSymbol(3)).value());
  EXPECT_THAT(std::string(InternKernelName(LongSymbol(5000))),
              Says("void lib::gemm<lib::SlowPath, Extent<1000>, ", "Extent<5999> >(unsigned int)"));
}

TEST(LongSymbols, ThatAreDamagedOrEndlessAreRefusedOrRead) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string symbol = kSymbols.at(random() % kSymbols.size());
    symbol[2 + random() % (symbol.size() - 2)] = symbol[random() % symbol.size()];
    refused += DemangleLong(symbol.substr(0, 3 + random() % (2 * symbol.size()))) ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
  EXPECT_EQ(DemangleLong("_Z1fI" + std::string(100'000, 'P') + "iEv"), std::nullopt);

  std::string doubling = "_Z1k1B1000" + std::string(1000, 'x');
  for (const char place : std::string("0123456789A"))
    doubling += {'S', '_', 'I', 'S', place, '_', 'S', place, '_', 'E'};
  for (int i = 0; i < 60; ++i) doubling += "SB_";
  EXPECT_LT(DemangleLong(doubling).value().size(), 1 << 20);
}

using LongNames = FakeMeter;

TEST_F(LongNames, MatchAGlobOrRefuseIt) {
  const char* const limit = "kernel_count[*lib::SlowPath*] == 0";
  const auto of = [&](const std::string& symbol) {
    return TraceOnce([&] { gpu.Launch(symbol.c_str(), 5us); });
  };
  EXPECT_EQ(Under(of(LongSymbol(200)), limit).verdict(), Verdict::kFail);
  const Measurement unreadable = of(LongSymbol(200, "XplLi1ELi2EE"));
  EXPECT_EQ(Under(unreadable, limit).verdict(), Verdict::kInvalid);
  EXPECT_EQ(Under(unreadable, "kernel_count[*softmax*] == 0").verdict(), Verdict::kPass);
  EXPECT_EQ(Under(unreadable, "kernel_count[*SlowPath<float>*] == 0").verdict(), Verdict::kInvalid);
  const std::string in_parameters = LongSymbol(200) + "N3lib5OtherEDTcl1fIS1_EEE";
  EXPECT_EQ(Under(of(in_parameters), "kernel_count[*lib::Other*] == 0").verdict(),
            Verdict::kInvalid);
}

}  // namespace
}  // namespace kernelgate::internal
