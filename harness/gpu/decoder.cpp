#include "gpu/decoder.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

// The library writes its newest layout, whatever we compiled against. These are the parts of it
// that every version keeps.
static_assert(offsetof(CUpti_ActivityKernel9, start) == 16);
static_assert(offsetof(CUpti_ActivityKernel9, correlationId) == 92);
static_assert(offsetof(CUpti_ActivityKernel9, name) == 104);
static_assert(offsetof(CUpti_ActivityMemcpy5, start) == 16);
static_assert(offsetof(CUpti_ActivityMemcpyPtoP4, start) == 16);
static_assert(offsetof(CUpti_ActivityMemset4, start) == 16);

template <typename Record>
DeviceRecord Common(const Record& record, ActivityKind kind) {
  DeviceRecord activity;
  activity.kind = kind;
  activity.start = Nanoseconds(record.start);
  activity.end = Nanoseconds(record.end);
  activity.correlation = record.correlationId;
  activity.device = static_cast<std::uint16_t>(record.deviceId);
  activity.context = record.contextId;
  activity.stream = record.streamId;
  activity.in_graph = record.graphId != 0 || record.correlationId == 0;
  return activity;
}

Direction DirectionOf(std::uint8_t copy_kind) {
  switch (copy_kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
      return Direction::kHostToDevice;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
      return Direction::kDeviceToHost;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
      return Direction::kDeviceToDevice;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
      return Direction::kPeerToPeer;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
      return Direction::kHostToHost;
    default:
      return Direction::kNone;
  }
}

MemoryKind MemoryOf(unsigned kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
      return MemoryKind::kPageable;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
      return MemoryKind::kPinned;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
      return MemoryKind::kDevice;
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
      return MemoryKind::kArray;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
      return MemoryKind::kManaged;
    default:
      return MemoryKind::kNone;
  }
}

template <typename Record>
DeviceRecord Copy(const Record& record) {
  DeviceRecord activity = Common(record, ActivityKind::kCopy);
  activity.bytes = record.bytes;
  activity.direction = DirectionOf(record.copyKind);
  activity.source = MemoryOf(record.srcKind);
  activity.destination = MemoryOf(record.dstKind);
  return activity;
}

DeviceRecord Memset(const CUpti_ActivityMemset4& record) {
  DeviceRecord activity = Common(record, ActivityKind::kMemset);
  activity.bytes = record.bytes;
  activity.destination = MemoryOf(record.memoryKind);
  return activity;
}

// In the body of a conditional graph node, whose records have no correlation, the driver does
// copies and memsets with kernels of its own, such as memset32, memcpy_post and
// memcpyDtoD3DMisaligned.
ActivityKind KindOf(std::string_view symbol, std::uint32_t correlation, LoadedCode& loaded_code) {
  const ActivityKind by_name = StartsWith(symbol, "memcpy")   ? ActivityKind::kCopy
                               : StartsWith(symbol, "memset") ? ActivityKind::kMemset
                                                              : ActivityKind::kKernel;
  return by_name == ActivityKind::kKernel || correlation != 0 || loaded_code.Has(symbol)
             ? ActivityKind::kKernel
             : by_name;
}

DeviceRecord Kernel(const CUpti_ActivityKernel9& record, LoadedCode& loaded_code) {
  const auto size = [](std::int32_t value) { return static_cast<std::uint32_t>(value); };
  DeviceRecord activity = Common(record, ActivityKind::kKernel);
  const std::string_view symbol = record.name != nullptr ? record.name : "[unnamed kernel]";
  activity.kind = KindOf(symbol, record.correlationId, loaded_code);
  activity.ran_as_kernel = activity.kind != ActivityKind::kKernel;
  if (activity.ran_as_kernel) return activity;

  const auto [name, code] = loaded_code.Identify(symbol, record.correlationId, activity.in_graph);
  activity.name = name;
  activity.launches_work = code.launches_work;
  activity.grid = {size(record.gridX), size(record.gridY), size(record.gridZ)};
  activity.block = {size(record.blockX), size(record.blockY), size(record.blockZ)};
  activity.resources = {record.registersPerThread, code.local_bytes,
                        size(record.staticSharedMemory + record.dynamicSharedMemory)};
  return activity;
}

std::uint32_t CopiesIn([[maybe_unused]] const CUpti_Activity* record,
                       [[maybe_unused]] std::uint32_t version) {
#if CUPTI_API_VERSION >= 26
  if (version >= 26) {
    const auto count = reinterpret_cast<const CUpti_ActivityMemcpy6*>(record)->copyCount;
    return std::max<std::uint32_t>(1, static_cast<std::uint32_t>(count));
  }
#endif
  return 1;
}

void Decode(const CUpti_Activity* record, std::uint32_t version, LoadedCode& loaded_code,
            std::deque<DeviceRecord>& activities) {
  switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      activities.push_back(
          Kernel(*reinterpret_cast<const CUpti_ActivityKernel9*>(record), loaded_code));
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      activities.emplace_back(Copy(*reinterpret_cast<const CUpti_ActivityMemcpy5*>(record))).count =
          CopiesIn(record, version);
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      activities.push_back(Copy(*reinterpret_cast<const CUpti_ActivityMemcpyPtoP4*>(record)));
      break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      activities.push_back(Memset(*reinterpret_cast<const CUpti_ActivityMemset4*>(record)));
      break;
    default:
      break;
  }
}

}  // namespace

void DecodeBuffer(const Cupti& cupti, LoadedCode& loaded_code, std::uint8_t* buffer,
                  std::size_t size, Records& records) {
  if (size == 0) return;
  const std::uint32_t version = cupti.Version();
  CUpti_Activity* record = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while ((result = cupti.cuptiActivityGetNextRecord(buffer, size, &record)) == CUPTI_SUCCESS) {
    Decode(record, version, loaded_code, records.activities);
  }
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) ++records.unreadable_buffers;
}

}  // namespace kernelgate::internal
