#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/cupti.hpp"
#include "gpu/loaded_code.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {

/// Lends CUPTI its buffers and decodes them as they come back, on any thread.
class RecordBuffers {
 public:
  /// CUPTI clears a whole buffer after each flush, which takes over 0.1 ms for a megabyte.
  static constexpr std::size_t kSize = std::size_t{128} << 10U;

  RecordBuffers(const Cupti& cupti, LoadedCode& loaded_code)
      : cupti_(cupti), loaded_code_(loaded_code) {}

  /// Null where the host has no memory; CUPTI then counts the records as dropped.
  std::uint8_t* Lend() noexcept;

  void Return(std::uint8_t* buffer, std::size_t used) noexcept;

  /// How many buffers have come back.
  std::uint64_t returned() const { return returned_; }

  bool any_lent() const { return lent_ != returned_; }

  /// The records of all buffers returned since the last call.
  Records Take();

 private:
  struct alignas(8) Buffer {
    std::array<std::uint8_t, kSize> bytes;
  };

  const Cupti& cupti_;
  LoadedCode& loaded_code_;
  std::mutex spares_mutex_;  // Apart from the next, so that a launch never waits for decoding.
  std::vector<std::unique_ptr<Buffer>> spares_;
  std::mutex records_mutex_;
  Records records_;
  std::atomic<std::uint64_t> lent_ = 0;
  std::atomic<std::uint64_t> returned_ = 0;
};

}  // namespace kernelgate::internal
