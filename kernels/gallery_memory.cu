#include <cstdint>

#include "kernels/gallery.hpp"

namespace samples {
namespace memory {

constexpr unsigned kSide = 4096;  // Of the input as a square.
constexpr unsigned kTile = 32;
constexpr unsigned kBlock = 256;

// Doubles a matrix. A warp goes down a column, or along a row.
template <bool kAlongRows>
__global__ void double_matrix(const float* in, float* out) {
  for (unsigned i = blockIdx.x * kBlock + threadIdx.x; i < kExhibitSize; i += kExhibitSize / 4) {
    const unsigned at = kAlongRows ? i : i % kSide * kSide + i / kSide;
    out[at] = 2 * __ldg(in + at);
  }
}

// Without a spare element in each row, a column of the tile lies in one bank.
template <unsigned kSpare>
__global__ void transpose(const float* in, float* out) {
  __shared__ float tile[kTile][kTile + kSpare];
  const unsigned top = blockIdx.y * kTile;
  const unsigned left = blockIdx.x * kTile;
  const unsigned x = threadIdx.x;
  for (unsigned y = 0; y < kTile; y += 8)
    tile[y + threadIdx.y][x] = in[(top + y + threadIdx.y) * kSide + left + x];
  __syncthreads();
  for (unsigned y = 0; y < kTile; y += 8)
    out[(left + y + threadIdx.y) * kSide + top + x] = tile[x][y + threadIdx.y];
}

// One byte for each thread leaves too few bytes on their way to hide DRAM's delay.
template <typename Piece>
__global__ void copy(const Piece* in, Piece* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i];
}

// Sums 64 rows for each place. A thread that keeps a running sum needs to load each row only twice.
constexpr unsigned kWindow = 64;

__global__ void sum_window_afresh(const float* in, float* out) {
  const unsigned i = blockIdx.x * kBlock + threadIdx.x;
  float sum = 0;
  for (unsigned row = 0; row < kWindow; ++row) sum += in[(i + row * kSide) % kExhibitSize];
  out[i] = sum;
}

__global__ void sum_window_running(const float* __restrict__ in, float* __restrict__ out) {
  const unsigned first = blockIdx.y * kWindow * kSide + blockIdx.x * kBlock + threadIdx.x;
  float sum = 0;
  for (unsigned row = 0; row < kWindow; ++row) sum += in[first + row * kSide];
  for (unsigned row = 0; row < kWindow; ++row) {
    const unsigned i = first + row * kSide;
    out[i] = sum;
    sum += in[(i + kWindow * kSide) % kExhibitSize] - in[i];
  }
}

// Counts how often each eighth occurs among a thread's values. An index that is only known at run
// time puts the array into local memory.
template <bool kInRegisters>
__global__ void count_eighths(const float* in, float* out) {
  constexpr unsigned kThreads = kExhibitSize / 32;
  const unsigned thread = blockIdx.x * kBlock + threadIdx.x;
  float counts[kInRegisters ? 8 : 64] = {};
  for (unsigned i = 0; i < 32; ++i) {
    const auto eighth = static_cast<unsigned>(8 * in[i * kThreads + thread]);
    if (kInRegisters) {
      for (unsigned bin = 0; bin < 8; ++bin) counts[bin] += bin == eighth ? 1.0F : 0.0F;
    } else {
      counts[eighth] += 1;
    }
  }
  for (unsigned bin = 0; bin < 8; ++bin) out[bin * kThreads + thread] = counts[bin];
}

// Adds up the first million values: each by an atomic of its own, or each block's at once.
constexpr unsigned kAddends = 1U << 20U;

template <bool kByBlock>
__global__ void add_up(const float* in, float* total) {
  __shared__ float of_block;
  float sum = 0;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < kAddends;
       i += gridDim.x * blockDim.x) {
    if (kByBlock) {
      sum += in[i];
    } else {
      atomicAdd(total, in[i]);
    }
  }
  if (!kByBlock) return;
  if (threadIdx.x == 0) of_block = 0;
  for (unsigned step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0U, sum, step);
  __syncthreads();
  if (threadIdx.x % 32 == 0) atomicAdd(&of_block, sum);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, of_block);
}

template <bool kAlongRows>
void DoubleMatrix(const float* in, float* out) {
  double_matrix<kAlongRows><<<kExhibitSize / 4 / kBlock, kBlock>>>(in, out);
}

template <unsigned kSpare>
void Transpose(const float* in, float* out) {
  transpose<kSpare><<<dim3(kSide / kTile, kSide / kTile), dim3(kTile, 8)>>>(in, out);
}

template <typename Piece>
void Copy(const float* in, float* out) {
  copy<<<kExhibitSize * sizeof(float) / sizeof(Piece) / 512, 512>>>(
      reinterpret_cast<const Piece*>(in), reinterpret_cast<Piece*>(out));
}

void SumWindowAfresh(const float* in, float* out) {
  sum_window_afresh<<<kExhibitSize / kBlock, kBlock>>>(in, out);
}

void SumWindowRunning(const float* in, float* out) {
  sum_window_running<<<dim3(kSide / kBlock, kSide / kWindow), kBlock>>>(in, out);
}

template <bool kInRegisters>
void CountEighths(const float* in, float* out) {
  count_eighths<kInRegisters><<<kExhibitSize / 32 / kBlock, kBlock>>>(in, out);
}

template <bool kByBlock>
void AddUp(const float* in, float* out) {
  add_up<kByBlock><<<256, 1024>>>(in, out);
}

}  // namespace memory

std::vector<Exhibit> MemoryExhibits() {
  return {{"Uncoalesced", "uncoalesced access", memory::DoubleMatrix<false>,
           memory::DoubleMatrix<true>},
          {"BankConflicts", "bank conflicts", memory::Transpose<0>, memory::Transpose<1>},
          {"Latency", "latency", memory::Copy<std::uint8_t>, memory::Copy<float4>},
          {"RepeatedLoads", "repeated loads", memory::SumWindowAfresh, memory::SumWindowRunning},
          {"Spills", "spills", memory::CountEighths<false>, memory::CountEighths<true>},
          {"Atomics", "contended atomics", memory::AddUp<false>, memory::AddUp<true>}};
}

}  // namespace samples
