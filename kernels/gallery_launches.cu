#include "kernels/gallery.hpp"

namespace samples {
namespace launches {

constexpr unsigned kBlock = 256;

// Any grid gives the same output.
__global__ void polish(const float* in, float* out, unsigned size, int steps) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) {
    float x = in[i];
    for (int step = 0; step < steps; ++step) x = x * 0.99F + 0.1F;
    out[i] = x;
  }
}

unsigned Attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  Check(cudaGetDevice(&device));
  Check(cudaDeviceGetAttribute(&value, attribute, device));
  return static_cast<unsigned>(value);
}

unsigned Sms() { return Attribute(cudaDevAttrMultiProcessorCount); }

void Polish(const float* in, float* out, unsigned blocks, unsigned threads) {
  polish<<<blocks, threads>>>(in, out, 1U << 22U, 512);
}

void OnAQuarterOfSms(const float* in, float* out) { Polish(in, out, Sms() / 4, 1024); }
void OnAllSmsAndOne(const float* in, float* out) { Polish(in, out, Sms() + 1, 1024); }
void OnAllSms(const float* in, float* out) { Polish(in, out, Sms(), 1024); }

// Shared memory that a block asks for is kept for it, used or not.
template <unsigned kSharedBytes>
void Reserving(const float* in, float* out) {
  polish<<<kExhibitSize / 4 / 128, 128, kSharedBytes>>>(in, out, kExhibitSize, 4);
}

template <unsigned kLaunches>
void InParts(const float* in, float* out) {
  constexpr unsigned kPart = (1U << 22U) / kLaunches;
  for (unsigned first = 0; first < kLaunches * kPart; first += kPart)
    polish<<<kPart / kBlock, kBlock>>>(in + first, out + first, kPart, 4);
}

}  // namespace launches

std::vector<Exhibit> LaunchExhibits() {
  using namespace launches;
  return {{"FewBlocks", "too few blocks", OnAQuarterOfSms, OnAllSms},
          {"RaggedWave", "ragged last wave", OnAllSmsAndOne, OnAllSms},
          {"Occupancy", "low occupancy", Reserving<48 * 1024>, Reserving<0>},
          {"LaunchCost", "launch cost", InParts<128>, InParts<1>}};
}

}  // namespace samples
