#include "gpu/memory_calls.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "base/text.hpp"
#include "gpu/api_calls.hpp"
#include "gpu/memory_sources.hpp"

namespace kernelgate::internal {
namespace {

constexpr auto kOfDriver = MemoryLedger::Source::kDriver;

// Memory without an address stands in the ledger under its handle, beyond all real addresses.
std::uint64_t PlaceOfHandle(std::uint64_t handle) { return handle | (1ULL << 63); }

std::optional<std::uint64_t> BytesOfChannel(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
      return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
      return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
      return 4;
    default:
      return std::nullopt;
  }
}

// Of its elements, without the padding that the driver adds.
std::uint64_t BytesOfArray(const CUDA_ARRAY3D_DESCRIPTOR& array, unsigned levels) {
  // These get their memory from cuMemCreate.
  if ((array.Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) != 0) return 0;
  const std::optional<std::uint64_t> channel = BytesOfChannel(array.Format);
  if (!channel) NoteUnknownMemory("It allocates a CUDA array of a format whose size is not known.");
  const bool has_layers = (array.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0;
  std::uint64_t elements = 0;
  for (unsigned level = 0; level < std::clamp(levels, 1U, 32U); ++level) {
    const auto at_level = [](std::uint64_t size, unsigned halvings) {
      return std::max<std::uint64_t>(1, size >> halvings);
    };
    elements += at_level(array.Width, level) * at_level(array.Height, level) *
                at_level(array.Depth, has_layers ? 0 : level);
  }
  return elements * array.NumChannels * channel.value_or(0);
}

void OnArray(std::string_view name, const void* parameters) {
  const CUDA_ARRAY3D_DESCRIPTOR array = [&]() -> CUDA_ARRAY3D_DESCRIPTOR {
    if (name != "cuArrayCreate") return *PointerAt<const CUDA_ARRAY3D_DESCRIPTOR*>(parameters, 1);
    const auto& flat = *PointerAt<const CUDA_ARRAY_DESCRIPTOR*>(parameters, 1);
    return {flat.Width, flat.Height, 0, flat.Format, flat.NumChannels, 0};
  }();
  const unsigned levels = Has(name, "Mipmapped") ? Parameter<unsigned>(parameters, 2) : 1;
  NoteAllocation(kOfDriver, PlaceOfHandle(*PointerAt<const std::uint64_t*>(parameters, 0)),
                 BytesOfArray(array, levels), "a CUDA array");
}

bool IsVirtualMemory(std::string_view name) {
  return name == "cuMemCreate" || name == "cuMemMap" || name == "cuMemUnmap" ||
         name == "cuMemRelease" || name == "cuMemRetainAllocationHandle";
}

bool IsFree(std::string_view name) {
  return name == "cuMemFree" || name == "cuMemFreeAsync" || name == "cuArrayDestroy" ||
         name == "cuMipmappedArrayDestroy";
}

std::vector<CUgraphNode> NodesBefore(const Driver& driver, CUgraphNode node) {
  std::size_t count = 0;
  driver.node_dependencies(node, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0 && driver.node_dependencies(node, nodes.data(), &count) != CUDA_SUCCESS) return {};
  return nodes;
}

}  // namespace

bool MemoryCalls::Follows(std::string_view function) {
  const std::string_view name = PlainName(function);
  return Classify(function) == CallKind::kAllocation || name == "cuGraphLaunch" || IsFree(name) ||
         IsVirtualMemory(name);
}

// While a stream captures, its allocations and frees only become nodes.
void MemoryCalls::OnEnter(std::string_view function, const void* parameters) {
  const std::string_view name = PlainName(function);
  if (!IsFree(name)) return;
  if (Has(name, "Async") && driver_.IsCapturing(StreamAt(function, parameters, 1))) return;
  const std::uint64_t freed = Parameter(parameters, 0);
  ProcessLedger().Free(kOfDriver, Has(name, "Array") ? PlaceOfHandle(freed) : freed);
}

void MemoryCalls::OnSuccess(std::string_view function, const void* parameters) {
  const std::string_view name = PlainName(function);
  if (IsFree(name)) return;
  if (IsVirtualMemory(name)) return OnVirtualMemory(name, parameters);
  if (Has(name, "Array")) return OnArray(name, parameters);
  if (name == "cuGraphLaunch") {
    if (!driver_.IsCapturing(StreamAt(function, parameters, 1)))
      OnGraphLaunch(PointerAt<CUgraphExec>(parameters, 0));
    return;
  }
  if (Has(name, "Async") &&
      driver_.IsCapturing(StreamAt(function, parameters, Has(name, "Pool") ? 3 : 2)))
    return;
  const std::uint64_t bytes = AllocatedBytes(name, parameters);
  if (bytes == 0) return;
  NoteAllocation(kOfDriver, *PointerAt<const CUdeviceptr*>(parameters, 0), bytes,
                 Has(name, "Async") ? "a stream's pool" : "");
}

void MemoryCalls::Unreference(std::uint64_t handle) {
  const auto found = physical_.find(handle);
  if (found == physical_.end() || --found->second.references > 0) return;
  ProcessLedger().Free(kOfDriver, found->second.address);
  physical_.erase(found);
}

void MemoryCalls::OnVirtualMemory(std::string_view name, const void* parameters) {
  const std::uint64_t first = Parameter(parameters, 0);
  const bool gives_handle = name == "cuMemCreate" || name == "cuMemRetainAllocationHandle";
  const std::uint64_t handle = gives_handle ? *PointerAt<const std::uint64_t*>(parameters, 0)
                               : name == "cuMemMap" ? Parameter(parameters, 3)
                                                    : first;
  if (name == "cuMemCreate") {
    if (PointerAt<const CUmemAllocationProp*>(parameters, 2)->location.type !=
        CU_MEM_LOCATION_TYPE_DEVICE)
      return;
    NoteAllocation(kOfDriver, PlaceOfHandle(handle), Parameter(parameters, 1), "cuMemCreate");
  }
  const std::lock_guard lock(mutex_);
  const auto move = [](Physical& memory, std::uint64_t to) {
    ProcessLedger().Move(std::exchange(memory.address, to), to);
  };
  if (name == "cuMemCreate") {
    physical_[handle] = {1, PlaceOfHandle(handle)};
  } else if (name == "cuMemRelease") {
    Unreference(handle);
  } else if (name == "cuMemUnmap") {
    const auto end = mappings_.lower_bound(first + Parameter(parameters, 1));
    for (auto mapping = mappings_.lower_bound(first); mapping != end;
         mapping = mappings_.erase(mapping)) {
      if (const auto memory = physical_.find(mapping->second); memory != physical_.end())
        move(memory->second, PlaceOfHandle(mapping->second));
      Unreference(mapping->second);
    }
  } else if (const auto memory = physical_.find(handle); memory != physical_.end()) {
    ++memory->second.references;
    if (name != "cuMemMap") return;
    mappings_[first] = handle;
    move(memory->second, first);  // A pool may allocate in it.
  }
}

// A free comes before only those allocations that depend on it. The others may run beside it.
void MemoryCalls::AddSteps(CUgraph graph, std::vector<GraphStep>& steps) const {
  std::size_t count = 0;
  driver_.cuGraphGetNodes(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) driver_.cuGraphGetNodes(graph, nodes.data(), &count);
  const auto type_of = [&](CUgraphNode node) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    driver_.cuGraphNodeGetType(node, &type);
    return type;
  };
  std::set<CUgraphNode> passed;
  const auto pass = [&](CUgraphNode node) {
    if (!passed.insert(node).second) return false;
    if (CUdeviceptr freed = 0; type_of(node) == CU_GRAPH_NODE_TYPE_MEM_FREE &&
                               driver_.cuGraphMemFreeNodeGetParams(node, &freed) == CUDA_SUCCESS)
      steps.push_back({freed, 0});
    return true;
  };
  for (CUgraphNode node : nodes) {
    const CUgraphNodeType type = type_of(node);
    if (CUgraph child = nullptr;
        type == CU_GRAPH_NODE_TYPE_GRAPH &&
        driver_.cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS)
      AddSteps(child, steps);
    if (type != CU_GRAPH_NODE_TYPE_MEM_ALLOC) continue;
    for (std::vector<CUgraphNode> left = NodesBefore(driver_, node); !left.empty();) {
      CUgraphNode earlier = left.back();
      left.pop_back();
      if (!pass(earlier)) continue;
      for (CUgraphNode next : NodesBefore(driver_, earlier)) left.push_back(next);
    }
    CUDA_MEM_ALLOC_NODE_PARAMS made{};
    driver_.cuGraphMemAllocNodeGetParams(node, &made);
    steps.push_back({made.dptr, made.bytesize});
  }
  for (CUgraphNode node : nodes) {
    if (type_of(node) == CU_GRAPH_NODE_TYPE_MEM_FREE) pass(node);
  }
}

