// A program that measures on a fake GPU with neither a framework nor Initialize.

#include <iostream>
#include <kernelgate/kernelgate.hpp>

#include "session/process.hpp"
#include "tests/support/fake_gpu.hpp"

int main() {
  using namespace std::chrono_literals;
  auto owner = std::make_unique<kernelgate::internal::FakeGpu>();
  auto& gpu = *owner;
  kernelgate::internal::UseGpu(std::move(owner));
  const kernelgate::Result result =
      kernelgate::Measure([&] { gpu.Launch("sort", 5us); }, kernelgate::Options().Name("Sort"));
  std::cout << result;
  try {
    std::cout << "kernels: " << result.Value("kernel_count[s*]") << '\n';
  } catch (const kernelgate::Error& error) {
    std::cout << "\nValue threw: " << error.what() << '\n';
  }
  return kernelgate::ExitCode(result.verdict());
}
