#include "gpu/record_buffers.hpp"

#include <new>
#include <utility>

#include "gpu/decoder.hpp"

namespace kernelgate::internal {

std::uint8_t* RecordBuffers::Lend() noexcept {
  const std::lock_guard lock(spares_mutex_);
  ++lent_;
  if (spares_.empty()) return reinterpret_cast<std::uint8_t*>(new (std::nothrow) Buffer);
  Buffer* const buffer = spares_.back().release();
  spares_.pop_back();
  return buffer->bytes.data();
}

void RecordBuffers::Return(std::uint8_t* buffer, std::size_t used) noexcept {
  constexpr std::size_t kMostSpares = 64;
  if (buffer == nullptr) return;
  std::unique_ptr<Buffer> owned(reinterpret_cast<Buffer*>(buffer));
  const std::lock_guard records_lock(records_mutex_);
  ++returned_;  // Under the lock, so that whoever sees it also gets the records.
  try {
    DecodeBuffer(cupti_, loaded_code_, buffer, used, records_);
    const std::lock_guard spares_lock(spares_mutex_);
    if (spares_.size() < kMostSpares) spares_.push_back(std::move(owned));
  } catch (const std::exception&) {
    ++records_.unreadable_buffers;  // An exception must not pass through CUPTI.
  }
}

Records RecordBuffers::Take() {
  const std::lock_guard lock(records_mutex_);
  return std::exchange(records_, {});
}

}  // namespace kernelgate::internal