void MemoryCalls::NoteGraph(CUgraphExec executable, CUgraph graph) {
  std::vector<GraphStep> steps;
  AddSteps(graph, steps);
  const std::lock_guard lock(mutex_);
  graphs_[executable] = std::move(steps);
}

void MemoryCalls::OnGraphLaunch(CUgraphExec executable) {
  std::unique_lock lock(mutex_);
  if (const auto known = graphs_.find(executable); known != graphs_.end()) {
    const std::vector<GraphStep> steps = known->second;
    lock.unlock();
    for (const auto [address, bytes] : steps) {
      if (bytes > 0) NoteAllocation(kOfDriver, address, bytes, "a graph's node");
      if (bytes == 0) ProcessLedger().Free(kOfDriver, address);
    }
    return;
  }
  // One that was made unseen allocates nothing, unless the driver holds memory for graphs.
  CUdevice device = 0;
  cuuint64_t reserved = 0;
  driver_.cuCtxGetDevice(&device);
  driver_.cuDeviceGetGraphMemAttribute(device, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &reserved);
  if (reserved == 0) return static_cast<void>(graphs_[executable]);
  NoteUnknownMemory(
      "A graph that may allocate was instantiated before kernelgate listened. Instantiate it after "
      "kernelgate::Initialize, or in the body's first call.");
}

}  // namespace kernelgate::internal
