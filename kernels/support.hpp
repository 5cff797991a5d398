#pragma once

// Owners of CUDA resources, for the samples and the tests.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace samples {

inline void Check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline unsigned BlocksFor(std::size_t items, unsigned per_block) {
  return static_cast<unsigned>((items + per_block - 1) / per_block);
}

template <auto Destroy>
struct Destroyer {
  template <typename Handle>
  void operator()(Handle handle) const {
    Destroy(handle);
  }
};

template <typename Handle, auto Destroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owner<cudaStream_t, cudaStreamDestroy>;
using Event = Owner<cudaEvent_t, cudaEventDestroy>;
using GraphExec = Owner<cudaGraphExec_t, cudaGraphExecDestroy>;
using PinnedFloats = Owner<float*, cudaFreeHost>;

/// One that does not wait for the default stream.
inline Stream MakeStream() {
  cudaStream_t stream = nullptr;
  Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

inline Event MakeEvent(unsigned flags = cudaEventDefault) {
  cudaEvent_t event = nullptr;
  Check(cudaEventCreateWithFlags(&event, flags));
  return Event(event);
}

inline PinnedFloats MakePinned(std::size_t size) {
  void* data = nullptr;
  Check(cudaMallocHost(&data, size * sizeof(float)));
  return PinnedFloats(static_cast<float*>(data));
}

/// A graph of what `queue` puts on the stream.
template <typename Queue>
GraphExec Capture(cudaStream_t stream, const Queue& queue) {
  cudaGraph_t graph = nullptr;
  Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  queue();
  Check(cudaStreamEndCapture(stream, &graph));
  const Owner<cudaGraph_t, cudaGraphDestroy> owner(graph);
  cudaGraphExec_t executable = nullptr;
  Check(cudaGraphInstantiate(&executable, graph, 0));
  return GraphExec(executable);
}

/// An array in device memory.
class DeviceFloats {
 public:
  /// Of zeros.
  explicit DeviceFloats(std::size_t size) : size_(size) {
    void* data = nullptr;
    Check(cudaMalloc(&data, bytes()));
    data_.reset(static_cast<float*>(data));
    Check(cudaMemset(data, 0, bytes()));
    Check(cudaDeviceSynchronize());
  }

  explicit DeviceFloats(const std::vector<float>& values) : DeviceFloats(values.size()) {
    Check(cudaMemcpy(data(), values.data(), bytes(), cudaMemcpyHostToDevice));
    Check(cudaDeviceSynchronize());
  }

  float* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(float); }

  /// Once all work has finished.
  std::vector<float> ToHost() const {
    std::vector<float> values(size_);
    Check(cudaDeviceSynchronize());
    Check(cudaMemcpy(values.data(), data(), bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  std::size_t size_;
  Owner<float*, cudaFree> data_;
};

}  // namespace samples
