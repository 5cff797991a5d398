// Each flaw beside its cure, explained.

#include "kernels/gallery.hpp"

#include <kernelgate/benchmark.hpp>
#include <string>

namespace samples {
namespace {

void Show(benchmark::State& state, Exhibit::Launch launch, Exhibit::Launch reference) {
  const DeviceFloats in = ExhibitInput();
  const DeviceFloats out(kExhibitSize);
  const DeviceFloats expected(kExhibitSize);
  reference(in.data(), expected.data());
  kernelgate::Measure(
      state, [&] { launch(in.data(), out.data()); },
      kernelgate::Options()
          .Reset([&] { Check(cudaMemsetAsync(out.data(), 0, out.bytes())); })
          .Verify([&] { return AreClose(out.data(), expected.data()); })
          .Explain());
}

const bool kRegistered = [] {
  for (const Exhibit& exhibit : Gallery()) {
    const std::string name = exhibit.name;
    benchmark::RegisterBenchmark((name + "/flawed").c_str(), Show, exhibit.flawed, exhibit.cured)
        ->Apply(kernelgate::OnGpu);
    benchmark::RegisterBenchmark((name + "/cured").c_str(), Show, exhibit.cured, exhibit.flawed)
        ->Apply(kernelgate::OnGpu);
  }
  return true;
}();

}  // namespace
}  // namespace samples
