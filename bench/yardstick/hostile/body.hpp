#pragma once

#include <array>
#include <map>

#include "bench/yardstick/hostile/kernels.hpp"
#include "bench/yardstick/hostile/recipe.hpp"

namespace yardstick::hostile {

/// The streams and memory that all bodies of a process share.
struct Bench {
  Bench();

  cudaStream_t stream(unsigned index) const { return streams.at(index).get(); }
  Log* log() const { return reinterpret_cast<Log*>(log_memory.data()); }

  std::array<samples::Stream, kStreams> streams;
  samples::Stream capturing = samples::MakeStream();
  samples::DeviceFloats log_memory{sizeof(Log) / sizeof(float)};
  samples::DeviceFloats scratch{1024};
  samples::PinnedFloats pinned = samples::MakePinned(1024);
};

/// Follows a recipe each time it is called.
class Body {
 public:
  Body(const Recipe& recipe, const Bench& bench);

  void operator()();

 private:
  void Do(const Step& step);
  void Copy(unsigned direction, cudaStream_t stream) const;
  samples::GraphExec MakeWhile(const Step& step) const;
  samples::GraphExec MakeDeviceGraph(const Step& step);

  const Recipe& recipe_;
  const Bench& bench_;
  std::map<const Step*, samples::GraphExec> graphs_;
  std::vector<samples::GraphExec> launched_by_device_;
  unsigned calls_ = 0;
};

}  // namespace yardstick::hostile
