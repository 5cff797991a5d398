#include "measure/neighbours.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/host.hpp"

namespace kernelgate::internal {
namespace {

using ProcessIds = std::multiset<unsigned>;

// Shorter than the life of any process that starts CUDA.
constexpr Seconds kBetweenLooks = std::chrono::milliseconds(50);

// An id counts as often as it did in one look, since a sandbox may give every process the same one.
ProcessIds Union(const ProcessIds& a, const ProcessIds& b) {
  ProcessIds both;
  std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::inserter(both, both.end()));
  return both;
}

ProcessIds Without(ProcessIds listed, const std::vector<unsigned>& own) {
  const std::size_t count = listed.size();
  for (const unsigned id : own) listed.extract(id);
  // In a container the list holds the host's ids. Only its length then tells of others.
  const bool knows_our_ids = listed.size() < count;
  return knows_our_ids || count > own.size() ? listed : ProcessIds();
}

}  // namespace

Ticker::Ticker(Seconds interval, Body tick) {
  thread_ = StartDeafThread([this, interval, tick = std::move(tick)] {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, interval, [&] { return stopping_; })) tick();
  });
}

void Ticker::Stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  lock.unlock();
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

NeighbourWatch::NeighbourWatch(Gpu& gpu) : gpu_(gpu), ticker_(kBetweenLooks, [this] { Look(); }) {}

void NeighbourWatch::Look() {
  const std::lock_guard lock(mutex_);
  for (const GpuInfo& device : gpu_.Devices()) {
    const GpuProcesses now = gpu_.ListProcesses(device.uuid);
    GpuProcesses& ever = seen_[device.uuid];
    ever.processes = Union(ever.processes, now.processes);
    ever.mps_clients = Union(ever.mps_clients, now.mps_clients);
    if (!now.unknown_because.empty()) ever.unknown_because = now.unknown_because;
  }
}

std::map<std::string, GpuProcesses> NeighbourWatch::Finish() {
  ticker_.Stop();
  Look();
  return seen_;
}

void AddNeighbours(const GpuProcesses& holders, const GpuInfo& gpu,
                   const std::vector<unsigned>& own, Conditions& conditions) {
  if (!holders.unknown_because.empty()) conditions.unknown_because = holders.unknown_because;
  // Under MPS, its server holds the GPU in the place of its clients.
  ProcessIds ids = holders.processes;
  for (const unsigned client : holders.mps_clients) ids.extract(client);
  const ProcessIds other_clients = Without(holders.mps_clients, own);
  for (const unsigned id : Union(Without(ids, own), other_clients))
    conditions.other_processes.insert(id);
  if (!other_clients.empty() || (gpu.under_mps && holders.mps_clients.empty()))
    conditions.shared_through_mps = true;
}

std::vector<GpuInfo> DevicesAt(const std::set<std::uint16_t>& ordinals, Gpu& gpu) {
  const std::vector<GpuInfo> all = gpu.Devices();
  std::vector<GpuInfo> chosen;
  for (const std::uint16_t ordinal : ordinals) {
    if (ordinal >= all.size())
      throw Error(fmt::format(
          "Work ran on GPU {}, which the driver does not describe. Run kernelgate doctor.",
          ordinal));
    chosen.push_back(all[ordinal]);
  }
  return chosen;
}

std::set<std::string> GpuModels(Gpu& gpu) {
  try {
    if (gpu.WhyAbsent()) return {};
  } catch (const Error&) {
    return {};  // The rows that need the GPU tell of its trouble.
  }
  std::set<std::string> models;
  for (const GpuInfo& device : gpu.Devices()) models.insert(device.name);
  return models;
}

GpuInfo Combined(const std::vector<GpuInfo>& gpus) {
  if (gpus.empty()) return {};
  std::set<std::string> models;
  for (const GpuInfo& gpu : gpus) models.insert(gpu.name);
  GpuInfo combined = gpus.front();
  combined.name = fmt::to_string(fmt::join(models, " + "));
  return combined;
}

}  // namespace kernelgate::internal
