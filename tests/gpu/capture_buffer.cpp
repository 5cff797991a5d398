// Makes the decoder's fixture on a GPU: capture_buffer FILE. It holds one of CUPTI's buffers, byte
// for byte, except that kernel names stand beside it in the place of their pointers.

#include <array>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "gpu/cupti.hpp"
#include "kernels/graph.hpp"
#include "kernels/yardstick.hpp"

namespace {

using kernelgate::internal::Cupti;
using samples::Check;

std::vector<std::uint64_t> storage(1 << 17);
std::size_t used_bytes = 0;

std::uint8_t* Buffer() { return reinterpret_cast<std::uint8_t*>(storage.data()); }

void Capture(const Cupti& cupti) {
  cupti.cuptiActivityRegisterCallbacks(
      [](std::uint8_t** data, std::size_t* size, std::size_t* most_records) {
        *data = Buffer();
        *size = storage.size() * sizeof(storage[0]);
        *most_records = 0;
      },
      [](CUcontext, std::uint32_t, std::uint8_t*, std::size_t, std::size_t used) {
        used_bytes = used;
      });
  const samples::DeviceFloats a(1000);
  const samples::DeviceFloats b(1000);
  const samples::SumGraph graph(a, b);
  for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                          CUPTI_ACTIVITY_KIND_MEMSET}) {
    cupti.Check(cupti.cuptiActivityEnable(kind), "start recording");
  }
  const std::array<float, 100> pageable{};
  Check(cudaMemcpy(a.data(), pageable.data(), 400, cudaMemcpyHostToDevice));
  Check(cudaMemcpy(b.data(), a.data(), 40, cudaMemcpyDeviceToDevice));
  Check(cudaMemset(a.data(), 0, 4000));
  samples::Spin(std::chrono::microseconds(10));
  Check(cudaDeviceSynchronize());
  graph.Launch();
  Check(cudaDeviceSynchronize());
  cupti.Check(cupti.cuptiActivityFlushAll(0), "deliver its records");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("Usage: capture_buffer FILE");
  const Cupti cupti = Cupti::Load();
  Capture(cupti);
  std::vector<std::string> names;
  CUpti_Activity* record = nullptr;
  while (cupti.cuptiActivityGetNextRecord(Buffer(), used_bytes, &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    auto& kernel = *reinterpret_cast<CUpti_ActivityKernel9*>(record);
    names.push_back(std::string() + kernel.name);
    kernel.name = nullptr;
  }
  const nlohmann::json fixture = {{"cupti", cupti.Version()},
                                  {"names", names},
                                  {"bytes", std::vector(Buffer(), Buffer() + used_bytes)}};
  kernelgate::internal::WriteAtomically(argv[1], fixture.dump() + "\n");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
